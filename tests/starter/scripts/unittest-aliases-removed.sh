recent_python
old=assertEquals new=assertEqual arguments='1, 1'
if odd_variant; then old=assertRaisesRegexp new=assertRaisesRegex arguments='ValueError, "", int, "x"'; fi
cat >"test_$FILE.py" <<TEST
import unittest
class Totals(unittest.TestCase):
    def test_total(self):
        self.$old($arguments)
TEST
fail="python -m unittest"
fix="sed -i s/$old/$new/ test_$FILE.py && $fail"
