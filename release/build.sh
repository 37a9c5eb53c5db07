#!/usr/bin/env bash
# Builds an archive and, where there is dpkg, a .deb, in target/dist.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

cargo build --locked --release --features temporal
target=${CARGO_TARGET_DIR:-target}
version=$("$target/release/ddc-goal" --version | cut -d' ' -f2)
name=ddc-$version-$(rustc --print host-tuple)
dist=$target/dist
tree=$dist/$name
rm -rf "$dist"

# put MODE FOLDER FILE...
put() {
    mkdir -p "$tree/$2"
    install -m "$1" "${@:3}" "$tree/$2"
}
put 755 bin "$target"/release/ddc-{goal,judge,team,eval,audit}
put 644 share/man/man1 man/*.1
put 644 share/zsh/site-functions completions/_*
put 644 share/fish/vendor_completions.d completions/*.fish
put 644 share/bash-completion/completions completions/*.bash
put 644 share/ddc/powershell completions/*.ps1
put 644 share/ddc/schemas schemas/*
put 644 share/doc/ddc README.md CHANGELOG.md LICENSE
put 644 share/doc/ddc/docs docs/*
tar --create --gzip --owner=0 --group=0 --file "$tree.tar.gz" --directory "$dist" "$name"

if command -v dpkg-deb >/dev/null; then
    root=$dist/root
    mkdir -p "$root/DEBIAN"
    cp -R "$tree" "$root/usr"
    mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
    mv "$root"/usr/share/doc/ddc/{LICENSE,copyright}
    gzip -9n "$root"/usr/share/man/man1/*
    libc=$(objdump -T "$tree"/bin/* | sed -n 's/.*GLIBC_\([0-9.]*\).*/\1/p' | sort -V | tail -1)
    cat >"$root/DEBIAN/control" <<END
Package: ddc
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The ddc developers}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: libc6 (>= $libc), libgcc-s1
Recommends: git, ca-certificates
Section: devel
Priority: optional
Description: drive a coding agent until an independent judge accepts the evidence
 Five command-line tools: ddc-goal, ddc-team, ddc-judge, ddc-eval and ddc-audit.
END
    dpkg-deb --root-owner-group -Zgzip --build "$root" "$dist" >&2
    rm -r "$root"
fi
rm -r "$tree"
ls "$dist"/*
