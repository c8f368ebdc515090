two_clones
git switch -q --detach
commit "$FILE.py" ours
fail="git push"
fix="git switch -c $BRANCH && git push -u origin HEAD"
