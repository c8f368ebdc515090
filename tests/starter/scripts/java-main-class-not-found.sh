main_class
sed -i "1i package com.example.$PKG;" Main.java
javac -d out Main.java
fail="java -cp out Main"
fix="java -cp out com.example.$PKG.Main"
