#!/usr/bin/env bash
# Writes home.tar.gz beside this script: a home that ddc 0.1 (commit 3051cc6) has worked in, the projects that it
# worked on, and what its commands printed. The argument is the folder that holds the binaries of that commit.
set -euo pipefail

binaries=$(realpath "$1")
archive=$(realpath "$(dirname "$0")")/home.tar.gz

# Paths are part of the hashed record and of evals' keys, so the test unpacks the archive at this same path.
root=/tmp/ddc-released
mkdir --mode 700 $root
trap 'rm -rf $root' EXIT
cd $root
mkdir bin tools user home printed finished paused worktree team evals

# The PATH holds only these tools, so that ddc finds no agent CLI.
cp "$binaries"/ddc-{goal,judge,team,eval,audit} bin/
for tool in sh cat grep sed tr git; do ln -s "$(command -v $tool)" tools/; done
umask 022

isolated() {
    env -i PATH=$root/bin:$root/tools HOME=$root/user DDC_HOME=$root/home GIT_CONFIG_NOSYSTEM=1 \
        GIT_AUTHOR_NAME=t GIT_COMMITTER_NAME=t EMAIL=t@example.com "$@"
}

exits() {
    local status=0
    isolated "${@:2}" </dev/null || status=$?
    [ $status = "$1" ] || { echo "exit $status, not $1: ${*:2}" >&2 && exit 1; }
}

cat >bot.sh <<'END'
prompt=$(cat)
echo "$DDC_ROLE $DDC_MODEL $DDC_CASE_ID" >>/tmp/ddc-released/log/calls
echo '{"input_tokens":90,"output_tokens":10,"cost_usd":0.01}' >"$DDC_USAGE_FILE"
asked() { grep -q "\"$1\"" "$DDC_OUTPUT_SCHEMA"; }
hand_off() { echo "{\"packet_id\":\"$1\",\"objective\":\"Greet\",\"output_format\":\"files\"}" | ddc-team handoff; }
case $DDC_ROLE in
worker)
    case $prompt in
    *"Say it louder"*) echo HELLO >greeting ;;
    *) echo hello >greeting ;;
    esac
    echo "I wrote the greeting."
    ;;
planner) hand_off plan ;;
executor)
    echo hello >greeting
    case $prompt in *"<your_part>"*) hand_off result ;; esac
    echo "I wrote the greeting."
    ;;
verifier) echo '{"verdict":"PASS","reasons":["It greets."]}' ;;
evaluator)
    if asked score; then
        echo '{"score":1,"rationale":"It is polite."}'
    else
        echo '{"decision":"candidate_complete","evidence":"There is a greeting.","next_step":"Judge it."}'
    fi
    ;;
panel)
    fine='{"pass":true,"reason":"It is as asked."}'
    correctness=$fine
    case $prompt in
    *HELLO*) ;;
    *Shout*) correctness='{"pass":false,"reason":"Say it louder."}' ;;
    esac
    printf '{"correctness":%s,' "$correctness"
    asked completeness && printf '"completeness":%s,' "$fine"
    asked criteria && printf '"criteria":[{"id":"C1","pass":true,"reason":"It is met."}],'
    printf '"safety":%s}' "$fine"
    ;;
esac
END
mkdir log

# Each kind of value that an eval's key holds appears here, including a runtime that is never called.
cat >home/config.toml <<'END'
[runtime]
provider = "bot"

[runtimes.bot]
kind = "command"
team = true
command = ["sh", "/tmp/ddc-released/bot.sh"]
env = { GREETING = "a \"quoted\" wörd" }
writable = ["/tmp/ddc-released/log"]

[runtimes.unused]
kind = "openai_compat"
base_url = "http://127.0.0.1:9/v1"
model = "none"
tool_calling = "schema"
max_turns = 7
body = { temperature = 0.5, stop = ["x"], stream = false, extra = { seed = 1 } }

[team.roles]
planner = { runtime = "bot", model = "claude-p" }
executor = { runtime = "bot", model = "gpt-e" }
verifier = { runtime = "bot", model = "claude-v" }
END
for model in small large; do
    printf '[[models]]\nid = "%s"\ninput_usd = 0.2\noutput_usd = 1\n' $model >>home/models.toml
done

for project in finished paused worktree team; do
    echo "This project needs a greeting." >$project/README
    isolated git -C $project init --quiet --template= --initial-branch main
    isolated git -C $project add README
    isolated git -C $project commit --quiet --message Start
done
goal() {
    exits "$1" ddc-goal run --json -C "$2" --check "test -f greeting" "${@:3}" | jq --raw-output .id >"printed/$2.id"
}
goal 0 finished "Write a greeting" --criterion "It is friendly"
goal 3 paused "Shout a greeting" --max-rounds 1
goal 0 worktree "Write a greeting elsewhere" --worktree
goal 0 team "Write a greeting together" --team

mkdir evals/{matrix,suite,fixture}
echo "This project needs a greeting." >evals/fixture/README
for number in 1 2 3 4; do
    cat >evals/matrix/c$number.toml <<END
[case]
prompt = "Write greeting number $number."
workspace = "../fixture"

[expect]
output_contains = ["greeting"]
checks = ["test -f greeting"]
END
done
cat >evals/suite/polite.toml <<'END'
[case]
prompt = "Write a \"polite\" greeting."
system_prompt = "Be brief."
timeout_secs = 60
team_acceptance = "It greets."

[expect]
output_regex = "greet.*"
max_tool_calls = 3

[judge]
rubric = "It is polite."
min_score = 0.5
END
cat >evals/suite/grounded.toml <<'END'
[case]
prompt = "Read the README."
agent = "careful"
team_acceptance = "It was read."

[[expect.grounded]]
tool = "Read"
min_overlap_chars = 5
output_regex = "needs"
END
mkdir -p home/agents/careful
echo "Be careful." >home/agents/careful/SOUL.md
printf '[model]\neffort = "xhigh"\n' >home/agents/careful/agent.toml
exits 3 ddc-eval evals/matrix --matrix --exhaustive --models bot:small,bot:large --jobs 1 --budget-usd 0.055
exits 1 ddc-eval evals/suite --record
exits 1 ddc-eval evals/suite --replay
exits 0 ddc-eval evals/suite --matrix --roles executor,verifier --models bot:small
exits 0 ddc-eval evals/suite --matrix --team-2x2 --report user/probe.json --verifier-model bot:claude-v --team-effort low \
    --planner-weak bot:p1 --planner-strong bot:p2 --executor-weak bot:gpt-1 --executor-strong bot:gpt-2

# Saves what a command prints, in a file whose first line is the command.
saved=0
save() {
    saved=$((saved + 1))
    { echo "$*" && exits 0 "$@"; } >printed/$saved.txt
}
save ddc-goal list --json
save ddc-audit log --json
save ddc-audit cost --json --by goal,role,model
for project in finished paused worktree team; do
    id=$(cat printed/$project.id)
    save ddc-goal show "$id" --json
    save ddc-goal case "$id" --json
    save ddc-audit changes "$id" --json
done
exits 0 ddc-audit export >printed/bundle.jsonl

rm -r bin tools user log/calls
# This format keeps fractions of seconds, and a replay's key holds the time of its recording.
tar --create --gzip --format posix --file "$archive" --sort name --owner 0 --group 0 --numeric-owner -- *
