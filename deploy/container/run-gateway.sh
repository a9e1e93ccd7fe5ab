#!/bin/sh
# Usage: run-gateway.sh ADDRESS
# Says how to log in, and runs the gateway. No token is printed, since logs are kept.
cat <<END
Holdfast's gateway is at $1
For the web console, make an address that logs in:
  docker compose exec gateway holdfast open --owner me --as human:me --gateway $1
For the CLI, make a token:
  export HOLDFAST_URL=$1
  export HOLDFAST_TOKEN=\$(docker compose exec -T gateway holdfast token create --owner me --role admin)
END
exec holdfast gateway
