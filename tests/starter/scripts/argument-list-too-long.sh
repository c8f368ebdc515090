# Linux allows arguments a quarter of the stack limit, so fewer files are enough.
ulimit -s 1024
mkdir "$FILE" archive
seq -f "$FILE/%0200g.log" 2000 | xargs touch
fail="mv $FILE/*.log archive/"
fix="find $FILE -maxdepth 1 -name '*.log' -exec mv -t archive/ {} +"
