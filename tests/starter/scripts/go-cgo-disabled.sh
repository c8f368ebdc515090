use_go
need gcc
export CGO_ENABLED=0
printf 'package %s\n\nimport "C"\n' "$PROJECT" >"$FILE.go"
fail="go build"
fix="CGO_ENABLED=1 go build"
if odd_variant; then
    printf '//go:build integration\n\npackage %s\n' "$PROJECT" >"$FILE.go"
    fix="go build -tags integration"
fi
