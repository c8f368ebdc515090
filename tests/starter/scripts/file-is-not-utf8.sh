need python3 iconv
printf 'name\nRen\351e\n' >"$FILE.csv"
if odd_variant; then printf 'name\n\223Ann\224\n' >"$FILE.csv"; fi
printf 'import sys\nprint(open(sys.argv[1], encoding="utf-8").read())\n' >load.py
fail="python3 load.py $FILE.csv"
fix="iconv -f cp1252 -t utf-8 $FILE.csv >$FILE.utf8.csv && python3 load.py $FILE.utf8.csv"
