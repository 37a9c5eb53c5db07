"""Reports unittest's results, whichever runner class shows them."""

from __future__ import annotations

import os
import re
import sys
import traceback
import unittest
from contextlib import suppress
from functools import lru_cache
from types import ModuleType
from typing import Any

import ddc_report as report

OUTCOME_OF_METHOD = {
    "addSuccess": "Passed",
    "addFailure": "Failed",
    "addError": "Failed",
    "addSubTest": "Failed",
    "addUnexpectedSuccess": "Failed",
    "addSkip": "Skipped",
    "addExpectedFailure": "Skipped",
}
LOADER_STAND_IN = re.compile(r"unittest\.loader\.\w+\.(.+)")
FIXTURE = re.compile(r"(setUp|tearDown)(Class|Module) \((.+)\)")


@lru_cache(maxsize=None)  # noqa: UP033
def file_of_module(name: str) -> str | None:
    return report.relative(getattr(sys.modules.get(name), "__file__", None))


def file_of_unloaded(module: str) -> str | None:
    paths = (os.path.join(entry, *module.split(".")) + ".py" for entry in sys.path)
    return report.relative(next(filter(os.path.isfile, paths), None))


def file_of(test: unittest.TestCase) -> str | None:
    doctest = getattr(test, "_dt_test", None)
    return report.relative(doctest.filename) if doctest else file_of_module(type(test).__module__)


def stable_name(name: str) -> str:
    """Every script calls itself `__main__`, so its path stands in for that."""
    if name.split(".")[0] != "__main__":
        return name
    script = re.sub(r"\.py$", "", file_of_module("__main__") or "__main__")
    return script.replace("/", ".") + name[len("__main__") :]


def is_selected(test: unittest.TestCase) -> bool:
    if LOADER_STAND_IN.match(test.id()):
        return True
    parts = stable_name(test.id()).split(".")
    scopes = (".".join(parts[: length + 1]) for length in range(len(parts)))
    names = (scope + end for scope in scopes for end in ("", ".tearDownClass", ".tearDownModule"))
    return file_of(test) in report.SELECTED_FILES or not report.SELECTED_TESTS.isdisjoint(names)


def narrow(suite: unittest.TestSuite) -> list[unittest.TestCase]:
    """Drops the tests that were not selected, and returns the rest."""
    if report.SELECTED_FILES or report.SELECTED_TESTS:
        suite._tests = [test for test in suite._tests if hasattr(test, "_tests") or is_selected(test)]
    return [
        case for test in suite for case in (narrow(test) if isinstance(test, unittest.TestSuite) else [test])
    ]


class Listener:
    """Gathers what a result object is told of each test."""

    def __init__(self, suite: unittest.TestSuite, result: unittest.TestResult) -> None:
        self.result = result
        self.tests_of_scope: dict[str, dict[str, str | None]] = {}
        self.outcome, self.detail = "", ""
        for test in narrow(suite):
            name, file = stable_name(test.id()), file_of(test)
            module = stable_name(type(test).__module__)
            for scope in (module, f"{module}.{type(test).__qualname__}"):
                self.tests_of_scope.setdefault(scope, {})[name] = file
        for method in [*OUTCOME_OF_METHOD, "stopTest"]:
            if hasattr(result, method):
                self.listen(method)

    def listen(self, method: str) -> None:
        original = getattr(self.result, method)

        def heard(*arguments: Any, **named: Any) -> object:  # noqa: ANN401
            with suppress(Exception):
                self.hear(method, *arguments)
            return original(*arguments, **named)

        setattr(self.result, method, heard)

    def hear(self, method: str, test: unittest.TestCase, *rest: Any) -> None:  # noqa: ANN401
        if method == "stopTest":
            self.finish(test)
            return
        if method == "addSubTest" and rest[-1] is None:
            self.outcome = self.outcome if self.outcome == "Failed" else "Passed"
            return
        outcome, detail = OUTCOME_OF_METHOD[method], ""
        if outcome == "Failed":
            describe = vars(unittest.TestResult)["_exc_info_to_string"]
            detail = describe(self.result, rest[-1], test) if rest else "unexpected success"
            detail = f"{rest[0]}\n{detail}" if method == "addSubTest" else detail
        fixture = FIXTURE.fullmatch(test.id())
        if fixture:
            self.finish_fixture(fixture, outcome, detail)
        elif outcome == "Failed":
            self.outcome, self.detail = outcome, self.detail + detail
        else:
            self.outcome = self.outcome or outcome

    def finish(self, test: unittest.TestCase) -> None:
        outcome, detail = self.outcome or "Skipped", self.detail
        self.outcome, self.detail = "", ""
        stand_in = LOADER_STAND_IN.match(test.id())
        if stand_in:
            report.test(stand_in[1], outcome, file_of_unloaded(stand_in[1]), detail, outcome == "Failed")
        else:
            report.test(stable_name(test.id()), outcome, file_of(test), detail)

    def finish_fixture(self, fixture: re.Match[str], outcome: str, detail: str) -> None:
        """The tests behind a set-up that failed never start, so they take its outcome."""
        scope = stable_name(fixture[3])
        tests = self.tests_of_scope.get(scope, {})
        if fixture[1] == "tearDown" or not tests:
            tests = {f"{scope}.{fixture[1]}{fixture[2]}": next(iter(tests.values()), None)}
        for name, file in tests.items():
            report.test(name, outcome, file, detail)


def attach(_: ModuleType) -> None:
    run_suite, create_tests = unittest.TestSuite.run, unittest.TestProgram.createTests

    def reported_loading(program: unittest.TestProgram, *arguments: Any, **named: Any) -> None:  # noqa: ANN401
        """Loading counts as a run of its own, since an import can end the process."""
        if report.Run.is_active:
            return create_tests(program, *arguments, **named)
        run = report.Run("unittest")
        try:
            create_tests(program, *arguments, **named)
            run.is_complete = True
        except Exception:
            name = " ".join(getattr(program, "testNames", None) or ["unittest"])
            report.test(name, "Failed", file_of_unloaded(name), traceback.format_exc(limit=-3), True)
            raise
        finally:
            run.end()

    def reported_run(
        suite: unittest.TestSuite, result: unittest.TestResult, debug: bool = False
    ) -> unittest.TestResult:
        if report.Run.is_active:
            return run_suite(suite, result, debug)
        run = report.Run("unittest")
        try:
            with suppress(Exception):
                Listener(suite, result)
            run_suite(suite, result, debug)
            run.is_complete = not result.shouldStop
            return result
        finally:
            for method in [*OUTCOME_OF_METHOD, "stopTest"]:
                getattr(result, "__dict__", {}).pop(method, None)
            run.end()

    type.__setattr__(unittest.TestProgram, "createTests", reported_loading)
    type.__setattr__(unittest.TestSuite, "run", reported_run)
