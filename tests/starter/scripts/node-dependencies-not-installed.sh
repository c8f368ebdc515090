use_npm
tarball "$PKG" 1.0.0 ', "main": "package.json"'
npm install --package-lock-only "../$PKG-1.0.0.tgz"
echo "require('$PKG');" >"$FILE.js"
fail="node $FILE.js"
fix="npm ci && $fail"
