main_class 'String.class.getDeclaredField("value").setAccessible(true);'
javac Main.java
fail="java Main"
fix="java --add-opens java.base/java.lang=ALL-UNNAMED Main"
