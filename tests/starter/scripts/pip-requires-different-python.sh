active_venv
wheel "$PKG" 1.0
wheel "$PKG" 2.0 'Requires-Python: <3.9'
fail="pip install $PKG==2.0"
fix="pip install '$PKG!=2.0'"
