<?xml version="1.0"?>
<configuration>
  <property><name>dfs.replication</name><value>1</value></property>
  <property><name>dfs.namenode.http-address</name><value>${cluster.namenode}:9870</value></property>
  <property><name>dfs.datanode.hostname</name><value>${cluster.node}</value></property>
  <property><name>dfs.datanode.address</name><value>${cluster.node}:9866</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>${cluster.node}:0</value></property>
  <property><name>dfs.datanode.http.address</name><value>${cluster.node}:0</value></property>
  <property><name>dfs.namenode.datanode.registration.ip-hostname-check</name><value>false</value></property>

  <!-- Let tests split a small table into many blocks. -->
  <property><name>dfs.namenode.fs-limits.min-block-size</name><value>1024</value></property>

  <!-- Reduce the delays at start-up and when a file is closed. -->
  <property><name>dfs.namenode.safemode.extension</name><value>0</value></property>
  <property><name>dfs.heartbeat.interval</name><value>1</value></property>
  <property>
    <name>dfs.client.block.write.locateFollowingBlock.initial.delay.ms</name>
    <value>20</value>
  </property>
  <property><name>dfs.client.block.write.locateFollowingBlock.retries</name><value>10</value></property>
</configuration>
