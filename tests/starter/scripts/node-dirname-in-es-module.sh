need node
echo '{"type": "module"}' >package.json
printf 'import { fileURLToPath } from "node:url";\nconsole.log(__dirname);\n' >"$FILE.js"
fail="node $FILE.js"
fix="sed -i 's|__dirname|fileURLToPath(new URL(\".\", import.meta.url))|' $FILE.js && $fail"
