tsconfig
sed -i 's/"commonjs"/"es2020"/' tsconfig.json
# What releases before 22.18 do by default.
if node --no-experimental-strip-types -e ''; then export NODE_OPTIONS=--no-experimental-strip-types; fi
echo '{"type": "module"}' >package.json
echo 'export const size: number = 1;' >"$FILE.ts"
fail="node $FILE.ts"
fix="tsc && node $FILE.js"
