"""Four drivers on one store, killed at random, and sub-goals side by side: drivers.py."""

import json
import random
import time

from harness import PASS, duration, new_world, row

SETTINGS = """goal_loop = {resume_on_restart = "auto", planner_enabled = true, criteria_ledger = "off"}
dispatch.two_stage_judge = false
"""
# The lock lasts as long as the worker does, however that ends.
EXCLUSIVE = "flock -n . sleep 0.02 || touch twice; date +%N > edited"
PLAN = {"sub_goals": [{"goal": name, "criteria": ["a", "b", "c"]} for name in "xyz"]}
PARTS = f"""case $DDC_ROLE in
utility) echo '{json.dumps(PLAN)}';;
worker) sleep 2; touch $DDC_GOAL_ID; echo Done;;
*) echo '{PASS}';;
esac"""
FOLDERS = 20
SECONDS_BETWEEN_KILLS = 0.5


def drain(goals: int) -> None:
    chance, kills = random.Random(goals), 0
    with new_world(SETTINGS, EXCLUSIVE) as world:
        for number in range(goals):
            world.write(f"{number % FOLDERS}/edited", "")
            world.run(f"ddc-goal add Edit --judge checks --check true -C {number % FOLDERS}")
        started = time.perf_counter()
        drivers = [world.start("ddc-goal run") for _ in range(4)]
        time.sleep(SECONDS_BETWEEN_KILLS)
        while all(driver.poll() is None for driver in drivers):
            victim = drivers.pop(chance.randrange(len(drivers)))
            victim.kill()
            victim.wait()
            drivers.append(world.start("ddc-goal run"))
            kills += 1
            time.sleep(SECONDS_BETWEEN_KILLS)
        if {driver.wait() for driver in drivers} != {0}:
            raise SystemExit("a driver failed")
        seconds = time.perf_counter() - started
        records = [json.loads(line) for line in world.run("ddc-goal list --json").splitlines()]
        done = sum(record["status"] == "done" and record["rounds"] == 1 for record in records)
        world.run("ddc-audit verify")
        overlaps = len(list(world.work.glob("*/twice")))
        if done < goals or overlaps:
            raise SystemExit(f"{done} of {goals} are done, and {overlaps} ran twice at once")
        row(f"{goals:,} goals, {kills} kills", duration(seconds))


def split() -> None:
    with new_world(SETTINGS, PARTS) as world:
        if len(json.loads(world.run("ddc-goal run Three --json"))["sub_goals"]) != len(PLAN["sub_goals"]):
            raise SystemExit("the goal was not split")
        row("A goal of three sub-goals that take 2 s each", duration(world.seconds("ddc-goal run Three")))


if __name__ == "__main__":
    split()
    drain(100)
    drain(1000)
