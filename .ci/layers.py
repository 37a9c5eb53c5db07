"""Checks the layout of the source: no circle of imports within a crate, no type name used twice, and a small core.

An import counts for the file that it names. So `crate::Thing` is an import from `lib.rs`, and closes a circle if
`lib.rs` takes anything from the importing file. Import from the file that defines the item.
"""

import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LARGEST_CORE = 4_000
# Each binary has its own, and clap's documentation uses these names.
COMMAND_LINE_TYPES = {"Cli", "Command"}
COMMENT_OR_STRING = re.compile(r"""//[^\n]*|r(#+)".*?"\1|'\\?"'|"(?:\\.|[^"\\])*\"""", re.DOTALL)

Module = tuple[str, ...]


def code_of(file: Path) -> str:
    """The file without its comments, strings and unit tests."""
    return COMMENT_OR_STRING.sub("", file.read_text().split("#[cfg(test)]\nmod tests")[0])


def modules_of(source: Path) -> dict[Module, Path]:
    def module(file: Path) -> Module:
        parts = file.relative_to(source).with_suffix("").parts
        return parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts

    return {module(file): file for file in sorted(source.rglob("*.rs"))}


def paths_in(code: str) -> Iterator[list[str]]:
    """Every path that the code names, with the braces of imports multiplied out."""
    group = re.compile(r"([\w:]+)::\{([^{}]*)\}")
    while group.search(code):
        code = group.sub(
            lambda found: ", ".join(f"{found[1]}::{item.strip()}" for item in found[2].split(",")), code
        )
    return (path.split("::") for path in re.findall(r"(?<![\w:])\w+(?:::(?:\w+|\*))+", code))


def imported_module(path: list[str], importer: Module, modules: dict[Module, Path]) -> Module | None:
    target = importer
    if path[0] == "crate":
        target, path = (), path[1:]
    elif path[0] != "super" and (*importer, path[0]) not in modules:
        return None
    for name in path:
        if name == "super":
            target = target[:-1]
        elif (*target, name) in modules:
            target = (*target, name)
        else:
            break
    return target


def circles(source: Path) -> Iterator[str]:
    modules = modules_of(source)
    imports: dict[Module, set[Module]] = {}
    for module, file in modules.items():
        targets = (imported_module(path, module, modules) for path in paths_in(code_of(file)))
        imports[module] = {target for target in targets if target is not None and target != module}
    while True:
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            circle: list[Module] = error.args[1][::-1]
            files = " -> ".join(str(modules[module].relative_to(source)) for module in circle)
            yield f"{source.relative_to(ROOT)}: these files import each other: {files}"
            for importer, imported in itertools.pairwise(circle):
                imports[importer].discard(imported)
        else:
            return


def repeated_type_names(sources: list[Path]) -> Iterator[str]:
    places = defaultdict(list)
    # A file that stands in for another in a build without Temporal has that one's types.
    for file in (
        file for source in sources for file in source.rglob("*.rs") if file.stem != "without_temporal"
    ):
        for name in re.findall(r"^(?:pub\S* )?(?:struct|enum|trait|type) (\w+)", code_of(file), re.MULTILINE):
            if file.name != "cli.rs" or name not in COMMAND_LINE_TYPES:
                places[name].append(str(file.relative_to(ROOT)))
    return (f"`{name}` is defined in {', '.join(files)}" for name, files in places.items() if len(files) > 1)


def oversized_core() -> Iterator[str]:
    lines = sum(len(file.read_text().splitlines()) for file in (ROOT / "shared/core").rglob("*.rs"))
    if lines > LARGEST_CORE:
        yield f"shared/core has {lines} lines, and may have {LARGEST_CORE}"


def main() -> None:
    sources = sorted([*ROOT.glob("shared/*/src"), *ROOT.glob("bins/*")])
    faults = [circle for source in sources for circle in circles(source)]
    faults += [*repeated_type_names(sources), *oversized_core()]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
