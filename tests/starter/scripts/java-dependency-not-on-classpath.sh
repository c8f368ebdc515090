main_class "new $PKG.Client();"
need jar
echo "package $PKG; public class Client {}" >Client.java
javac -d out Main.java Client.java
mkdir lib
jar cf "lib/$PKG.jar" -C out "$PKG"
rm -r "out/$PKG"
fail="java -cp out Main"
fix="java -cp 'out:lib/*' Main"
