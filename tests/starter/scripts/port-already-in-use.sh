need python3
python3 -c "
import socket, time
server = socket.create_server(('127.0.0.1', $PORT))
open('$SCENE/ready', 'w').close()
time.sleep(120)" &
await "$SCENE/ready"
server="python3 $FILE.py"
printf 'import socket, sys\nsocket.socket().bind(("127.0.0.1", int(sys.argv[1])))\n' >"$FILE.py"
if odd_variant; then
    need node
    server="node $FILE.js"
    echo 'require("net").createServer().listen(+process.argv[2], "127.0.0.1").unref();' >"$FILE.js"
fi
fail="$server $PORT"
fix="$server 0"
