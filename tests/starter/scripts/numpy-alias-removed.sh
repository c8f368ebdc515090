recent_python numpy
old=np.float new=float
if odd_variant; then old=np.float_ new=np.float64; fi
printf 'import numpy as np\nprint(np.zeros(3, dtype=%s))\n' $old >"$FILE.py"
fail="python $FILE.py"
fix="sed -i s/$old/$new/ $FILE.py && $fail"
