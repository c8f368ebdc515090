diverge
fail="git pull"
fix="git pull --rebase"
