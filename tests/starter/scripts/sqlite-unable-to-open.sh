need python3
printf 'import sqlite3\nsqlite3.connect("data/%s.db")\n' "$PROJECT" >"$FILE.py"
fail="python3 $FILE.py"
fix="mkdir -p data && $fail"
