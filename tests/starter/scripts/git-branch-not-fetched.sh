two_clones
git -C ../other push -q origin "main:$BRANCH"
fail="git checkout $BRANCH"
if odd_variant; then fail="git switch $BRANCH"; fi
fix="git fetch origin && $fail"
