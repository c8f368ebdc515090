c_library
need ar
gcc -c "$PKG.c"
ar rcs "lib$PKG.a" "$PKG.o"
fail="gcc -L. -l$PKG $FILE.c"
fix="gcc $FILE.c -L. -l$PKG"
if odd_variant; then
    printf '#include <math.h>\nint main(int count, char **words) { return cos(count); }\n' >"$FILE.c"
    fail="gcc $FILE.c"
    fix="gcc $FILE.c -lm"
fi
