main_class 'byte[] rows = new byte[64 << 20];'
javac Main.java
# As in a small container.
fail="java -XX:MaxRAM=64m Main"
fix="java -XX:MaxRAM=64m -Xmx256m Main"
