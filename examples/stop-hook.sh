#!/bin/sh
# Keeps Claude Code working until ddc-judge accepts the uncommitted change. In .claude/settings.json:
#   {"hooks": {"Stop": [{"hooks": [{"type": "command", "timeout": 1800,
#       "command": "sh /full/path/to/stop-hook.sh --goal 'Fix the parser' --check 'cargo test'"}]}]}}
# When there is no verdict, or a person must decide, Claude may stop, and you are shown why.
verdict=$(ddc-judge run --json "$@" </dev/null)
case $? in
    0) ;;
    # A block is given as JSON, since Claude lets an exit of 2 pass if its message reads "No such file".
    1) printf '%s\n' "$verdict" | sed 's/^{"pass":false,"feedback":\(.*\),"stage":"[a-z]*","aspects".*/{"decision":"block","reason":\1}/' ;;
    *) exit 1 ;;
esac
