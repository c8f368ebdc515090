two_clones
git switch -qc "$BRANCH"
commit README.md ours
git switch -q main
commit README.md theirs
git switch -q "$BRANCH"
git rebase main || git add README.md
fail="git rebase --continue"
fix="GIT_EDITOR=true $fail"
