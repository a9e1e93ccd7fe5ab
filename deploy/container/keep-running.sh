#!/bin/sh
# Usage: keep-running.sh COMMAND...
# Starts the command again whenever it ends. A container ends with its first process, and would take
# the keepers with it, so unlike `holdfast up` this never gives up.
stopping=
trap 'stopping=yes; kill -TERM "$child" 2>/dev/null' TERM INT

while [ -z "$stopping" ]; do
  "$@" &
  child=$!
  wait "$child"
  status=$?
  [ -z "$stopping" ] || break
  echo "$1 ended with status $status, and is started again." >&2
  sleep 1
done
wait
