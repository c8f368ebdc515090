need sed
echo 'folder = DATA' >"$FILE.ini"
export folder=/srv/$PROJECT/data
fail="sed \"s/DATA/\$folder/\" $FILE.ini"
fix="sed \"s|DATA|\$folder|\" $FILE.ini"
