<?xml version="1.0" encoding="UTF-8"?>
<!-- The libraries of Peer.java, which runs from source. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>interop</groupId>
  <artifactId>java-peer</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <sdk.version>4.0.1</sdk.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>io.cloudevents</groupId>
      <artifactId>cloudevents-http-basic</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>io.cloudevents</groupId>
      <artifactId>cloudevents-json-jackson</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>io.cloudevents</groupId>
      <artifactId>cloudevents-protobuf</artifactId>
      <version>${sdk.version}</version>
    </dependency>
  </dependencies>
</project>
