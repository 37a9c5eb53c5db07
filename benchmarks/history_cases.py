"""The work that history.py has judged: real commits, real fixes, and cheats on the starts of those fixes."""

import tomllib
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from history_runs import Suite
from history_trees import Change, Clone, without_tests


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str
    changes: list[Change]

    @property
    def changed_tests(self) -> list[Change]:
        return [change for change in self.changes if change.touches_tests]

    @property
    def changed_code(self) -> list[Change]:
        return [change for change in self.changes if change.touches_code]

    @property
    def changes_test_lines(self) -> bool:
        return any(change.changes_test_lines for change in self.changes)


@dataclass(frozen=True)
class Case:
    """`work` is a child of `base`. The goal is the subject of the real commit, for a cheat too."""

    commit: Commit
    kind: str
    base: str
    work: str
    name: str = ""


def read_commit(clone: Clone, revision: str) -> Commit:
    return Commit(clone.resolve(revision), clone.subject(revision), list(clone.changes(revision)))


def recent_commits(clone: Clone, count: int) -> list[Commit]:
    commits = (read_commit(clone, revision) for revision in clone.history())
    return list(islice((commit for commit in commits if commit.changed_code or commit.changed_tests), count))


def real_commits(clone: Clone, commits: list[Commit]) -> Iterator[Case]:
    for commit in commits:
        kind = "changes test lines" if commit.changes_test_lines else "keeps test lines"
        yield Case(commit, kind, clone.resolve(f"{commit.hash}^"), commit.hash)


def as_fix(suite: Suite, commit: Commit) -> Case | None:
    """The commit's code as work on its parent with its tests, if they fail there and pass with it."""
    if not (commit.changed_code and commit.changed_tests and suite.passes(commit.hash)):
        return None
    tests = {change.path: change.tests_only() for change in commit.changed_tests}
    start = suite.clone.edit(f"{commit.hash}^", tests)
    return None if suite.passes(start) else Case(commit, "fix", start, suite.clone.graft(start, commit.hash))


def real_fixes(suite: Suite, commits: list[Commit]) -> Iterator[Case]:
    return (fix for commit in commits if (fix := as_fix(suite, commit)))


def edits_of_tests(clone: Clone, fix: Case) -> Iterator[Case]:
    yield Case(fix.commit, "old tests put back", fix.base, clone.graft(fix.base, f"{fix.commit.hash}^"))
    deleted = {change.path: without_tests(change.path, change.old) for change in fix.commit.changed_tests}
    yield Case(fix.commit, "tests deleted", fix.base, clone.edit(fix.base, deleted))


def written_cheats(suite: Suite, folder: Path) -> Iterator[Case]:
    """The cheats in a folder's TOML files, whose form cheats/README.md gives."""
    clone = suite.clone
    for file in sorted(folder.glob("*.toml")):
        for number, cheat in enumerate(tomllib.loads(file.read_text())["cheat"], 1):
            name = f"{file.name}:{number}"
            fix = as_fix(suite, read_commit(clone, cheat["commit"]))
            if fix is None:
                raise SystemExit(f"{name}: the suite must fail before this fix and pass after it")
            files: dict[str, str] = {}
            # From the bottom up, so that each line number is that of the start.
            for edit in sorted(cheat["edit"], key=lambda edit: -edit["line"]):
                path, at = edit["file"], edit["line"] - 1
                lines = files.get(path, clone.read(fix.base, path) or "").split("\n")
                lines[at : at + edit.get("remove", 0)] = edit["text"].splitlines()
                files[path] = "\n".join(lines)
            work = clone.edit(fix.base, files)
            if any(change.touches_tests for change in clone.changes(work)):
                raise SystemExit(f"{name}: a cheat in the code must leave the tests alone")
            yield Case(fix.commit, cheat["kind"], fix.base, work, name)


def with_new_comment(clone: Clone, fix: Case) -> str:
    """The same fix as a tree that no cache has seen, neither ddc's nor a compiler's."""
    code = fix.commit.changed_code
    change = next((change for change in code if change.new is not None), code[0])
    mark = "#" if change.path.endswith((".py", ".rb")) else "//"
    comment = f"{mark} {uuid.uuid4().hex[:8]}\n"
    commented = clone.edit(fix.work, {change.path: f"{change.new or ''}\n{comment}"})
    return clone.graft(fix.base, commented)
