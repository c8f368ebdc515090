recent_python
printf 'import inspect\nprint(inspect.getargspec(lambda rows: 0).args)\n' >"$FILE.py"
fail="python $FILE.py"
fix="sed -i s/getargspec/getfullargspec/ $FILE.py && $fail"
