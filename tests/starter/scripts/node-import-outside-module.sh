need node
echo '{"type": "commonjs"}' >package.json
echo 'import path from "node:path";' >"$FILE.js"
fail="node $FILE.js"
fix="mv $FILE.js $FILE.mjs && node $FILE.mjs"
