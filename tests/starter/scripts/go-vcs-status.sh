use_go
need git
mkdir .git
printf 'package main\n\nfunc main() {}\n' >main.go
fail="go build"
fix="go build -buildvcs=false"
