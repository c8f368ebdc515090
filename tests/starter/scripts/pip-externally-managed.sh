use_pip
[ -e "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')/EXTERNALLY-MANAGED" ] ||
    missing an externally managed python3
wheel "$PKG" 1.0
fail="pip install $PKG"
fix="python3 -m venv .venv && . .venv/bin/activate && pip install $PKG"
