need node
ulimit -c 0
export NODE_OPTIONS=--max-old-space-size=16
echo 'const rows = []; for (let i = 0; i < 600; i++) rows.push(new Array(10000).fill(i));' >"$FILE.js"
fail="node $FILE.js"
fix="NODE_OPTIONS=--max-old-space-size=4096 $fail"
