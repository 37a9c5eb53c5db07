"""A scratch clone, and the trees that history.py makes from its commits without checking them out."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

SOURCE_PATH = re.compile(r"\.(c|cc|cpp|cs|go|h|java|[cm]?[jt]sx?|kt|py|rb|rs|swift)$")
TEST_PATH = re.compile(
    r"(^|/)(tests?|specs?|testdata|__tests__|__snapshots__)/"
    r"|(^|/)(test_[^/]*|tests?|conftest)\.\w+$"
    r"|[._](test|spec|test-d)\.\w+$"
)
# Rust keeps tests in the file that they test. As rustfmt lays it out, the first unindented brace ends them.
RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{$.*?^\}\n?", re.MULTILINE | re.DOTALL)
# With a fixed author and date, the same case is the same commit in every run.
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in [("NAME", "ddc"), ("EMAIL", "ddc@invalid"), ("DATE", "2000-01-01T00:00:00Z")]
}


@dataclass(frozen=True)
class Change:
    """One file before and after a commit; None where it does not exist."""

    path: str
    old: str | None
    new: str | None

    @property
    def touches_tests(self) -> bool:
        return tests_in(self.path, self.old) != tests_in(self.path, self.new)

    @property
    def touches_code(self) -> bool:
        is_source = bool(SOURCE_PATH.search(self.path))
        return is_source and without_tests(self.path, self.old) != without_tests(self.path, self.new)

    @property
    def changes_test_lines(self) -> bool:
        """Whether it does more to the tests than insert lines."""
        remaining = iter(tests_in(self.path, self.new).splitlines())
        return not all(line in remaining for line in tests_in(self.path, self.old).splitlines())

    def tests_only(self) -> str | None:
        """The old file with the new tests."""
        if TEST_PATH.search(self.path):
            return self.new
        if self.old is None:
            return None
        return (without_tests(self.path, self.old) or "") + tests_in(self.path, self.new)


def tests_in(path: str, text: str | None) -> str:
    if TEST_PATH.search(path):
        return text or ""
    return "".join(RUST_TESTS.findall(text or "")) if path.endswith(".rs") else ""


def without_tests(path: str, text: str | None) -> str | None:
    if text is None or TEST_PATH.search(path):
        return None
    return RUST_TESTS.sub("", text) if path.endswith(".rs") else text


def git(folder: Path, *arguments: str, given: str = "", index: Path | None = None) -> str:
    # Bytes, since text mode would rewrite line endings.
    done = subprocess.run(
        ["git", "-c", "gc.auto=0", "-c", "commit.gpgsign=false", *arguments],
        cwd=folder,
        env=os.environ | IDENTITY | ({"GIT_INDEX_FILE": str(index)} if index else {}),
        input=given.encode(errors="surrogateescape"),
        capture_output=True,
        check=False,
    )
    if done.returncode != 0:
        raise SystemExit(f"git {' '.join(arguments)}: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode(errors="surrogateescape")


class Clone:
    """A copy of a repository and of its ignored files, such as node_modules. The original is only read."""

    def __init__(self, original: Path, folder: Path) -> None:
        self.folder = folder
        if not folder.exists():
            unfinished = folder.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            git(original, "clone", "--quiet", "--no-hardlinks", ".", str(unfinished))
            copy_ignored(original, unfinished)
            unfinished.rename(folder)
        git(folder, "fetch", "--quiet", "--no-tags", str(original), "HEAD")
        self.head = self.resolve("FETCH_HEAD")

    def resolve(self, revision: str) -> str:
        return git(self.folder, "rev-parse", "--verify", revision).strip()

    def subject(self, commit: str) -> str:
        return git(self.folder, "log", "-1", "--format=%s", commit).strip()

    def history(self) -> list[str]:
        """The commits that have one parent, newest first."""
        return git(self.folder, "rev-list", "--min-parents=1", "--max-parents=1", self.head).split()

    def entry(self, commit: str, path: str) -> list[str]:
        """A file's mode, type and hash, or nothing."""
        return git(self.folder, "ls-tree", commit, "--", path).split()[:3]

    def read(self, commit: str, path: str) -> str | None:
        match self.entry(commit, path):
            case [_, "blob", blob]:
                return git(self.folder, "cat-file", "blob", blob)
        return None

    def changes(self, commit: str) -> Iterator[Change]:
        parent = f"{commit}^"
        listing = git(self.folder, "diff-tree", "-r", "-z", "--name-only", parent, commit)
        for path in listing.split("\0")[:-1]:
            yield Change(path, self.read(parent, path), self.read(commit, path))

    def edit(self, parent: str, files: Mapping[str, str | None]) -> str:
        """A child of `parent` with these files written, or deleted where None."""
        index = self.folder / ".git/history-index"
        git(self.folder, "read-tree", parent, index=index)
        for path, text in files.items():
            if text is None:
                git(self.folder, "update-index", "--force-remove", "--", path, index=index)
                continue
            mode, *_ = self.entry(parent, path) or ["100644"]
            blob = git(self.folder, "hash-object", "-w", "--stdin", given=text).strip()
            git(self.folder, "update-index", "--add", "--cacheinfo", mode, blob, path, index=index)
        return self.graft(parent, git(self.folder, "write-tree", index=index).strip())

    def graft(self, parent: str, source: str) -> str:
        """A child of `parent` with the files of `source`."""
        return git(self.folder, "commit-tree", "-p", parent, "-m", "Work", f"{source}^{{tree}}").strip()

    def check_out(self, commit: str) -> None:
        git(self.folder, "checkout", "--quiet", "--force", "--detach", commit)
        git(self.folder, "clean", "--quiet", "--force", "-d")


def copy_ignored(original: Path, clone: Path) -> None:
    listing = git(original, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    paths = listing.split("\0")[:-1]
    for path in paths:
        source, target = original / path, clone / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
        elif not os.path.lexists(target):
            shutil.copy2(source, target, follow_symlinks=False)
    # An older commit's .gitignore may not name them.
    (clone / ".git/info").mkdir(exist_ok=True)
    (clone / ".git/info/exclude").write_text("".join(f"/{path}\n" for path in paths))
