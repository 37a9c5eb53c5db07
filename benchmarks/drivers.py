"""Four drivers on one store, killed at random, and sub-goals side by side: drivers.py [folder of the release binaries]."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BINARIES = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "target/release").resolve()
SETTINGS = """runtime.provider = "bot"
runtimes.bot = {kind = "command", command = ["sh", "-c", 'cat >/dev/null; eval "$WORK"']}
goal_loop = {resume_on_restart = "auto", planner_enabled = true, criteria_ledger = "off"}
dispatch.two_stage_judge = false
dispatch_guard.max_in_window = 1000000
"""
# The lock lasts as long as the worker does, however that ends.
EXCLUSIVE = 'flock -n "$HOME/$DDC_GOAL_ID.lock" sleep 0.02 || touch "$HOME/twice"; date +%N > edited'
PLAN = {"sub_goals": [{"goal": name, "criteria": ["a", "b", "c"]} for name in "xyz"]}
PASS = {aspect: {"pass": True, "reason": "fine"} for aspect in ["correctness", "completeness", "safety"]}
PARTS = f"""case $DDC_ROLE in
utility) echo '{json.dumps(PLAN)}';;
worker) sleep 2; touch $DDC_GOAL_ID; echo Done;;
*) echo '{json.dumps(PASS)}';;
esac"""
FOLDERS = 20
SECONDS_BETWEEN_KILLS = 0.5


class World:
    def __init__(self, base: Path, work: str) -> None:
        self.base = base
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(base),
            "DDC_HOME": str(base / "home"),
            "WORK": work,
        }

    def start(self, *args: str, stdout: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        command = [str(BINARIES / args[0]), *args[1:]]
        return subprocess.Popen(
            command, cwd=self.base, env=self.environment, stdout=stdout, stderr=subprocess.DEVNULL
        )

    def run(self, *args: str) -> bytes:
        child = self.start(*args, stdout=subprocess.PIPE)
        output, _ = child.communicate()
        if child.returncode:
            raise SystemExit(f"{' '.join(args)}: exit {child.returncode}")
        return output


@contextmanager
def new_world(work: str) -> Iterator[World]:
    with tempfile.TemporaryDirectory() as folder:
        for name in ["home", *range(FOLDERS)]:
            Path(folder, str(name)).mkdir()
        Path(folder, "home/config.toml").write_text(SETTINGS)
        yield World(Path(folder), work)


def drain(goals: int) -> None:
    chance, kills = random.Random(goals), 0
    with new_world(EXCLUSIVE) as world:
        for number in range(goals):
            world.run(
                "ddc-goal", "add", "Edit", "--judge", "checks", "--check", "true", "-C", str(number % FOLDERS)
            )
        started = time.perf_counter()
        drivers = [world.start("ddc-goal", "run") for _ in range(4)]
        time.sleep(SECONDS_BETWEEN_KILLS)
        while all(driver.poll() is None for driver in drivers):
            victim = drivers.pop(chance.randrange(len(drivers)))
            victim.kill()
            victim.wait()
            drivers.append(world.start("ddc-goal", "run"))
            kills += 1
            time.sleep(SECONDS_BETWEEN_KILLS)
        if {driver.wait() for driver in drivers} != {0}:
            raise SystemExit("a driver failed")
        seconds = time.perf_counter() - started
        records = [json.loads(line) for line in world.run("ddc-goal", "list", "--json").splitlines()]
        done = sum(record["status"] == "done" and record["rounds"] == 1 for record in records)
        world.run("ddc-audit", "verify")
        if done < goals or (world.base / "twice").exists():
            raise SystemExit(
                f"{done} of {goals} are done; one ran twice at once: {(world.base / 'twice').exists()}"
            )
        print(f"| {goals:,} goals, {kills} kills | {seconds:.1f} s |", flush=True)


def split() -> None:
    seconds = []
    with new_world(PARTS) as world:
        for _ in range(5):
            started = time.perf_counter()
            record = json.loads(world.run("ddc-goal", "run", "Do three things", "-C", "0", "--json"))
            seconds.append(time.perf_counter() - started)
            if len(record["sub_goals"]) != len(PLAN["sub_goals"]):
                raise SystemExit("the goal was not split")
    print(
        f"| A goal of three sub-goals that take 2 s each | {statistics.median(seconds):.2f} s |", flush=True
    )


if __name__ == "__main__":
    split()
    drain(100)
    drain(1000)
