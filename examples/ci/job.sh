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
    # Quiet about an empty record, and asked again if there is an error to show.
    earlier=$(ddc-audit log --json -n 1 2>/dev/null || ddc-audit log -n 1)
    # Commit messages are their author's claims, so they are the result and not the goal. A cut line is dropped.
    ddc-judge run "--goal=$DDC_GOAL" "--base=$DDC_BASE" "${flags[@]}" \
        "--result=$(git log --reverse --format=%B "$DDC_BASE..HEAD" | head -c 32000 | sed '$d')" \
        --junit "$DDC_OUT/junit.xml" --markdown >"$DDC_OUT/summary.md" || status=$?
    if [[ -n $earlier ]]; then
        echo "No bundle is exported, since it would hold this home's earlier records too. Use a new DDC_HOME." >&2
    elif ((status != 2)); then
        ddc-audit export >"$DDC_OUT/bundle.jsonl"
    fi
else
    ddc-goal run --json "${flags[@]}" -- "$DDC_GOAL" >"$DDC_OUT/goal.json" || status=$?
    id=$(sed -n 's/^{"id":"\([^"]*\)".*/\1/p' "$DDC_OUT/goal.json")
    if [[ -n $id ]]; then
        ddc-audit report "$id" --junit "$DDC_OUT/junit.xml" --html "$DDC_OUT/report.html" \
            --markdown >"$DDC_OUT/summary.md"
        ddc-audit export --goal "$id" >"$DDC_OUT/bundle.jsonl"
        ddc-goal diff "$id" --exact >"$DDC_OUT/change.patch" || ddc-goal diff "$id" >"$DDC_OUT/change.patch"
    fi
fi
exit "$status"
