use_go
echo "package $PROJECT" >"$FILE.go"
mkdir ~/sdk
ln -s "$(go env GOROOT)" ~/sdk/go
only_on_path ls
fail="go build ./..."
fix='export PATH="$HOME/sdk/go/bin:$PATH" && go build ./...'
