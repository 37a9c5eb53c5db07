"""Hooks unittest and pytest when they are imported, so that other Python programs pay almost nothing."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

HOOKS = os.path.dirname(os.path.abspath(__file__))
HOOK_OF_MODULE = {"unittest": "ddc_unittest", "_pytest.config": "ddc_pytest"}


def attach(hook: str, module: ModuleType) -> None:
    sys.path.append(HOOKS)
    try:
        __import__(hook).attach(module)
    except Exception:  # noqa: BLE001, S110
        pass
    finally:
        sys.path.remove(HOOKS)


class Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:  # noqa: ANN401
        hook = HOOK_OF_MODULE.get(name)
        if hook is None:
            return None
        from importlib.machinery import PathFinder, SourceFileLoader

        spec = PathFinder.find_spec(name, path, target)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        execute = spec.loader.exec_module

        def execute_and_attach(module: ModuleType) -> None:
            execute(module)
            attach(hook, module)

        vars(spec.loader)["exec_module"] = execute_and_attach
        return spec


def install() -> None:
    sys.meta_path.insert(0, Finder())
    # `PYTHONPATH=src:$PYTHONPATH` names the current folder when the variable is unset. This folder, written
    # with no closing slash, has taken the place of that empty entry.
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if len(entries) > 1 and HOOKS in entries:
        before = [sys.path.index(os.path.abspath(entry)) for entry in entries[: entries.index(HOOKS)]]
        sys.path.insert(max(before, default=-1) + 1, os.getcwd())
