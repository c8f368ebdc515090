use_git
git init -q "$PKG"
fail="git status"
fix="git -C $PKG status"
