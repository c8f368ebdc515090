tsconfig
mkdir -p "node_modules/$PKG"
echo 'exports.size = 1;' >"node_modules/$PKG/index.js"
echo "import { size } from '$PKG';" >"$FILE.ts"
fail="tsc --noEmit"
fix="echo 'declare module \"$PKG\";' >$PKG.d.ts && $fail"
