use_npm
mkdir web
echo "{\"scripts\": {\"$FILE\": \"echo ok\"}}" >web/package.json
fail="npm run $FILE"
fix="npm --prefix web run $FILE"
