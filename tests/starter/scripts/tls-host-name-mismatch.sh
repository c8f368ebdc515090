serve_tls
fail="curl -sS --cacert ca.pem https://127.0.0.1:$PORT/"
fix="curl -sS --cacert ca.pem --resolve localhost:$PORT:127.0.0.1 https://localhost:$PORT/"
