need python3
module=calendar call='isleap(2028)'
if odd_variant; then module=csv call='list_dialects()'; fi
printf 'import %s\nprint(%s.%s)\n' $module $module "$call" >$module.py
echo "import $module" >"$FILE.py"
fail="python3 $FILE.py"
fix="mv $module.py my_$module.py && $fail"
