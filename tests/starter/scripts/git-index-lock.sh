use_git
git init -q
touch "$FILE.py" .git/index.lock
fail="git add $FILE.py"
fix="rm .git/index.lock && $fail"
