"""What the benchmarks share: a scratch home with a scripted agent, and timing a command in it."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BINARIES = Path(os.environ.get("DDC_BINARIES", Path(__file__).parents[1] / "target/release")).resolve()
# The breaker would take an instant worker for a runaway one.
SETTINGS = """runtime.provider = "bot"
runtimes.bot = {kind = "command", command = ["sh", "-c", 'eval "$WORK"'], team = true}
dispatch_guard.max_in_window = 1000000
"""
EDIT = "date +%N > edited"
VOTE = {"pass": True, "reason": "fine"}
PASS = json.dumps(
    {"criteria": [{"id": "C1", **VOTE}], "correctness": VOTE, "completeness": VOTE, "safety": VOTE}
)
GIT = "git -c user.name=ddc -c user.email=ddc@invalid -c gc.auto=0"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.megabytes:.0f} MB"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{int(seconds < 0.03)}f} ms"


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


class World:
    """A user's home, with a project in `work`. Its PATH leads to no agent CLI."""

    def __init__(self, base: Path) -> None:
        self.base, self.work = base, base / "work"
        self.environment = {"PATH": f"{BINARIES}:{base}/bin", "HOME": str(base), "WORK": EDIT}
        self.work.mkdir()
        (base / "bin").mkdir()
        self.offer("sh", "cat", "date", "sleep", "touch", "flock", "yes", "head", "git", "openssl", "true")

    def offer(self, *programs: str | Path) -> None:
        for program in programs:
            (self.base / "bin" / Path(program).name).symlink_to(shutil.which(program) or program)

    def write(self, path: str, text: str) -> None:
        (self.work / path).parent.mkdir(parents=True, exist_ok=True)
        (self.work / path).write_text(text)

    def configure(self, more: str = "", work: str = EDIT) -> None:
        self.write("../.ddc/config.toml", SETTINGS + more)
        self.environment["WORK"] = work

    def fill(self, files: int) -> None:
        """Files of about 2 KB, a hundred to a folder."""
        for number in range(files):
            self.write(f"{number // 100}/{number}.txt", f"line of file {number}\n" * 100)

    def cases(self, count: int) -> str:
        for number in range(count):
            case = f'[case]\nprompt = "Case {number}"\n[expect]\noutput_contains = ["right"]\n'
            self.write(f"../{count}/{number % 10}/c{number}.toml", case)
        return f"../{count}"

    def start(self, command: str) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            shlex.split(command), cwd=self.work, env=self.environment, stdout=quiet, stderr=quiet
        )

    def run(self, command: str, given: str = "", exit_code: int = 0) -> str:
        done = subprocess.run(
            shlex.split(command),
            cwd=self.work,
            env=self.environment,
            input=given,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != exit_code:
            raise SystemExit(f"{command}: exit {done.returncode}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def seconds(self, command: str, times: int = 5, given: str = "", exit_code: int = 0) -> float:
        """The median."""
        spans = []
        for _ in range(times):
            started = time.perf_counter()
            self.run(command, given, exit_code)
            spans.append(time.perf_counter() - started)
        return statistics.median(spans)

    def cost(self, command: str, times: int = 5, given: str = "", exit_code: int = 0) -> Cost:
        """With the memory of the largest process, in the last run."""
        peak = self.base / "peak"
        seconds = self.seconds(f"/usr/bin/time --quiet -f%M -o {peak} {command}", times, given, exit_code)
        return Cost(seconds, int(peak.read_text()) / 1024)


@contextmanager
def new_world(settings: str = "", work: str = EDIT) -> Iterator[World]:
    # Outside the temporary folder, as a user's home is.
    with tempfile.TemporaryDirectory(dir=Path.home()) as folder:
        world = World(Path(folder))
        world.configure(settings, work)
        yield world
