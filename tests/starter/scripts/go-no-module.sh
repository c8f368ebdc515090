mkdir backend
cd backend
use_go
echo "package $PROJECT" >"$FILE.go"
cd ..
fail="go build"
if odd_variant; then fail="go build ./..."; fi
fix="cd backend && $fail"
