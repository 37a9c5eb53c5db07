"""Evals on one Temporal worker and on four: fleet.py. Needs `temporal`, and binaries with that feature."""

import time
from contextlib import ExitStack
from subprocess import Popen

from harness import World, duration, new_world, row

PORT = 17233
ADDRESS = f"127.0.0.1:{PORT}"
RUNS, JOBS = 160, 4


def keep_running(world: World, stack: ExitStack, command: str) -> Popen[bytes]:
    process = stack.enter_context(world.start(command))
    stack.callback(process.terminate)
    return process


def seconds_with(workers: int) -> float:
    with new_world() as world, ExitStack() as stack:
        world.offer("temporal")
        world.configure(f'temporal.store = "file://{world.base}/shared"', "sleep 2; echo right")
        (world.base / "shared").mkdir()
        server = keep_running(world, stack, f"temporal server start-dev --headless --port {PORT}")
        while world.start(f"temporal operator namespace describe -n default --address {ADDRESS}").wait():
            if server.poll() is not None:
                raise SystemExit(f"the server did not start; is port {PORT} free?")
            time.sleep(0.2)
        for _ in range(workers):
            keep_running(world, stack, f"ddc-eval worker --jobs {JOBS} --temporal {ADDRESS}")
        world.run(f"ddc-eval {world.cases(1)} --temporal {ADDRESS}")
        # Twice the slots, so that a run is waiting whenever one comes free.
        return world.seconds(
            f"ddc-eval {world.cases(RUNS)} --jobs {2 * JOBS * workers} --temporal {ADDRESS}", 1
        )


if __name__ == "__main__":
    one, four = seconds_with(1), seconds_with(4)
    row(
        f"{RUNS} runs of 2 s, {JOBS} at a time on each worker",
        duration(one),
        duration(four),
        f"{one / four:.2f}×",
    )
