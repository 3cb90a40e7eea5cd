#!/usr/bin/env bash
# Real calls to Tomcat, which is strict about URLs and forms, and which reports what it made of each.
source .ci/lib.sh
# Unlike tomcat10, this package installs no service.
need_apt tomcat10-common
need_node

export CATALINA_HOME=/usr/share/tomcat10 CATALINA_BASE=$SCRATCH/tomcat
cp -r tests/outside/api/tomcat "$CATALINA_BASE"
mkdir "$CATALINA_BASE/temp"
port=$(free_port)
export TOMCAT_URL=http://127.0.0.1:$port

CATALINA_OPTS="-Dhttp.port=$port -XX:TieredStopAtLevel=1" spawn "$SCRATCH/tomcat.log" "$CATALINA_HOME/bin/catalina.sh" run
wait_until 90 curl --silent --fail --output /dev/null "$TOMCAT_URL/echo/ready"

node_test tests/outside/api/tomcat.test.ts
