#!/usr/bin/env bash
# Runs a goal, or with DDC_BASE judges the branch that is checked out, and exits as ddc did.
# docs/ci.md has the variables, and the files that it leaves in DDC_OUT.
set -euo pipefail

if [[ -z ${DDC_GOAL:-} || -z ${DDC_OUT:-} ]]; then
    echo "Set DDC_GOAL to what should be done, and DDC_OUT to a folder outside the repository." >&2
    exit 2
fi
mkdir -p "$DDC_OUT"
read -ra flags <<<"${DDC_ARGS:-}"
[[ -z ${DDC_CHECK:-} ]] || flags+=("--check=$DDC_CHECK")
status=0

if [[ -n ${DDC_BASE:-} ]]; then
    # Commit messages are their author's claims, so they are the result and not the goal.
    ddc-judge run "--goal=$DDC_GOAL" "--base=$DDC_BASE" "${flags[@]}" \
        "--result=$(git log --reverse --format=%B "$DDC_BASE..HEAD" | head -c 32000)" \
        --junit "$DDC_OUT/junit.xml" --markdown >"$DDC_OUT/summary.md" || status=$?
    ((status == 2)) || ddc-audit export >"$DDC_OUT/bundle.jsonl"
else
    ddc-goal run --json "${flags[@]}" -- "$DDC_GOAL" >"$DDC_OUT/goal.json" || status=$?
    id=$(sed -n 's/^{"id":"\([^"]*\)".*/\1/p' "$DDC_OUT/goal.json")
    if [[ -n $id ]]; then
        ddc-audit report "$id" --junit "$DDC_OUT/junit.xml" --html "$DDC_OUT/report.html" \
            --markdown >"$DDC_OUT/summary.md"
        ddc-audit export --goal "$id" >"$DDC_OUT/bundle.jsonl"
        ddc-goal diff "$id" >"$DDC_OUT/change.patch"
    fi
fi
exit "$status"
