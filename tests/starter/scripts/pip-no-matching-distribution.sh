active_venv
wheel "$PKG" 1.0
wheel "$PKG" 1.2
fail="pip install $PKG==2.$VARIANT"
fix="pip install $PKG==1.2"
