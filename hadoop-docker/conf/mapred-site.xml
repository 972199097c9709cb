<?xml version="1.0"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property>
    <name>mapreduce.application.classpath</name>
    <value>$HADOOP_CONF_DIR,$HADOOP_HOME/lib/*</value>
  </property>
  <property><name>mapreduce.jobhistory.address</name><value>${cluster.historyserver}:10020</value></property>
  <property>
    <name>mapreduce.jobhistory.admin.address</name>
    <value>${cluster.historyserver}:10033</value>
  </property>
  <property>
    <name>mapreduce.jobhistory.webapp.address</name>
    <value>${cluster.historyserver}:19888</value>
  </property>
  <property><name>mapreduce.shuffle.port</name><value>0</value></property>
  <property><name>mapreduce.client.submit.file.replication</name><value>1</value></property>

  <!-- Class-data sharing works only if Hadoop's jars are first on the class path. -->
  <property>
    <name>cluster.jvm</name>
    <value>@$HADOOP_HOME/jvm.options -cp $HADOOP_HOME/lib/*:$CLASSPATH</value>
  </property>
  <property><name>yarn.app.mapreduce.am.admin-command-opts</name><value>${cluster.jvm}</value></property>
  <property><name>mapreduce.admin.map.child.java.opts</name><value>${cluster.jvm}</value></property>
  <property><name>mapreduce.admin.reduce.child.java.opts</name><value>${cluster.jvm}</value></property>

  <!-- A task's container leaves Python 1 GB beside the JVM. -->
  <property><name>yarn.app.mapreduce.am.resource.mb</name><value>768</value></property>
  <property><name>yarn.app.mapreduce.am.command-opts</name><value>-Xmx400m</value></property>
  <property><name>mapreduce.map.memory.mb</name><value>1792</value></property>
  <property><name>mapreduce.map.java.opts</name><value>-Xmx512m</value></property>
  <property><name>mapreduce.reduce.memory.mb</name><value>1792</value></property>
  <property><name>mapreduce.reduce.java.opts</name><value>-Xmx512m</value></property>
  <property><name>mapreduce.task.io.sort.mb</name><value>64</value></property>

  <!-- With few cores, a waiting reducer or a speculative attempt only slows the maps. -->
  <property><name>mapreduce.job.reduce.slowstart.completedmaps</name><value>1.0</value></property>
  <property><name>mapreduce.map.speculative</name><value>false</value></property>
  <property><name>mapreduce.reduce.speculative</name><value>false</value></property>

  <!-- Start and end small jobs quickly. -->
  <property><name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name><value>100</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>200</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>200</value></property>

  <!-- Blacklists are keyed by host, and NodeManagers may share a host. -->
  <property><name>yarn.app.mapreduce.am.job.node-blacklisting.enable</name><value>false</value></property>
</configuration>
