#!/bin/sh
# A pull-request gate: pr-gate.sh BASE CHECK [more flags of ddc-judge run]
# The branch's commit messages say what it is meant to do. The exit code is the verdict.
# CI must fetch enough history to hold BASE, and should run this script from a copy that the branch cannot edit.
set -eu
base=$1 check=$2
shift 2
exec ddc-judge run --goal "$(git log --reverse --format=%B "$base..HEAD")" --base "$base" --check "$check" "$@"
