go_dependency
echo "require example.com/$PKG v1.0.0" >>go.mod
fail="go build ./..."
fix="go mod tidy && $fail"
