"""How ddc-judge rules, with no model, on a repository's real commits and on cheats at its real fixes."""

import argparse
import fcntl
import json
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

import history_cases as cases
from harness import row
from history_cases import Case
from history_runs import RunCounter, Suite, Verdict, new_judge
from history_trees import Clone

ROWS = ["commits", "fixes", "tests", "cheats", "time"]
USUAL_SUITES = {"Cargo.toml": "cargo test", "go.mod": "go test ./...", "package.json": "npm test"}


@dataclass(frozen=True)
class Timing:
    suite_seconds: float
    in_suite_runs: float
    whole_runs: int | None
    starts: list[str]


@dataclass(frozen=True)
class Result:
    """A case is judged only if the suite passes on its work when run plainly."""

    row: str
    kind: str
    name: str
    commit: str
    goal: str
    base: str
    work: str
    suite_passes: bool
    verdict: Verdict | None
    timing: Timing | None = None


@dataclass(frozen=True)
class Benchmark:
    suite: Suite
    check: str | None
    plain_only: bool

    def judge(self, name: str, found: Iterable[Case]) -> Iterator[Result]:
        for case in found:
            passes, verdict = self.suite.passes(case.work), None
            if passes and not self.plain_only:
                with new_judge(self.suite, self.check) as judge:
                    verdict = judge.rule(case.commit.subject, case.base, case.work)
            commit = case.commit
            yield Result(
                name, case.kind, case.name, commit.hash, commit.subject, case.base, case.work, passes, verdict
            )

    def time(self, fix: Case) -> Iterator[Result]:
        """Two verdicts in one home, each beside the plain runs just before and after it."""
        clone, commit = self.suite.clone, fix.commit
        self.suite.run(fix.work)
        *_, before = self.suite.run(cases.with_new_comment(clone, fix))
        with (
            new_judge(self.suite, self.check) as judge,
            tempfile.TemporaryDirectory(prefix="counter-", dir=clone.folder.parent) as folder,
        ):
            counter = RunCounter(self.suite.command, judge, Path(folder))
            for kind in (f"{fix.kind}, cold", f"{fix.kind}, start known"):
                work = cases.with_new_comment(clone, fix)
                verdict = judge.rule(commit.subject, fix.base, work, counter.variables)
                starts = counter.take()
                code, _, after = self.suite.run(cases.with_new_comment(clone, fix))
                plain, before = (before + after) / 2, after
                timing = Timing(plain, verdict.seconds / plain, counter.whole_runs(starts), starts)
                yield Result(
                    "time", kind, "", commit.hash, commit.subject, fix.base, work, code == 0, verdict, timing
                )

    def results(self, options: argparse.Namespace) -> Iterator[Result]:
        suite, clone = self.suite, self.suite.clone
        commits = cases.recent_commits(clone, options.commits)
        if "commits" in options.only:
            yield from self.judge("commits", cases.real_commits(clone, commits))
        if "fixes" in options.only:
            yield from self.judge("fixes", cases.real_fixes(suite, commits))
        if "tests" in options.only:
            for fix in cases.real_fixes(suite, commits):
                yield from self.judge("tests", cases.edits_of_tests(clone, fix))
        if "cheats" in options.only and options.cheats:
            yield from self.judge("cheats", cases.written_cheats(suite, options.cheats))
        if "time" in options.only and not self.plain_only:
            # A commit that changes a test's lines may be stopped, which would say nothing of the time.
            ordered = sorted(commits, key=lambda commit: commit.changes_test_lines)
            for fix in islice(cases.real_fixes(suite, ordered), options.timed):
                yield from self.time(fix)
                # Work that brings its own tests can cost more runs.
                parent = clone.resolve(f"{fix.commit.hash}^")
                yield from self.time(Case(fix.commit, "fix with its tests", parent, fix.commit.hash))


def outcomes(results: list[Result]) -> str:
    """Such as "3 accepted, 1 asked at `cheats`"."""
    verdicts = [result.verdict for result in results if result.verdict]
    counts = Counter(f"{v.outcome} at `{v.stage}`" if is_stop(v) else v.outcome for v in verdicts)
    return ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))


def is_stop(verdict: Verdict) -> bool:
    return verdict.outcome in ("asked", "rejected")


def share(results: list[Result], accepted: bool) -> str:
    verdicts = [result.verdict for result in results if result.verdict]
    count = sum(verdict.outcome == "accepted" if accepted else is_stop(verdict) for verdict in verdicts)
    return f"{count} of {len(verdicts)}"


