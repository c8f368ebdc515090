recent_python setuptools pip
export PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1
mkdir "$PKG" data
touch "$PKG/__init__.py" data/load.py
printf '[project]\nname = "%s"\nversion = "1.0"\n' "$PKG" >pyproject.toml
fail="python -m pip wheel -q --no-build-isolation ."
fix="printf '[tool.setuptools.packages.find]\\ninclude = [\"$PKG*\"]\\n' >>pyproject.toml && $fail"
