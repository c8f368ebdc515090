c_library
echo 'int verbose;' >options.h
sed -i '1i #include "options.h"' "$PKG.c" "$FILE.c"
fail="gcc $FILE.c $PKG.c"
fix="gcc -fcommon $FILE.c $PKG.c"
