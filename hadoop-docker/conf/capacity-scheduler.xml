<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>default,risk</value></property>
  <property><name>yarn.scheduler.capacity.root.default.capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.risk.capacity</name><value>50</value></property>

  <!-- Either queue, and one user, may fill an idle cluster. -->
  <property><name>yarn.scheduler.capacity.root.default.user-limit-factor</name><value>2</value></property>
  <property><name>yarn.scheduler.capacity.root.risk.user-limit-factor</name><value>2</value></property>

  <!-- Two uber application masters fit on a node, as a master outlives its job by seconds. -->
  <property><name>yarn.scheduler.capacity.maximum-am-resource-percent</name><value>0.6</value></property>

  <!-- Allocate containers immediately, without waiting for data locality. -->
  <property><name>yarn.scheduler.capacity.node-locality-delay</name><value>0</value></property>
  <property>
    <name>yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments</name>
    <value>4</value>
  </property>
</configuration>
