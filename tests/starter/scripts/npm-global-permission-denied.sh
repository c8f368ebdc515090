use_npm
tarball "$PKG" 1.0.0
mkdir -p "$SCENE/usr/lib/node_modules"
chmod a-w "$SCENE/usr/lib/node_modules"
echo "prefix=$SCENE/usr" >"$SCENE/npmrc"
fail="npm install -g ../$PKG-1.0.0.tgz"
fix="npm config set prefix ~/.local && $fail"
