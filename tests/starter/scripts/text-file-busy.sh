mkdir bin build
cp "$(command -v bash)" "bin/$FILE"
cp "$(command -v bash)" "build/$FILE"
"bin/$FILE" -c 'touch "$SCENE/ready"; sleep 100; :' &
await "$SCENE/ready"
fail="cp build/$FILE bin/$FILE"
fix="cp build/$FILE bin/$FILE.new && mv bin/$FILE.new bin/$FILE"
