go_dependency
mkdir vendor
touch vendor/modules.txt
go get "example.com/$PKG"
fail="go build ./..."
fix="go mod vendor && $fail"
