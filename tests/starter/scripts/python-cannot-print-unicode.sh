need python3
export PYTHONIOENCODING=ascii
if odd_variant; then PYTHONIOENCODING=cp1252; fi
echo 'print("✓ done")' >"$FILE.py"
fail="python3 $FILE.py"
fix="export LC_ALL=C.UTF-8 PYTHONIOENCODING=utf-8 && $fail"
