need node
echo '{"type": "module"}' >package.json
echo 'const path = require("path");' >"$FILE.js"
fail="node $FILE.js"
fix="mv $FILE.js $FILE.cjs && node $FILE.cjs"
