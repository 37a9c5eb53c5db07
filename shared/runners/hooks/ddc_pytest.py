"""Reports pytest's results. The plugin is registered directly: one that is named in a variable fails the run
wherever it cannot be imported."""

from __future__ import annotations

import os
import traceback
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any

import ddc_report as report

if TYPE_CHECKING:
    from collections.abc import Generator

    import pytest


class Plugin:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.run: report.Run | None = None
        self.files: dict[str, str | None] = {}
        self.running: dict[str, tuple[str, str]] = {}
        self.finished = 0
        self.was_interrupted = False

    def locate(self, node_id: str) -> tuple[str, str | None]:
        """A node's name and file, from the check's folder instead of from pytest's root."""
        path, separator, rest = node_id.partition("::")
        if path not in self.files:
            root = getattr(self.config, "rootpath", None) or vars(self.config)["rootdir"]
            self.files[path] = report.relative(os.path.join(str(root), path))
        return f"{self.files[path]}{separator}{rest}", self.files[path]

    def pytest_load_initial_conftests(self, args: list[str]) -> Generator[None, Any, None]:
        if not {"--version", "-V", "--help", "-h"}.intersection(args):
            self.run = report.Run("pytest")
            self.config.add_cleanup(self.run.end)
        outcome = yield
        with suppress(Exception):
            if outcome.excinfo:
                error = outcome.excinfo[1]
                file, cause = report.relative(str(error.path)), error.__cause__
                detail = traceback.format_exception(type(cause), cause, cause.__traceback__, limit=-2)
                report.test(str(file), "Failed", file, "".join(detail), True)

    # This is what `pytest.hookimpl` sets, and pytest is only half imported here.
    vars(pytest_load_initial_conftests)["pytest_impl"] = {"hookwrapper": True}  # noqa: RUF012

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        def is_selected(item: pytest.Item) -> bool:
            name, file = self.locate(item.nodeid)
            return file in report.SELECTED_FILES or not report.SELECTED_TESTS.isdisjoint((name, file))

        with suppress(Exception):
            if report.SELECTED_FILES or report.SELECTED_TESTS:
                items[:] = [item for item in items if is_selected(item)]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        with suppress(Exception):
            if not report.passed:
                self.write(report.nodeid, report.outcome.title(), detail_of(report), report.failed)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        with suppress(Exception):
            outcome, detail = self.running.pop(report.nodeid, ("", ""))
            if report.failed:
                outcome, detail = "Failed", detail + detail_of(report)
            elif outcome != "Failed" and (report.skipped or (report.passed and report.when == "call")):
                outcome = report.outcome.title()
            if report.when in ("setup", "call"):
                self.running[report.nodeid] = (outcome, detail)
            elif outcome:
                self.finished += 1
                self.write(report.nodeid, outcome, detail, False)

    def write(self, node_id: str, outcome: str, detail: str, is_load_error: bool) -> None:
        name, file = self.locate(node_id)
        report.test(name, outcome, file, detail, is_load_error)

    def pytest_keyboard_interrupt(self) -> None:
        self.was_interrupted = True

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        broke_down = exitstatus in (2, 3, 4) or self.was_interrupted
        stopped_early = session.shouldfail and not self.finished
        if self.run:
            self.run.is_complete = (
                not (broke_down or stopped_early) and self.finished >= session.testscollected
            )


def detail_of(result: pytest.TestReport | pytest.CollectReport) -> str:
    """The lines that pytest marks, and the places that it names, without the source around them."""
    if not result.failed:
        return ""
    lines = result.longreprtext.splitlines()
    if any(line.startswith("E ") for line in lines):
        lines = [line for line in lines if line and not line.startswith((" ", "_ "))]
    return "\n".join(lines) + "\n"


def attach(module: ModuleType) -> None:
    get_config = module.get_config

    def get_config_with_plugin(*arguments: Any, **named: Any) -> object:  # noqa: ANN401
        config = get_config(*arguments, **named)
        with suppress(Exception):
            if not report.Run.is_active:
                config.pluginmanager.register(Plugin(config), "ddc-report")
        return config

    vars(module)["get_config"] = get_config_with_plugin
