need node
echo '{"type": "module"}' >package.json
target=util.js
if odd_variant; then mkdir util; target=util/index.js; fi
echo 'export const size = 1;' >$target
echo 'import { size } from "./util";' >"$FILE.js"
fail="node $FILE.js"
fix="sed -i 's|./util|./$target|' $FILE.js && $fail"
