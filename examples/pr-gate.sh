#!/bin/sh
# A pull-request gate: pr-gate.sh BASE CHECK [more flags of ddc-judge run]
# The exit code is the verdict, or 3 if a person must decide.
# Commit messages are their author's claims, so they go in the result and not the goal.
# CI must fetch enough history to hold BASE, and should run this script from a copy that the branch cannot edit.
set -eu
base=$1 check=$2
shift 2
exec ddc-judge run --goal "Make the change that the worker's reply describes, and no other" \
    --result "$(git log --reverse --format=%B "$base..HEAD")" --base "$base" --check "$check" "$@"
