# shellcheck shell=bash
# Source this file, then call start_local_models: it installs Ollama and two small models of
# different families under the cache folder, serves them on loopback and sets LOCAL_MODEL_URL.
# Call stop_local_models when you are done.

local_model_sources=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
local_model_cache=${XDG_CACHE_HOME:-$HOME/.cache}/ddc/local-model
local_model_bin=$local_model_cache/env/bin
local_model_server=

announce() { printf '\n== %s\n' "$*" >&2; }

# Prints the path of micromamba, after fetching its makers' release if there is none.
find_micromamba() {
    command -v micromamba && return
    local program=$local_model_cache/micromamba platform
    case "$(uname -s)-$(uname -m)" in
        Linux-x86_64) platform=linux-64 ;;
        Linux-aarch64) platform=linux-aarch64 ;;
        Darwin-arm64) platform=osx-arm64 ;;
        Darwin-x86_64) platform=osx-64 ;;
        *) echo "No build of Ollama is known for $(uname -sm)." >&2; return 1 ;;
    esac
    if [ ! -x "$program" ]; then
        curl --fail --location --progress-bar --output "$program" \
            "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform" || return
        chmod +x "$program"
    fi
    echo "$program"
}

install_ollama() {
    [ -e "$local_model_cache/env/complete" ] && return
    announce "Installing Ollama into $local_model_cache"
    local micromamba
    micromamba=$(find_micromamba)
    rm -rf "$local_model_cache/env"
    "$micromamba" create --yes --prefix "$local_model_cache/env" --channel conda-forge \
        'ollama=0.24.0=cpu*' python=3.12 pip >&2
    "$local_model_bin/python" -m pip install --quiet --root-user-action ignore \
        --requirement "$local_model_sources/requirements.txt" >&2
    touch "$local_model_cache/env/complete"
}

# install_model NAME REPOSITORY
install_model() {
    "$local_model_bin/ollama" show "$1" >/dev/null 2>&1 && return
    announce "Downloading and converting $2 (once)"
    local staging=$local_model_cache/staging/$1
    "$local_model_bin/hf" download "$2" --local-dir "$staging" >/dev/null
    "$local_model_bin/python" "$local_model_sources/convert.py" "$staging" "$staging/model.gguf"
    cp "$local_model_sources/$1.Modelfile" "$staging/Modelfile"
    "$local_model_bin/ollama" create "$1" --file "$staging/Modelfile" >&2
    rm -rf "$staging"
}

start_local_models() {
    mkdir -p "$local_model_cache"
    install_ollama
    # A port of our own leaves alone any Ollama that is already running.
    OLLAMA_HOST=127.0.0.1:$("$local_model_bin/python" -c \
        'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])')
    export OLLAMA_HOST LOCAL_MODEL_URL=http://$OLLAMA_HOST/v1
    HOME=$local_model_cache OLLAMA_MODELS=$local_model_cache/models OLLAMA_NO_CLOUD=1 \
        "$local_model_bin/ollama" serve >"$local_model_cache/ollama.log" 2>&1 &
    local_model_server=$!
    until "$local_model_bin/ollama" list >/dev/null 2>&1; do
        if ! kill -0 "$local_model_server" 2>/dev/null; then
            echo "Ollama did not start; see $local_model_cache/ollama.log" >&2
            return 1
        fi
        sleep 0.2
    done
    install_model granite ibm-granite/granite-3.3-2b-instruct
    install_model smollm3 HuggingFaceTB/SmolLM3-3B
}

stop_local_models() {
    [ -n "$local_model_server" ] || return 0
    kill "$local_model_server" 2>/dev/null || true
    wait "$local_model_server" 2>/dev/null || true
}
