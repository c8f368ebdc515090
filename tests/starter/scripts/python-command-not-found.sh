need python3
# A PATH as on Debian without python-is-python3.
mkdir ../bin
ln -s $(command -v python3 bash sh touch) ../bin
PATH=$HOME/bin
echo 'print("ok")' >"$FILE.py"
fail="python $FILE.py"
fix="python3 $FILE.py"
