need gcc
mkdir include
touch "include/$PKG.h"
printf '#include <%s.h>\nint main(void) { return 0; }\n' "$PKG" >"$FILE.c"
fail="gcc -c $FILE.c"
fix="gcc -I include -c $FILE.c"
