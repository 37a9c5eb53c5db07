#!/usr/bin/env bash
# Installs the committed ddc in each way that is named (path, git, package, archive, deb; by default all). From each,
# an ordinary user runs a goal to acceptance outside the checkout. With QUICK=1 cargo builds without optimising.
set -euo pipefail
cd "$(dirname "$0")/.."

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
dist=$CARGO_TARGET_DIR/dist
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"

cargo_install() {
    cargo install --quiet --locked ${QUICK:+--debug} --root "$prefix" "$@"
}

by_path() { cargo_install --path .; }

by_git() { cargo_install --git "file://$PWD" ddc; }

# The crates are on no registry yet, so the unpacked ones stand in for it.
by_package() {
    # Cargo remembers what it unpacked for a target folder, and would verify against those older crates.
    cargo package --quiet --locked --workspace --target-dir "$scratch/target"
    mkdir "$scratch/crates"
    local crate patches=()
    for crate in "$scratch"/target/package/*.crate; do
        tar --extract --touch --file "$crate" --directory "$scratch/crates"
    done
    for crate in "$scratch"/crates/ddc-[a-z]*; do
        patches+=(--config "patch.crates-io.$(basename "${crate%-*}").path='$crate'")
    done
    cargo install --quiet ${QUICK:+--debug} --root "$prefix" --path "$scratch"/crates/ddc-[0-9]* "${patches[@]}"
}

by_archive() {
    release/build.sh
    tar --extract --file "$dist"/*.tar.gz --strip-components 1 --directory "$prefix"
    ls "$prefix"/share/{man/man1/ddc-goal.1,zsh/site-functions/_ddc-goal}
}

by_deb() {
    release/build.sh
    dpkg-deb --extract "$dist"/*.deb "$prefix"
    prefix=$prefix/usr
    ls "$prefix"/share/{man/man1/ddc-goal.1.gz,bash-completion/completions/ddc-goal.bash}
}

run_a_goal() {
    local home=$scratch/$way-home as_user=()
    mkdir -p "$home/.ddc" "$home/project"
    cat >"$home/.ddc/config.toml" <<'END'
[runtimes.script]
kind = "command"
command = ["sh", "-c", "echo hello >hello.txt; echo Wrote it."]
END
    if ((EUID == 0)); then
        chown -R 65534:65534 "$home"
        as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    fi
    "${as_user[@]}" env -i -C "$home/project" HOME="$home" PATH="$prefix/bin:/usr/bin:/bin" sh -ec '
        ddc-goal run "Write hello.txt" --worker script --judge checks --check "grep -qx hello hello.txt"
        ddc-judge run --goal "Write hello.txt" --judge checks --check "grep -qx hello hello.txt"
        echo {} | ddc-team gate
        printf "case,model,pass\na,m,1\n" | ddc-eval stats -
        ddc-audit verify'
}

(($#)) || set -- path git package archive deb
for way; do
    prefix=$scratch/$way
    mkdir "$prefix"
    "by_$way"
    run_a_goal
    echo "== $way: a goal ran to acceptance"
done
