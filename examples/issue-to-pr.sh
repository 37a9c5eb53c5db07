#!/bin/sh
# Takes an issue's text on stdin to a branch, and prints a pull request's body. Your own tree is not touched.
# It is for a tracker other than GitHub or GitLab, where `ddc-goal run --issue 12 --pr` does it all.
# Arguments go to `ddc-goal run`. Needs jq.
#
#   sh issue-to-pr.sh --check "make test" <issue.md >body.md
set -eu

record=$(jq --raw-input --slurp '{goal: .}' | ddc-goal run --file - --worktree --commit --json "$@")
field() { printf '%s' "$record" | jq --raw-output "$1 // empty"; }

branch=$(field .delivery.branch)
if [ -z "$branch" ]; then
    echo "The work was accepted, but not committed: $(field .delivery.not_committed)" >&2
    exit 1
fi
ddc-audit report "$(field .id)" --markdown
echo "The change is on the branch $branch." >&2
