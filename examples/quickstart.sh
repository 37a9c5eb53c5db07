#!/usr/bin/env bash
# Builds ddc and has one small local model fix a broken project while another judges the fix.
# It needs no account and calls no paid service. The first run downloads about 11 GB and keeps 4 GB.
set -euo pipefail

examples=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=local-model/serve.sh
. "$examples/local-model/serve.sh"
trap stop_local_models EXIT

announce "Building ddc"
cargo build --release --locked --manifest-path "$examples/../Cargo.toml" --target-dir "$examples/../target"
start_local_models

demo=$(mktemp -d "${TMPDIR:-/tmp}/ddc-quickstart.XXXXXX")
cp -R "$examples/broken-project" "$demo/project"
mkdir -m 700 "$demo/home"
cat >"$demo/home/config.toml" <<SETTINGS
[runtimes.local]
kind = "openai_compat"
base_url = "$LOCAL_MODEL_URL"
tool_calling = "schema"
max_turns = 6
body = { temperature = 0.3, max_tokens = 600 }
SETTINGS
export DDC_HOME=$demo/home PATH=$examples/../target/release:$PATH:$local_model_bin

announce "Granite works on the goal, and SmolLM3 judges it"
status=0
ddc-goal run "Stop average in scores.py from crashing on an empty list" -C "$demo/project" \
    --criterion "The average of an empty list is 0" \
    --check "python3 test_scores.py" \
    --worker local:granite --judge local:smollm3 --max-rounds 5 || status=$?

announce "To look at this goal again, first run:"
printf 'export DDC_HOME=%q PATH=%q:"%s"\n' "$DDC_HOME" "$(cd "$examples/../target/release" && pwd)" "\$PATH" >&2
exit "$status"
