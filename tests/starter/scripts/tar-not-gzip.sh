need tar gzip
(cd ..; echo ok >"$FILE.txt"; tar -cf "$PROJECT/$PKG.tar.gz" "$FILE.txt")
fail="tar -xzf $PKG.tar.gz"
fix="tar -xf $PKG.tar.gz"
