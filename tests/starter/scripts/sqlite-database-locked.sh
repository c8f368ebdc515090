need sqlite3
{
    echo "create table jobs(name); begin immediate;"
    echo ".once $SCENE/ready"
    after_failure
    echo "commit;"
} | sqlite3 "$FILE.db" &
await "$SCENE/ready"
fail="sqlite3 $FILE.db 'insert into jobs values (1)'"
fix="sqlite3 -cmd '.timeout 30000' $FILE.db 'insert into jobs values (1)'"
