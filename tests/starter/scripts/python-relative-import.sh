need python3
mkdir "$PKG"
touch "$PKG/__init__.py" "$PKG/settings.py"
echo 'from . import settings' >"$PKG/$FILE.py"
fail="python3 $PKG/$FILE.py"
fix="python3 -m $PKG.$FILE"
