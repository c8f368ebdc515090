need node
# What releases before 20.19 and 22.12 do by default.
if node --no-experimental-require-module -e ''; then export NODE_OPTIONS=--no-experimental-require-module; fi
mkdir -p "node_modules/$PKG"
echo '{"type": "module", "main": "index.js"}' >"node_modules/$PKG/package.json"
echo 'export default 1;' >"node_modules/$PKG/index.js"
echo "(async () => console.log(require('$PKG')))();" >"$FILE.js"
fail="node $FILE.js"
fix="sed -i 's/require/await import/' $FILE.js && $fail"
