recent_python
echo 'from collections import Mapping' >"$FILE.py"
if odd_variant; then printf 'import collections\nbase = collections.MutableMapping\n' >"$FILE.py"; fi
fail="python $FILE.py"
fix="sed -i 's/collections/collections.abc/' $FILE.py && $fail"
