need sqlite3
mkdir data
sqlite3 "data/$FILE.db" 'create table jobs(name)'
chmod a-w data
fail="sqlite3 data/$FILE.db 'insert into jobs values (1)'"
fix="chmod u+w data && $fail"
