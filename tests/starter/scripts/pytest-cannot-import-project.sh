recent_python pytest
folder=$PKG
fix="python -m pytest -q"
if odd_variant; then folder=src/$PKG fix="PYTHONPATH=src $fix"; fi
mkdir -p "$folder"
touch "$folder/__init__.py"
one_test
sed -i "1i import $PKG" tests/*.py
fail="pytest -q"
