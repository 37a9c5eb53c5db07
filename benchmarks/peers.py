"""ddc beside its peers: peers.py FOLDER [PART...]. run.sh installs them in that folder, and calls this."""

import json
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from harness import GIT, PASS, World, duration, new_world, row

PEERS = Path(sys.argv[1]).resolve()
ROUNDS = 20
# Each round's check says something new, as a real one does.
ROUND = 'ddc-goal run Count --judge checks --check "cat edited; false" --max-rounds '
RALPH = """cli: {backend: custom, command: sh, args: [agent.sh], prompt_mode: stdin}
event_loop: {completion_promise: NEVER}
"""
RALPH_EVENT = (
    'read file <.ralph/current-events; echo "{\\"topic\\":\\"step\\",\\"payload\\":\\"$$\\"}" >>$file'
)
PROMPTFOO = "promptfoo eval -c promptfoo.json -j 4 --no-cache --no-table --no-progress-bar"
INSPECT = "inspect eval task.py --model none --max-samples 4 --display none"
INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.util import subprocess

@solver
def agent():
    async def solve(state, generate):
        state.output.completion = (await subprocess(["sh", "-c", "echo right"])).stdout
        return state
    return solve

@task
def suite():
    return Task([Sample(f"Case {n}", target="right") for n in range(200)], solver=agent(), scorer=includes())
"""


def one_round(world: World, command: str, exit_code: int) -> float:
    """What a further round adds. The command ends with the flag for their number."""
    few, many = (world.seconds(f"{command}{rounds}", 3, "", exit_code) for rounds in (1, 1 + ROUNDS))
    return (many - few) / ROUNDS


def own_round(world: World) -> float:
    world.configure(work="echo $DDC_GOAL_ID round $DDC_ROUND > edited; echo Done")
    if json.loads(world.run(f"{ROUND}{1 + ROUNDS} --json", exit_code=3))["rounds"] != 1 + ROUNDS:
        raise SystemExit("the goal paused early")
    return one_round(world, ROUND, 3)


def rounds() -> None:
    with new_world() as world:
        own = own_round(world)
    for kind, script in [("a plain agent", ""), ("an agent that writes its events", RALPH_EVENT)]:
        with new_world() as world:
            world.offer(PEERS / "ralph/bin/ralph")
            world.write("ralph.yml", RALPH)
            world.write("agent.sh", f"echo $$ > edited; echo Done; {script}")
            peer = one_round(world, "ralph run -p Count --autonomous --max-iterations ", 2)
            row("A round", duration(own), f"ralph with {kind}: {duration(peer)}")
    with new_world() as world:
        world.fill(50_000)
        added = first_snapshots(world, own)
        status = world.seconds("git status", 11)
        row("What 50,000 files add to a round", duration(added), f"`git status`: {duration(status)}")


def first_snapshots(world: World, empty_round: float) -> float:
    """Leaves the tree as a git checkout, and returns what it adds to a round there."""

    def fresh(command: str, folder: Path, prepare: Callable[[], object]) -> float:
        spans = []
        for _ in range(3):
            shutil.rmtree(folder, ignore_errors=True)
            prepare()
            world.run("/bin/sync")
            spans.append(world.seconds(command, 1))
        return statistics.median(spans)

    goal, home = "ddc-goal run Edit --judge checks --check true", world.base / ".ddc"
    elsewhere = fresh(goal, home, world.configure)
    peer = fresh("git add -A", world.work / ".git", lambda: world.run("git init"))
    world.run(f"{GIT} commit -qm Start")
    own = f"{duration(fresh(goal, home, world.configure))} in a checkout, {duration(elsewhere)} elsewhere"
    row("The first goal among 50,000 files, snapshot and all", own, f"`git add -A`: {duration(peer)}")
    return own_round(world) - empty_round


def evals() -> None:
    with new_world(work="echo right") as world:
        world.offer("node", PEERS / "node_modules/.bin/promptfoo", PEERS / "python/bin/inspect")
        for feature in ["TELEMETRY", "UPDATE", "REMOTE_GENERATION"]:
            world.environment[f"PROMPTFOO_DISABLE_{feature}"] = "1"
        tests = [{"vars": {"n": n}, "assert": [{"type": "contains", "value": "right"}]} for n in range(200)]
        config = {"prompts": ["Case {{n}}"], "providers": ["exec:sh -c 'echo right'"], "tests": tests}
        world.write("promptfoo.json", json.dumps(config))
        world.write("task.py", INSPECT_TASK)
        require_all_to_pass(world)
        own = world.cost(f"ddc-eval {world.cases(200)}", 11)
        row(
            "200 eval cases",
            own,
            f"promptfoo: {world.cost(PROMPTFOO, 3)}; inspect-ai: {world.cost(INSPECT, 3)}",
        )
        suite = world.cases(1000)
        world.run(f"ddc-eval {suite} --record")
        row("1,000 replayed cases", world.cost(f"ddc-eval {suite} --replay", 11), "")


def require_all_to_pass(world: World) -> None:
    world.run(f"{PROMPTFOO} -o promptfoo-results.json")
    world.run(f"{INSPECT} --log-format json")
    promptfoo = json.loads((world.work / "promptfoo-results.json").read_text())["results"]["stats"]
    inspect = json.loads(next(world.work.glob("logs/2*.json")).read_text())["results"]
    passed = [
        json.loads(world.run(f"ddc-eval {world.cases(200)} --json"))["passed"],
        promptfoo["successes"],
        inspect["completed_samples"] * inspect["scores"][0]["metrics"]["accuracy"]["value"],
    ]
    if passed != [200] * 3:
        raise SystemExit(f"of 200 cases, the three passed {passed}")


def judge_calls() -> None:
    work = f"case $DDC_ROLE in worker) date +%N > edited; echo Done;; *) echo '{PASS}';; esac"
    for name, check, exit_code in [("an accepted goal", "true", 0), ("a failing round", "false", 3)]:
        with new_world(work=work) as world:
            world.run(f"ddc-goal run Edit --check {check} --max-rounds 1", exit_code=exit_code)
            calls = world.run("ddc-audit log --json --kind model_call").splitlines()
            row(
                f"Judge calls for {name}", sum(json.loads(it)["data"]["role"] != "worker" for it in calls), ""
            )


def verification() -> None:
    with new_world() as world:
        world.run("ddc-audit append", "".join(f'{{"step": {number}}}\n' for number in range(1_000_000)))
        world.run("sh -c 'ddc-audit export >bundle'")
        peer = world.cost("openssl dgst -sha256 bundle")
        row("Verifying a million events", world.cost("ddc-audit verify bundle"), f"`openssl dgst`: {peer}")


def start_up() -> None:
    with new_world() as world:
        world.offer(PEERS / "ralph/bin/ralph")
        names = ["ddc-goal", "ddc-judge", "ddc-team", "ddc-eval", "ddc-audit", "ralph"]
        *own, peer = (world.seconds(f"{name} --version", 201) for name in names)
        row("Start-up", f"{duration(min(own))} to {duration(max(own))}", f"ralph: {duration(peer)}")
        row("What the harness adds to each", duration(world.seconds("true", 201)), "")


if __name__ == "__main__":
    for part in [rounds, evals, judge_calls, verification, start_up]:
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part()
