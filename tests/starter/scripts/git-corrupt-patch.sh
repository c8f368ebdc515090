use_git
git init -q
commit "$FILE.txt" "$(seq 3)"
printf '%s\n' "--- a/$FILE.txt" "+++ b/$FILE.txt" '@@ -1,5 +1,5 @@' ' 1' -2 +two ' 3' >../change.patch
fail="git apply ../change.patch"
fix="git apply --recount ../change.patch"
