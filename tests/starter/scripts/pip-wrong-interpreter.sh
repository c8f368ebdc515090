active_venv
wheel "$PKG" 1.0
pip install "$PKG"
deactivate
echo "import $PKG" >"$FILE.py"
fail="python3 $FILE.py"
fix=". .venv/bin/activate && python $FILE.py"
