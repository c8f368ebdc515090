main_class
need jar
javac Main.java
jar cf "$PROJECT.jar" Main.class
fail="java -jar $PROJECT.jar"
fix="java -cp $PROJECT.jar Main"
