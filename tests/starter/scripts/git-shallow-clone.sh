two_clones
commit "$FILE.py" second
git push -q
git clone -q --depth 1 "file://$HOME/$PROJECT.git" ../ci
cd ../ci
fail="git diff --stat HEAD~1"
fix="git fetch --unshallow && $fail"
