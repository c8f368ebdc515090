use_git
git init -q
# Git's own switch for this: only root could give the folder to another user.
export GIT_TEST_ASSUME_DIFFERENT_OWNER=1
fail="git status"
fix="git config --global --add safe.directory \"\$PWD\" && $fail"
