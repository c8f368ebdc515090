need gcc python3-config
echo '#include <Python.h>' >"$PKG.c"
fail="gcc -c $PKG.c"
fix="gcc \$(python3-config --includes) -c $PKG.c"
