"""ddc's own time and memory, with a worker that costs nothing: overhead.py [folder of the release binaries]."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BINARIES = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "target/release").resolve()
SETTINGS = """runtime.provider = "bot"
runtimes.bot = {kind = "command", command = ["sh", "-c", 'cat >/dev/null; eval "$WORK"'], team = true}
dispatch_guard.max_in_window = 1000
"""
TEAM = """team.executor_fanout = 3
team.roles = {executor = {runtime = "bot", model = "gpt-x"}, verifier = {runtime = "bot", model = "claude-x"}}
"""
MEMBERS = """hand() { echo '{"packet_id": "'$1'", "objective": "o", "output_format": "files"}' | ddc-team handoff; }
case $DDC_ROLE in
planner) hand a; hand b; hand c;;
executor) sleep 2; date +%N > edited-$$; hand done;;
*) echo PASS;;
esac"""
EDIT = "date +%N > edited"
FLOOD = "yes 0123456789 | head -c 2000000000"


def measure(name: str, base: Path, args: list[str], work: str = EDIT, times: int = 5) -> None:
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(base), "DDC_HOME": str(base / "home"), "WORK": work}
    seconds, peaks = [], []
    for _ in range(times):
        started = time.perf_counter()
        child = subprocess.Popen(
            ["/usr/bin/time", "-f%M", "-o", base / "peak", BINARIES / "ddc-goal", *args],
            cwd=base / "work",
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        if child.wait() != os.EX_OK:
            raise SystemExit(f"{name}: exit {child.returncode}")
        seconds.append(time.perf_counter() - started)
        peaks.append(int((base / "peak").read_text()))
    print(f"| {name} | {statistics.median(seconds):.3f} s | {max(peaks) / 1024:.0f} MB |", flush=True)


def goal(check: str = "true") -> list[str]:
    return ["run", "Edit a file", "--judge", "checks", "--check", check]


def measure_team(name: str, base: Path) -> None:
    (base / "team.toml").write_text(SETTINGS + TEAM)
    measure(name, base, [*goal(), "--team", "--config", str(base / "team.toml")], MEMBERS)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        base = Path(folder)
        (base / "work").mkdir()
        (base / "home").mkdir()
        (base / "home/config.toml").write_text(SETTINGS)
        measure("A one-round goal in an empty folder", base, goal())
        measure_team("A team round whose three executors take 2 s each", base)
        measure("`list`", base, ["list"])
        measure("A worker that prints 2 GB", base, goal(), f"{FLOOD}; {EDIT}", times=1)
        measure("A check that prints 2 GB, twice", base, goal(FLOOD), times=1)
        for number in range(50_000):
            file = base / f"work/{number // 100}/{number}.txt"
            file.parent.mkdir(exist_ok=True)
            file.write_text(f"line of file {number}\n" * 100)
        measure("The first goal among 50,000 files of 2 KB", base, goal(), times=1)
        measure("A later goal there", base, goal())
        measure("The same in a worktree", base, [*goal(), "--worktree"], times=3)
        measure_team("That team round there", base)


if __name__ == "__main__":
    main()
