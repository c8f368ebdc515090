go_dependency
fail="go build ./..."
fix="go get example.com/$PKG && $fail"
