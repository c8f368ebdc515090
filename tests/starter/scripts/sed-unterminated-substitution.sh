need sed
echo HOSTS >"$FILE.txt"
export hosts=$'first\nsecond'
fail='sed "s|HOSTS|$hosts|" '$FILE.txt
fix='sed "s|HOSTS|${hosts//$'"'\\n'"'/\\n}|" '$FILE.txt
