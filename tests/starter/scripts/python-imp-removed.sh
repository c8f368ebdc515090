recent_python
printf 'import imp\nimport json\nimp.reload(json)\n' >"$FILE.py"
fail="python $FILE.py"
fix="sed -i 's/\\bimp\\b/importlib/' $FILE.py && $fail"
