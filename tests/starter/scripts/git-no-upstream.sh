two_clones
git switch -qc "$BRANCH"
fail="git push"
fix="git push -u origin HEAD"
