need python3
ulimit -Sn 256
echo 'files = [open(__file__) for _ in range(300)]' >"$FILE.py"
fail="python3 $FILE.py"
fix="ulimit -Sn 1024 && $fail"
