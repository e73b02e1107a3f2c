<?xml version="1.0" encoding="UTF-8"?>
<!-- The class path of HBase's shell, for ./local. It is older than the server, which it drives all the same. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>logweir</groupId>
  <artifactId>local-hbase-shell</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.hbase</groupId>
      <artifactId>hbase-shell</artifactId>
      <version>2.4.17</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>1.7.33</version>
    </dependency>
  </dependencies>
</project>
