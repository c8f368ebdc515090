use_git
git init -q
commit README.md first
git worktree add -q -b "$BRANCH" ../other
fail="git switch $BRANCH"
fix="git switch -c $FILE $BRANCH"
