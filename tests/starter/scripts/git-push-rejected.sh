diverge
if odd_variant; then git fetch -q; fi
fail="git push origin main"
fix="git pull --rebase origin main && $fail"
