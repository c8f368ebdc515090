main_class
javac Main.java
# The version that a later JDK would have written, without needing a second one.
printf "\\$(printf %o $(($(od -An -tu1 -j7 -N1 Main.class) + 4)))" | dd of=Main.class bs=1 seek=7 conv=notrunc
fail="java Main"
fix="javac --release 11 Main.java && $fail"
