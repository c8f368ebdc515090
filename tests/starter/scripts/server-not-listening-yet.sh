need curl python3
(await "$SCENE/failed"; exec python3 -m http.server --bind 127.0.0.1 "$PORT") &
fail="curl -fsS http://127.0.0.1:$PORT/"
fix="curl -fsS --retry 10 --retry-connrefused --retry-delay 1 http://127.0.0.1:$PORT/"
