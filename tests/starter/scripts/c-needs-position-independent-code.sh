need gcc
echo 'int count; int next(void) { return ++count; }' >"$PKG.c"
gcc -fno-pic -c "$PKG.c"
fail="gcc -shared -o lib$PKG.so $PKG.o"
fix="gcc -fPIC -c $PKG.c && $fail"
