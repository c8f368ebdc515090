c_library
mkdir lib
gcc -shared -fPIC -o "lib/lib$PKG.so" "$PKG.c"
fail="gcc $FILE.c -l$PKG"
fix="gcc $FILE.c -L lib -l$PKG"
