need node
mkdir -p "node_modules/$PKG/lib"
echo '{"exports": {".": "./lib/index.js"}}' >"node_modules/$PKG/package.json"
touch "node_modules/$PKG/lib/index.js"
echo "require('$PKG/lib/index.js');" >"$FILE.js"
fail="node $FILE.js"
fix="sed -i 's|/lib/index.js||' $FILE.js && $fail"
