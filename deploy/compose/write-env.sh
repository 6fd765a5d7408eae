#!/bin/sh
# Writes deploy/.env with new passwords and a new master key. It never replaces one: the data would not open.
set -euC
file="$(dirname "$0")/../.env"
umask 077
{
    for name in NATS_PASSWORD_DEPUTY NATS_PASSWORD_GATEWAY NATS_PASSWORD_ORCHESTRATOR NATS_PASSWORD_TOOLRUNNER \
        NATS_PASSWORD_SANDBOX NATS_PASSWORD_MEMORY NATS_PASSWORD_AUDIT MONGO_PASSWORD_ADMIN \
        MONGO_PASSWORD_TOOLRUNNER MONGO_PASSWORD_MEMORY MONGO_PASSWORD_AUDIT GRAFANA_PASSWORD DEPUTY_ROOT_PASSWORD; do
        echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
    done
    echo "DEPUTY_MASTER_KEY=$(head -c 32 /dev/urandom | base64)"
} > "$file"
echo "Wrote deploy/.env. Add your AI_* settings to it, and keep a copy: the data cannot be opened without it."
