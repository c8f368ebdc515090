need python3
printf 'from %s import load\nLIMIT = 5\n' "$FILE" >models.py
printf 'from models import LIMIT\ndef load():\n    return LIMIT\n' >"$FILE.py"
echo 'import models; print(models.load())' >main.py
fail="python3 main.py"
fix="sed -i '1d; 2a\\    from models import LIMIT' $FILE.py && $fail"
