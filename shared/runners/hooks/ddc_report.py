"""Appends a line to the report for each start, test and end. `records.rs` reads them."""

from __future__ import annotations

import os
from contextlib import suppress
from json import dumps, load

# Bound now, since tests replace such functions with mocks.
from os import close, write
from os import open as open_file
from os.path import realpath, relpath

HOOKS = os.path.dirname(os.path.abspath(__file__))
REPORT = os.path.join(HOOKS, "report.jsonl")
LONGEST_DETAIL = 3000

with open(os.path.join(HOOKS, "settings.json"), encoding="utf-8") as settings_file:
    SETTINGS = load(settings_file)
ROOT = realpath(SETTINGS["dir"])
SELECTED_FILES = frozenset(SETTINGS["files"])
SELECTED_TESTS = frozenset(SETTINGS["tests"])


def relative(path: str | None) -> str | None:
    return relpath(realpath(path), ROOT) if path else None


def append(**record: object) -> None:
    with suppress(Exception):
        descriptor = open_file(REPORT, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            write(descriptor, (dumps(record, ensure_ascii=False) + "\n").encode(errors="replace"))
        finally:
            close(descriptor)


def test(name: str, outcome: str, file: str | None, detail: str = "", is_load_error: bool = False) -> None:
    if len(detail) > LONGEST_DETAIL:
        detail = detail[: LONGEST_DETAIL // 2] + "\n...\n" + detail[-LONGEST_DETAIL // 2 :]
    append(event="test", name=name, outcome=outcome, file=file, detail=detail, is_load_error=is_load_error)


class Run:
    """A runner's run. Runners that its tests start, in this process or in another, are not reported."""

    is_active = False

    def __init__(self, runner: str) -> None:
        Run.is_active = True
        self.is_complete = False
        self.python_path = os.environ.pop("PYTHONPATH", "")
        entries = self.python_path.split(os.pathsep)
        others = ["" if entry == HOOKS else entry for entry in entries if entry != HOOKS + "/"]
        if any(others):
            os.environ["PYTHONPATH"] = os.pathsep.join(others)
        append(event="start", runner=runner)

    def end(self) -> None:
        append(event="end", is_complete=self.is_complete)
        os.environ["PYTHONPATH"] = self.python_path
        Run.is_active = False
