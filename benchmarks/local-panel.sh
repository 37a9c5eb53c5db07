#!/usr/bin/env bash
# Runs panel.py with the quickstart's local judge. Needs `cargo build --release`.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=../examples/local-model/serve.sh
. "$root/examples/local-model/serve.sh"
home=$(mktemp -d)
trap 'stop_local_models; rm -rf "$home"' EXIT
start_local_models
cat >"$home/config.toml" <<SETTINGS
dispatch.two_stage_judge = false
[runtimes.local]
kind = "openai_compat"
base_url = "$LOCAL_MODEL_URL"
body = { temperature = 0, max_tokens = 600 }
SETTINGS
PATH=$root/target/release:$PATH "$local_model_bin/python" "$root/benchmarks/panel.py" --home "$home" --judge local:smollm3
