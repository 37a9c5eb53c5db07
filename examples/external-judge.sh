#!/bin/sh
# An external judge that refuses work which adds a TODO. Under [dispatch] in config.toml:
#   judge = "external"
#   judge_command = ["sh", "/full/path/to/external-judge.sh"]
# The case arrives on stdin as one line of JSON, in which \n stands for each line break of the diff.
if sed 's/\\n/\n/g' | grep -q '^+.*TODO'; then
    echo '{"pass": false, "feedback": "Finish the work that you marked TODO."}'
else
    echo '{"pass": true}'
fi
