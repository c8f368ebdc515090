serve_tls
fail="curl -sS https://localhost:$PORT/"
fix="curl -sS --cacert ca.pem https://localhost:$PORT/"
if odd_variant; then
    printf 'from urllib.request import urlopen\nurlopen("https://localhost:%s/")\n' "$PORT" >"$FILE.py"
    fail="python3 $FILE.py"
    fix="SSL_CERT_FILE=ca.pem $fail"
fi
