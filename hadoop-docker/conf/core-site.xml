<?xml version="1.0"?>
<configuration>
  <!-- Host names differ between one machine and Docker, so they come from the environment. -->
  <property><name>cluster.namenode</name><value>${env.FINMR_NAMENODE_HOST:-127.0.0.1}</value></property>
  <property>
    <name>cluster.resourcemanager</name>
    <value>${env.FINMR_RESOURCEMANAGER_HOST:-127.0.0.1}</value>
  </property>
  <property>
    <name>cluster.historyserver</name>
    <value>${env.FINMR_HISTORYSERVER_HOST:-127.0.0.1}</value>
  </property>
  <property><name>cluster.node</name><value>${env.FINMR_NODE_HOST:-127.0.0.1}</value></property>
  <property><name>hadoop.tmp.dir</name><value>${env.HADOOP_HOME}/data</value></property>
  <property><name>fs.defaultFS</name><value>hdfs://${cluster.namenode}:8020</value></property>

  <!-- Time out within seconds when a process has exited. -->
  <property><name>ipc.client.connect.max.retries</name><value>3</value></property>
  <property><name>ipc.client.connect.retry.interval</name><value>300</value></property>
  <property><name>ipc.client.connect.max.retries.on.timeouts</name><value>2</value></property>
  <property><name>ipc.client.connect.timeout</name><value>5000</value></property>
</configuration>
