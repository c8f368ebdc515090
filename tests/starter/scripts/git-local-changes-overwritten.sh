use_git
git init -q
seq 20 >"$FILE.py"
commit "$FILE.py" first
git branch "$BRANCH"
commit "$FILE.py" second
sed -i 1s/1/edited/ "$FILE.py"
fail="git switch $BRANCH"
fix="git stash push -u && $fail && git stash pop"
