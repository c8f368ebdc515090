use_git
git init -q
commit .gitignore '*.log'
touch "$FILE-sample.log"
fail="git add $FILE-sample.log"
fix="git check-ignore -v $FILE-sample.log && git add -f $FILE-sample.log"
