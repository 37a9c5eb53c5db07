"""ddc-audit on a record of a thousand events, and of a million: record.py."""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BINARIES = Path(__file__).parents[1] / "target/release"
SETTINGS = 'runtime.provider = "bot"\nruntimes.bot = {kind = "command", command = ["touch", "made"]}'


def shell(script: str, folder: Path) -> str:
    environment = {"PATH": f"{BINARIES}:/usr/bin:/bin", "HOME": str(folder)}
    run = subprocess.run(
        script, shell=True, cwd=folder / "work", env=environment, capture_output=True, text=True, check=True
    )
    return run.stdout


def measure(command: str, folder: Path, times: int) -> str:
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        shell(f"/usr/bin/time -f%M -o ../peak {command}", folder)
        seconds.append(time.perf_counter() - started)
    return f"{statistics.median(seconds):.3f} s, {int((folder / 'peak').read_text()) / 1024:.0f} MB"


def column(events: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "work").mkdir()
        (folder / ".ddc").mkdir()
        (folder / ".ddc/config.toml").write_text(SETTINGS)
        goal = json.loads(shell("ddc-goal run Make --judge checks --check 'test -f made' --json", folder))[
            "id"
        ]
        lines = "".join(f'{{"step": "build {number}", "ok": true}}\n' for number in range(events))
        return {
            "`append`, all at once": measure_append(folder, lines),
            "`export`": measure("ddc-audit export >../bundle", folder, 1),
            "`verify` of the bundle": measure("ddc-audit verify ../bundle", folder, 5),
            "`openssl dgst -sha256` of it": measure("openssl dgst -sha256 ../bundle", folder, 5),
            "`verify` of the store": measure("ddc-audit verify", folder, 1),
            "`log --goal`": measure(f"ddc-audit log --goal {goal}", folder, 21),
            "`ddc-goal list`": measure("ddc-goal list", folder, 21),
            "`metrics`": measure("ddc-audit metrics", folder, 3),
        }


def measure_append(folder: Path, lines: str) -> str:
    (folder / "lines").write_text(lines)
    return measure("ddc-audit append <../lines", folder, 1)


if __name__ == "__main__":
    small, large = column(1_000), column(1_000_000)
    for job in small:
        print(f"| {job} | {small[job]} | {large[job]} |")
