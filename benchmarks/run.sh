#!/usr/bin/env bash
# Builds ddc, installs its peers under target/peers, and measures them side by side.
# Needs Rust 1.100, git, Node.js 26, Python 3, openssl and GNU time.
set -euo pipefail
cd "$(dirname "$0")/.."
peers=${PEERS:-$PWD/target/peers}

cargo build --locked --release
[[ -e $peers/ralph/bin/ralph ]] || cargo install --locked --root "$peers/ralph" ralph-cli --version 2.10.1
[[ -e $peers/node_modules/.bin/promptfoo ]] || npm install --prefix "$peers" --loglevel error promptfoo@0.126.0
[[ -e $peers/python/bin/inspect ]] || { python3 -m venv "$peers/python" && "$peers/python/bin/pip" install --quiet inspect-ai==0.3.299; }
python3 benchmarks/peers.py "$peers" "$@"
