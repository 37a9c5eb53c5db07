"""Every other command, on a usual input and on one ten times as large: commands.py [PART...]."""

import json
import random
import sys
from collections.abc import Callable, Iterator

from harness import EDIT, GIT, PASS, Cost, World, new_world, row

Costs = Iterator[tuple[str, Cost]]
GOAL = "Edit --judge checks --check true"
TEAM = """team.executor_fanout = 3
team.roles = {executor = {runtime = "bot", model = "gpt-x"}, verifier = {runtime = "bot", model = "claude-x"}}
"""
MEMBERS = """hand() { echo '{"packet_id": "'$1'", "objective": "o", "output_format": "files"}' | ddc-team handoff; }
case $DDC_ROLE in
planner) hand a; hand b; hand c;;
executor) sleep 2; date +%N > edited-$$; hand done;;
*) echo PASS;;
esac"""


def tree(world: World, scale: int) -> Costs:
    """5,000 files, of which a goal changes 50."""
    world.fill(5_000 * scale)
    for command in ["init", "add -A", "commit -qm Start"]:
        world.run(f"{GIT} {command}")
    edit = f"for file in {' '.join(f'{n}/*[02468].txt' for n in range(scale))}; do echo $$ >>$file; done"
    world.configure(work=edit)
    goal = json.loads(world.run(f"ddc-goal run {GOAL} --json"))["id"]
    yield "`ddc-goal run`", world.cost(f"ddc-goal run {GOAL}", 3)
    for command in ["ddc-goal diff", "ddc-goal case", "ddc-audit changes", "ddc-audit report --markdown"]:
        yield f"`{command}`", world.cost(f"{command} {goal}", 3)
    yield "`ddc-judge run --base`", world.cost(f"ddc-judge run --base HEAD --goal {GOAL}", 3)
    yield "`ddc-goal restore`", world.cost(f"ddc-goal restore {goal} --round start", 1)
    yield "`ddc-goal run --worktree`", world.cost(f"ddc-goal run {GOAL} --worktree", 1)
    latest = json.loads(world.run("ddc-goal list --json").splitlines()[-1])["id"]
    yield "`ddc-goal apply`", world.cost(f"ddc-goal apply {latest}", 1)
    world.configure(TEAM, MEMBERS)
    yield "A team round whose three executors take 2 s", world.cost(f"ddc-goal run {GOAL} --team", 1)


def store(world: World, scale: int) -> Costs:
    """100 goals, and 100,000 other events."""
    for _ in range(100 * scale):
        goal = json.loads(world.run(f"ddc-goal add {GOAL} --json"))["id"]
    yield "`ddc-goal run`, the whole queue", world.cost("ddc-goal run", 1)
    lines = "".join(f'{{"step": "build {number}", "ok": true}}\n' for number in range(100_000 * scale))
    yield "`ddc-audit append`", world.cost("ddc-audit append", 1, lines)
    yield "`ddc-audit export`", world.cost("sh -c 'ddc-audit export >../bundle'", 1)
    for command in [
        "ddc-audit verify",
        "ddc-audit log --goal ID",
        "ddc-audit cost",
        "ddc-audit metrics",
        "ddc-audit calibration",
        "ddc-goal list",
        "ddc-goal list --json",
        "ddc-goal show ID",
        f"ddc-goal add {GOAL}",
        "ddc-audit prune --older-than 0s",
    ]:
        name = command.removesuffix(f" {GOAL}").removesuffix(" --older-than 0s")
        yield f"`{name}`", world.cost(command.replace("ID", goal), 1 if "prune" in command else 3)


def cases(world: World, scale: int) -> Costs:
    """1,000 eval cases; 100 cases for a judge; 10,000 results."""
    world.configure(work="echo right")
    suite = f"ddc-eval {world.cases(1_000 * scale)}"
    yield "`ddc-eval --record`", world.cost(f"{suite} --record", 1)
    files = "--report ../r.json --junit ../r.xml --html ../r.html"
    yield "`ddc-eval --replay`, with JSON, JUnit and HTML", world.cost(f"{suite} --replay {files}", 3)
    yield (
        "`ddc-eval --matrix`, three equal models",
        world.cost(f"{suite} --matrix --models bot:a,bot:b,bot:c", 1),
    )
    chance = random.Random(scale)
    rows = (f"c{n // 10},m{n % 10},{chance.getrandbits(1)}\n" for n in range(10_000 * scale))
    world.write("results.csv", "case,model,pass\n" + "".join(rows))
    yield "`ddc-eval stats`", world.cost("ddc-eval stats results.csv", 3)
    world.configure("dispatch.two_stage_judge = false", f"echo '{PASS}'")
    case = json.dumps({"task": "Explain it", "result": "It is so. " * 200}) + "\n"
    yield "`ddc-judge run`, on stdin", world.cost("ddc-judge run", 1, case * 100 * scale)


def floods(world: World, scale: int) -> Costs:
    """200 MB of output."""
    flood = f"yes 0123456789 | head -c {200_000_000 * scale}"
    yield "From a check, twice", world.cost(f"ddc-goal run {GOAL} --check '{flood}'", 1)
    world.configure(work=f"{flood}; {EDIT}")
    yield "From a worker", world.cost(f"ddc-goal run {GOAL}", 1)


def column(part: Callable[[World, int], Costs], scale: int) -> dict[str, Cost]:
    with new_world() as world:
        return dict(part(world, scale))


if __name__ == "__main__":
    for part in [tree, store, cases, floods]:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            usual, large = column(part, 1), column(part, 10)
            row(f"**{(part.__doc__ or '').rstrip('.')}**", "", "")
            for job in usual:
                row(job, usual[job], large[job])
