use_npm
tarball "$PKG" 1.0.0
echo '{"lockfileVersion": 3, "packages": {"": {}}}' >package-lock.json
echo "{\"dependencies\": {\"$PKG\": \"file:../$PKG-1.0.0.tgz\"}}" >package.json
fail="npm ci"
fix="npm install && npm ci"
