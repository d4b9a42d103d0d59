name: pgjdbc
version: 42.7.15
about: the JDBC driver's replication API with wal2json's format 2
needs: [java, javac, mvn]
install:
  copy: [Consume.java]
  run:
    - sh
    - -ec
    - |
      mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
        -Dartifact=org.postgresql:postgresql:42.7.15 -DoutputDirectory=lib
      javac --release 17 -Xlint:all,-classfile -Werror -classpath 'lib/*' Consume.java
# The -X options only make the JVM start sooner.
command: [java, -Xmx256m, -XX:+UseSerialGC, -XX:TieredStopAtLevel=1, -XX:-UsePerfData,
          -classpath, "${LAB_TOOL}:${LAB_TOOL}/lib/*", Consume, "jdbc:postgresql://${PGHOST}:${PGPORT}/${PGDATABASE}"]
plugin: wal2json
events: wal2json
any_table: true
