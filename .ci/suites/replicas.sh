#!/usr/bin/env bash
# Three replicas behind nginx, with the shipped config, are restarted under load.
source .ci/lib.sh
need_apt nginx openssl
need_node

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 -subj /CN=toolrack \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE \
    -keyout "$SCRATCH/key.pem" -out "$SCRATCH/cert.pem"
PATH=$PATH:/usr/sbin NODE_EXTRA_CA_CERTS=$SCRATCH/cert.pem node_test tests/outside/team/replicas.test.ts
