# HDFS and YARN in containers; scripts/run_docker.sh starts them. See docs/cluster.md.
name: finmr

x-node: &node
  image: finmr-hadoop
  pull_policy: never # Built by the client service; an image of this name in a registry is unrelated.
  init: true
  environment:
    FINMR_NAMENODE_HOST: namenode
    FINMR_RESOURCEMANAGER_HOST: resourcemanager
    FINMR_HISTORYSERVER_HOST: historyserver

x-health: &health
  interval: 3s
  timeout: 5s
  retries: 5
  start_period: 3m

services:
  namenode:
    <<: *node
    hostname: namenode
    command: [hadoop-service, run, namenode]
    healthcheck:
      <<: *health
      test: [CMD, hadoop-service, listens, namenode]
    ports: ["127.0.0.1:9870:9870"]
    volumes: ["hdfs-names:/opt/hadoop/data"]

  datanode:
    <<: *node
    hostname: datanode
    command: [hadoop-service, run, datanode]
    healthcheck:
      <<: *health
      test: [CMD, hadoop-service, listens, datanode]
    volumes: ["hdfs-blocks:/opt/hadoop/data"]
    depends_on:
      namenode: {condition: service_healthy}

  resourcemanager:
    <<: *node
    hostname: resourcemanager
    command: [hadoop-service, run, resourcemanager]
    healthcheck:
      <<: *health
      test: [CMD, hadoop-service, listens, resourcemanager]
    ports: ["127.0.0.1:8088:8088"]

  historyserver:
    <<: *node
    hostname: historyserver
    command: [hadoop-service, run, historyserver]
    healthcheck:
      <<: *health
      test: [CMD, hadoop-service, listens, historyserver]
    ports: ["127.0.0.1:19888:19888"]
    depends_on:
      datanode: {condition: service_healthy}

  nodemanager:
    <<: *node
    command: [hadoop-service, run, nodemanager]
    healthcheck:
      <<: *health
      test: [CMD, hadoop-service, listens, nodemanager]
    deploy:
      replicas: ${FINMR_WORKERS:-1}
    depends_on:
      datanode: {condition: service_healthy}
      resourcemanager: {condition: service_healthy}

  client:
    <<: *node
    build:
      context: ..
      dockerfile: hadoop-docker/Dockerfile
      args: [BASE_IMAGE, MAVEN_IMAGE] # From the environment, if they are set there.
    command: [sleep, infinity]
    depends_on:
      historyserver: {condition: service_healthy}
      nodemanager: {condition: service_healthy}

networks:
  default:
    name: finmr # Part of every host name, in which Hadoop rejects the default underscore.

volumes:
  hdfs-names:
  hdfs-blocks:
