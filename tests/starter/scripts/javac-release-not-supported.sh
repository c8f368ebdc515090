main_class
next=$(($(javac -version | sed 's/javac \([0-9]*\).*/\1/') + 4))
fail="javac --release $next Main.java"
if odd_variant; then fail="javac -target $next Main.java"; fi
fix="javac --release 11 Main.java"
