need patch
mkdir src
echo old >"src/$FILE.txt"
printf '%s\n' "--- a/src/$FILE.txt" "+++ b/src/$FILE.txt" '@@ -1 +1 @@' -old +new >change.patch
fail="patch -p0 < change.patch"
fix="patch -p1 < change.patch"
