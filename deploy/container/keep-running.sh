#!/bin/sh
# Usage: keep-running.sh COMMAND...
# Restarts the command whenever it exits. A container stops with its first process, which would kill
# the keepers, so unlike `holdfast up` this script never gives up.
stopping=
trap 'stopping=yes; kill -TERM "$child" 2>/dev/null' TERM INT

while [ -z "$stopping" ]; do
  "$@" &
  child=$!
  wait "$child"
  status=$?
  [ -z "$stopping" ] || break
  echo "$1 exited with code $status. Restarting it." >&2
  sleep 1
done
wait
