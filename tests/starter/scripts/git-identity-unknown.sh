need git
git init -q
# Otherwise git makes up an address on a host that has a domain name.
git config user.useConfigOnly true
touch "$FILE.py"
git add .
fail="git commit -m 'Add $FILE'"
fix="git config user.name Agent && git config user.email agent@example.com && $fail"
