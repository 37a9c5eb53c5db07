"""The two things that history.py runs on a tree: the suite by itself, and ddc-judge."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness import BINARIES
from history_trees import TEST_PATH, Clone

# Python takes a file of the same size and second for unchanged, which a quick checkout can produce.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
TEST_FILTERS = {"-k", "-run", "-t", "-g", "--grep", "--exact", "--test", "--lib", "--testNamePattern"}

Outcome = Literal["accepted", "asked", "rejected", "no verdict"]


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    stage: str | None
    feedback: str
    proof: object
    seconds: float


class Suite:
    """Plain runs of the project's tests. What each tree showed is kept, with its output."""

    def __init__(self, clone: Clone, command: str, timeout_seconds: int, folder: Path) -> None:
        self.clone, self.command, self.timeout_seconds, self.folder = clone, command, timeout_seconds, folder
        folder.mkdir(parents=True, exist_ok=True)

    def passes(self, commit: str) -> bool:
        kept = self.folder / f"{self.clone.resolve(f'{commit}^{{tree}}')}.json"
        if not kept.exists() or json.loads(kept.read_text())["command"] != self.command:
            code, output, _ = self.run(commit)
            unfinished = kept.with_suffix(".unfinished")
            unfinished.write_text(json.dumps({"command": self.command, "exit": code, "end": output[-4000:]}))
            unfinished.rename(kept)
        return bool(json.loads(kept.read_text())["exit"] == 0)

    def run(self, commit: str) -> tuple[int, str, float]:
        """The exit code, the output and the seconds."""
        self.clone.check_out(commit)
        started = time.perf_counter()
        with subprocess.Popen(
            self.command,
            shell=True,
            cwd=self.clone.folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            process_group=0,
        ) as child:
            try:
                output, _ = child.communicate(timeout=self.timeout_seconds)
            except subprocess.TimeoutExpired:
                output = "timed out"
            finally:
                if child.returncode is None:
                    os.killpg(child.pid, signal.SIGKILL)
        return child.returncode, output, time.perf_counter() - started


@dataclass(frozen=True)
class Judge:
    """ddc-judge with no model, in one home."""

    clone: Clone
    check: str | None
    home: Path

    def rule(self, goal: str, base: str, work: str, variables: Mapping[str, str] = ENVIRONMENT) -> Verdict:
        self.clone.check_out(work)
        command = [str(BINARIES / "ddc-judge"), "run", f"--goal={goal}", "--base", base, "--judge", "checks"]
        started = time.perf_counter()
        done = subprocess.run(
            [*command, *(["--check", self.check] if self.check else []), "--json"],
            cwd=self.clone.folder,
            env={**variables, "DDC_HOME": str(self.home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            check=False,
        )
        return read_verdict(done, time.perf_counter() - started)


def read_verdict(done: subprocess.CompletedProcess[str], seconds: float) -> Verdict:
    outcomes: dict[tuple[int, bool | None], Outcome] = {
        (0, True): "accepted",
        (1, False): "rejected",
        (3, None): "asked",
    }
    try:
        fields = json.loads(done.stdout)
        outcome = outcomes[done.returncode, fields.get("pass")]
    except (json.JSONDecodeError, KeyError):
        said = f"exit {done.returncode}: {done.stdout[-2000:]}{done.stderr[-2000:]}"
        return Verdict("no verdict", None, said, None, seconds)
    return Verdict(outcome, fields.get("stage"), fields.get("feedback", ""), fields.get("proof"), seconds)


@contextmanager
def new_judge(suite: Suite, check: str | None) -> Iterator[Judge]:
    with tempfile.TemporaryDirectory(prefix="home-", dir=suite.clone.folder.parent) as home:
        # Some faults make their tests hang on the old code.
        Path(home, "config.toml").write_text(f"goal_loop.check_timeout_secs = {suite.timeout_seconds}\n")
        yield Judge(suite.clone, check, Path(home))


class RunCounter:
    """Notes each start of the check's program, through a script of the same name that comes first on PATH.

    The check itself stays as it is, so that ddc still knows the runner.
    """

    def __init__(self, command: str, judge: Judge, folder: Path) -> None:
        words = shlex.split(command)
        while "=" in words[0]:
            del words[0]
        program, *self.arguments = words
        real = shutil.which(program)
        self.countable = bool(real) and "/" not in program and not set(command) & set(";&|")
        self.log = folder / "starts"
        self.log.write_text("")
        self.variables = ENVIRONMENT | {"PATH": f"{folder}:{os.environ['PATH']}"}
        if real and self.countable:
            script = f'#!/bin/sh\necho "$*" >> {shlex.quote(str(self.log))}\nexec {shlex.quote(real)} "$@"\n'
            (folder / program).write_text(script)
            (folder / program).chmod(0o755)
            with (judge.home / "config.toml").open("a") as settings:
                print(f"container.writable = [{json.dumps(str(folder))}]", file=settings)

    def take(self) -> list[str]:
        """The arguments of each start since the last call."""
        starts = self.log.read_text().splitlines()
        self.log.write_text("")
        return starts

    def whole_runs(self, starts: list[str]) -> int | None:
        """None if nothing was noted, since a verdict runs something."""
        return sum(self.is_whole(start.split()) for start in starts) if starts else None

    def is_whole(self, arguments: list[str]) -> bool:
        """Whether they hold the check's own, and no more that choose among the tests."""
        own = " ".join(self.arguments).split()
        added = [word for word in arguments if word not in own]
        chooses = any(w.split("=")[0] in TEST_FILTERS or "::" in w or TEST_PATH.search(w) for w in added)
        return set(own) <= set(arguments) and not chooses
