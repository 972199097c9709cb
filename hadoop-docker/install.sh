#!/usr/bin/env bash
# install.sh HADOOP_HOME [JAR_DIRECTORY]: create HADOOP_HOME, and preserve HADOOP_HOME/data.
# The jars of pom.xml are downloaded into JAR_DIRECTORY, unless it exists. Both paths are absolute.
set -euo pipefail

source_directory=$(cd "$(dirname "$0")" && pwd)
hadoop_home=$1
pom_checksum=$(sha256sum <"$source_directory/pom.xml" | cut -c-12)
jar_directory=${2:-${XDG_CACHE_HOME:-$HOME/.cache}/finmr/hadoop/jars-$pom_checksum}

if [[ ! -d $jar_directory ]]; then
    maven_version=$(mvn --version 2>/dev/null | sed -n 's/.*Apache Maven \([0-9.]*\).*/\1/p') || true
    if ! printf '%s\n' 3.10 "$maven_version" | sort --version-sort --check=quiet; then
        echo "Downloading Hadoop requires Maven 3.10 or later, but mvn is ${maven_version:-not installed}." >&2
        exit 1
    fi
    echo "Downloading Hadoop with Maven into $jar_directory" >&2
    mkdir -p "$(dirname "$jar_directory")"
    temporary_directory=$(mktemp -d "$jar_directory.XXXXXX")
    trap 'rm -rf "$temporary_directory"' EXIT
    mvn --batch-mode --quiet --strict-checksums --file "$source_directory/pom.xml" \
        dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory="$temporary_directory" >&2
    chmod 755 "$temporary_directory"
    mv -T "$temporary_directory" "$jar_directory"
fi

mkdir -p "$hadoop_home/data"
cp -RP "$source_directory/bin" "$source_directory/conf" "$hadoop_home"
mv "$hadoop_home/conf/jvm.options" "$hadoop_home"
ln -sfn "$jar_directory" "$hadoop_home/lib"
# mrjob searches HADOOP_HOME for this jar, and does not follow symlinks to directories.
ln -sf "$jar_directory"/hadoop-streaming-*.jar "$hadoop_home/hadoop-streaming.jar"
