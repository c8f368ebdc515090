two_clones
git init -q "../$PROJECT-new"
cd "../$PROJECT-new"
commit "$FILE.py" ours
git remote add origin "../$PROJECT.git"
fail="git pull --no-rebase origin main"
fix="git pull --rebase origin main"
