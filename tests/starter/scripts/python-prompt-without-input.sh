need python3
echo 'print(input("Name of the report: "))' >"$FILE.py"
fail="python3 $FILE.py"
fix="echo weekly | $fail"
