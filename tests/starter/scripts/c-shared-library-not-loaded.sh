c_library
mkdir lib
gcc -shared -fPIC -o "lib/lib$PKG.so" "$PKG.c"
gcc -o "$FILE" "$FILE.c" -L lib "-l$PKG"
fail="./$FILE"
fix="LD_LIBRARY_PATH=lib ./$FILE"
