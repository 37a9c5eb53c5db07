#!/usr/bin/env bash
# Starts a development server and two workers, one for evals and one for goals, until Ctrl-C: temporal-dev.sh [PORT]
# Needs the `temporal` command, and a ddc that was built with Temporal. Anybody on this machine can send it work.
set -euo pipefail

port=${1:-7233}
home=${DDC_HOME:-$HOME/.ddc}
(umask 077 && mkdir -p "$home" && touch "$home/config.toml")
if ! grep -q '^\[temporal\]' "$home/config.toml"; then
    printf '\n[temporal]\nstore = "file://%s"\n' "$(cd "$home" && pwd)/shared" >>"$home/config.toml"
    echo "Added a [temporal] table to $home/config.toml." >&2
fi

started=()
trap 'kill "${started[@]}" 2>/dev/null; wait' EXIT
temporal server start-dev --headless --ip 127.0.0.1 --port "$port" --db-filename "$home/temporal.db" --log-level never &
started+=($!)
until temporal operator namespace describe --namespace default --address "127.0.0.1:$port" >/dev/null 2>&1; do
    kill -0 "${started[0]}"
    sleep 0.2
done
for command in ddc-eval ddc-goal; do
    "$command" worker --temporal "127.0.0.1:$port" &
    started+=($!)
done
wait -n
