#!/bin/sh
# Usage: run-gateway.sh ADDRESS
# Prints login instructions and runs the gateway. No token is printed, because logs are retained.
cat <<END
Holdfast's gateway is at $1
For the web console, create a login link:
  docker compose exec gateway holdfast open --owner me --as human:me --gateway $1
For the CLI, create a token:
  export HOLDFAST_URL=$1
  export HOLDFAST_TOKEN=\$(docker compose exec -T gateway holdfast token create --owner me --role admin)
END
exec holdfast gateway
