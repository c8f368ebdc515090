need python3
printf '\357\273\277{"debug": true}' >settings.json
printf 'import json\nprint(json.load(open("settings.json", encoding="utf-8")))\n' >"$FILE.py"
fail="python3 $FILE.py"
fix="sed -i 's/utf-8/utf-8-sig/' $FILE.py && $fail"
