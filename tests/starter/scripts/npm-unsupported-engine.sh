use_npm
echo engine-strict=true >.npmrc
tarball "$PKG" 1.0.0
tarball "$PKG" 2.0.0 ', "engines": {"node": ">=99"}'
fail="npm install ../$PKG-2.0.0.tgz"
fix="npm install ../$PKG-1.0.0.tgz"
