active_venv
wheel "$PKG" 1.0
pip install "$PKG"
deactivate
mv "$PWD" "$PWD-new"
cd "$PWD-new"
fail=".venv/bin/$PKG"
fix="mv .venv .venv.old && python3 -m venv .venv && .venv/bin/pip install $PKG && $fail"
