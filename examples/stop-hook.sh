#!/bin/sh
# Keeps Claude Code working until ddc-judge accepts the uncommitted change. In .claude/settings.json:
#   {"hooks": {"Stop": [{"hooks": [{"type": "command", "timeout": 1800,
#       "command": "sh /full/path/to/stop-hook.sh --goal 'Fix the parser' --check 'cargo test'"}]}]}}
# Exit 2 sends Claude back to work with stderr as its feedback. When there is no verdict it may stop, and you are told.
ddc-judge run "$@" </dev/null >&2
case $? in
    0) exit 0 ;;
    1) exit 2 ;;
    *) exit 1 ;;
esac
