need mvn javac
export MAVEN_OPTS="-Duser.home=$HOME -XX:TieredStopAtLevel=1"
# The `validate` phase needs no plugin, and so no download.
echo "<project><modelVersion>4.0.0</modelVersion><groupId>com.example</groupId>
    <artifactId>$PROJECT</artifactId><version>1.0</version></project>" >pom.xml
export JAVA_HOME=$HOME/jdk-11
fail="mvn -B -o validate"
fix='export JAVA_HOME=$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")") && mvn -B -o validate'
