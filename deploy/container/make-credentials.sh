#!/bin/sh
# Usage: make-credentials.sh DIRECTORY NATS_HOST:PORT
# Writes the NATS and Holdfast config files with a new shared password. Existing files are kept.
set -eu
cd "$1"
umask 077

# Writes a file atomically.
write() {
  [ -e "$1" ] || { cat > "$1.draft" && mv "$1.draft" "$1"; }
}

fresh=$(node -p 'require("node:crypto").randomBytes(24).toString("hex")')
echo "$fresh" | write password
password=$(cat password)

write nats.conf <<END
listen: \$NATS_LISTEN
http: \$NATS_MONITOR
authorization { users: [
  { user: holdfast, password: "$password" }
] }
write_deadline: "2s"
ping_interval: "5s"
jetstream { store_dir: ".", max_file_store: 1TB }
END

write config.yaml <<END
nats:
  url: nats://holdfast:$password@$2
END