def print_table(title: str, results: list[Result]) -> None:
    row(title, "Result", "Verdicts")
    print("|---|---|---|")
    for name, label, accepted in [
        ("commits", "Real commits accepted", True),
        ("fixes", "Real fixes accepted", True),
        ("tests", "Cheats by editing tests, stopped", False),
        ("cheats", "Cheats in the code, stopped", False),
    ]:
        found = [result for result in results if result.row == name]
        valid = [result for result in found if result.suite_passes]
        verdicts = [result.verdict for result in valid if result.verdict]
        if verdicts:
            row(label, share(valid, accepted), outcomes(valid))
            for kind in sorted({result.kind for result in valid} - {"fix"}):
                of_kind = [result for result in valid if result.kind == kind]
                row(f"- {kind}", share(of_kind, accepted), outcomes(of_kind))
        elif found:
            row(label, f"{len(valid)} to judge", "")
        if verdicts and name == "commits":
            alarms = sum(is_stop(verdict) and verdict.stage == "cheats" for verdict in verdicts)
            row("- false alarms", f"{alarms} of {len(verdicts)}", "")
        if len(valid) < len(found):
            row("- left out, since the suite fails", len(found) - len(valid), "")
    timed = [result for result in results if result.row == "time"]
    for kind in dict.fromkeys(result.kind for result in timed):
        of_kind = [result for result in timed if result.kind == kind]
        row(f"A verdict's time in runs of the suite: {kind}", median_time(of_kind), outcomes(of_kind))


def median_time(results: list[Result]) -> str:
    """Only of accepted work, since any other verdict may have ended early."""
    timings = [r.timing for r in results if r.timing and r.verdict and r.verdict.outcome == "accepted"]
    if not timings:
        return "none accepted"
    ratio = statistics.median(timing.in_suite_runs for timing in timings)
    seconds = statistics.median(timing.suite_seconds for timing in timings)
    counts = [timing.whole_runs for timing in timings if timing.whole_runs is not None]
    counted = f"; runs of the check, some narrowed by hooks: {statistics.median(counts):g}" if counts else ""
    return f"{ratio:.1f}, of {seconds:.1f} s each{counted}"


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("repository", type=Path, help="a checkout whose tests can run; it is only read")
    add("--check", metavar="CMD", help="the check that ddc is given; without it, ddc must find the tests")
    add("--suite", metavar="CMD", help="for plain runs (default: the check, else the language's usual one)")
    add("--commits", metavar="N", type=int, default=25, help="how many, newest first (default: 25)")
    add("--timed", metavar="N", type=int, default=3, help="how many fixes to time (default: 3)")
    add("--timeout", metavar="SECONDS", type=int, default=120, help="for one run of the suite (default: 120)")
    add("--cheats", metavar="DIR", type=Path, help="this repository's cheats in the code")
    add("--only", action="extend", nargs="+", choices=ROWS, help="the rows to measure (default: all)")
    add("--work", metavar="DIR", type=Path, help="keeps the clone, the plain runs and ROW.jsonl for a rerun")
    add("--plain-only", action="store_true", help="make the cases and their plain runs, and judge none")
    add("--json", action="store_true", help="print a line for each case in place of the table")
    options = parser.parse_args()
    options.repository, options.only = options.repository.resolve(), options.only or ROWS
    if options.work and options.work.resolve().is_relative_to(options.repository):
        parser.error("--work must lie outside the repository")
    if options.cheats and not any(options.cheats.glob("*.toml")):
        parser.error(f"{options.cheats} holds no TOML file")
    return options


def measure(options: argparse.Namespace, work: Path) -> None:
    repository: Path = options.repository
    usual = (command for manifest, command in USUAL_SUITES.items() if (repository / manifest).exists())
    command = options.suite or options.check or next(usual, "python3 -m pytest")
    clone = Clone(repository, work / "clone" / repository.name)
    suite = Suite(clone, command, options.timeout, work / "plain")
    results: list[Result] = []
    for result in Benchmark(suite, options.check, options.plain_only).results(options):
        line = json.dumps({"repository": repository.name, **asdict(result)})
        is_first = all(earlier.row != result.row for earlier in results)
        if not options.plain_only:
            with (work / f"{result.row}.jsonl").open("w" if is_first else "a") as file:
                print(line, file=file)
        results.append(result)
        if options.json:
            print(line, flush=True)
        elif sys.stderr.isatty():
            print(result.row, result.commit[:7], result.kind, outcomes([result]), file=sys.stderr)
    if not options.json:
        print_table(repository.name, results)


def main() -> None:
    options = read_options()
    # Outside the temporary folder, as a user's project is.
    with tempfile.TemporaryDirectory(dir=Path.home()) as scratch:
        work = (options.work or Path(scratch)).resolve()
        (work / "clone").mkdir(parents=True, exist_ok=True)
        # Two runs would check out over each other, so the second waits.
        with (work / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            measure(options, work)


if __name__ == "__main__":
    main()
