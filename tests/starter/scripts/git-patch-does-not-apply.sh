use_git
git init -q
commit "$FILE.txt" "$(seq 9)"
sed -i s/5/five/ "$FILE.txt"
git diff >../change.patch
sed -i 's/five/5/; s/2/two/' "$FILE.txt"
git commit -qam two
fail="git apply ../change.patch"
fix="git apply --3way ../change.patch"
