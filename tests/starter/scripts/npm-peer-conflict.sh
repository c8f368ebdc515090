use_npm
tarball "$PKG" 2.0.0
for major in 1 2; do
    tarball "$PKG-plugin" $major.0.0 ", \"peerDependencies\": {\"$PKG\": \"^$major\"}"
done
npm install "../$PKG-2.0.0.tgz"
fail="npm install ../$PKG-plugin-1.0.0.tgz"
fix="npm install ../$PKG-plugin-2.0.0.tgz"
