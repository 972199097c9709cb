# One image for every daemon and the client. Build it from the repository's root.

# Needs bash, util-linux, useradd, and Python 3.15 with pip.
ARG BASE_IMAGE=python:3.15-slim
# Needs Maven 3.10, and Java 25 in JAVA_HOME.
ARG MAVEN_IMAGE=maven:3.10-eclipse-temurin-25

FROM $MAVEN_IMAGE AS hadoop
COPY hadoop-docker /src
RUN /src/install.sh /opt/hadoop /opt/hadoop-jars \
    && chmod -R a+rX /opt/hadoop /opt/hadoop-jars \
    && cp -RH "$JAVA_HOME" /opt/hadoop-java

FROM $BASE_IMAGE
COPY --from=hadoop /opt/hadoop-java /opt/java
COPY --from=hadoop /opt/hadoop-jars /opt/hadoop-jars
COPY --from=hadoop /opt/hadoop /opt/hadoop
ENV JAVA_HOME=/opt/java \
    HADOOP_HOME=/opt/hadoop \
    HADOOP_CONF_DIR=/opt/hadoop/conf \
    PATH=/opt/hadoop/bin:$PATH \
    LANG=C.UTF-8
COPY . /src
RUN python3 -m pip install --no-cache-dir /src \
    && rm -rf /src \
    && useradd --create-home finmr \
    && chown finmr /opt/hadoop/data
USER finmr
WORKDIR /home/finmr
CMD ["bash"]
