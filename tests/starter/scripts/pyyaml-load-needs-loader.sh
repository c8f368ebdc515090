recent_python yaml
printf 'import yaml\nprint(yaml.load("size: 1"))\n' >"$FILE.py"
fail="python $FILE.py"
fix="sed -i s/yaml.load/yaml.safe_load/ $FILE.py && $fail"
