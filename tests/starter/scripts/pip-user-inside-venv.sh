active_venv
wheel "$PKG" 1.0
fail="pip install --user $PKG"
fix="pip install $PKG"
