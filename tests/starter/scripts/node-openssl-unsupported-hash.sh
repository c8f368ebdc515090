need node
echo 'console.log(require("crypto").createHash("md4").update("a").digest("hex"));' >"$FILE.js"
fail="node $FILE.js"
fix="NODE_OPTIONS=--openssl-legacy-provider $fail"
