"""ddc-eval beside its peers, on an instant runtime, four at a time: suite.py [FOLDER].

With a folder, promptfoo and inspect-ai are installed in it and measured too.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BINARY = str(Path(__file__).parents[1] / "target/release/ddc-eval")
AGENT = ["sh", "-c", "echo right"]
QUIET = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
}
INSPECT_TASK = f"""
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.util import subprocess

@solver
def agent():
    async def solve(state, generate):
        state.output.completion = (await subprocess({AGENT})).stdout
        return state
    return solve

@task
def suite():
    return Task([Sample(f"Case {{n}}", target="right") for n in range(200)], solver=agent(), scorer=includes())
"""


def measure(name: str, command: list[str], folder: Path, times: int = 5) -> None:
    node = Path(shutil.which("node") or "/usr/bin/node").parent
    environment = {"PATH": f"/usr/bin:/bin:{node}", "HOME": str(folder), **QUIET}
    seconds, peaks = [], []
    for _ in range(times):
        started = time.perf_counter()
        timed = ["/usr/bin/time", "-f%M", "-o", "peak", *command]
        subprocess.run(timed, cwd=folder, env=environment, capture_output=True, check=True)
        seconds.append(time.perf_counter() - started)
        peaks.append(int((folder / "peak").read_text()))
    print(f"| {name} | {statistics.median(seconds):.3f} s | {max(peaks) / 1024:.0f} MB |", flush=True)


def ddc(folder: Path, count: int) -> list[str]:
    for number in range(count):
        case = folder / f"{count}/{number % 10}/c{number}.toml"
        case.parent.mkdir(parents=True, exist_ok=True)
        case.write_text(f'[case]\nprompt = "Case {number}"\n[expect]\noutput_contains = ["right"]\n')
    (folder / ".ddc").mkdir(exist_ok=True)
    settings = f'runtime.provider = "bot"\nruntimes.bot = {{kind = "command", command = {json.dumps(AGENT)}}}'
    (folder / ".ddc/config.toml").write_text(settings)
    return [BINARY, str(count)]


def peers(tools: Path, folder: Path) -> None:
    if not (tools / "python").exists():
        subprocess.run(["npm", "install", "--prefix", tools, "--loglevel", "error", "promptfoo"], check=True)
        subprocess.run([sys.executable, "-m", "venv", tools / "python"], check=True)
        subprocess.run([tools / "python/bin/pip", "install", "--quiet", "inspect-ai"], check=True)
    tests = [{"vars": {"n": n}, "assert": [{"type": "contains", "value": "right"}]} for n in range(200)]
    config = {"prompts": ["Case {{n}}"], "providers": ["exec:sh -c 'echo right'"], "tests": tests}
    (folder / "promptfoo.json").write_text(json.dumps(config))
    flags = "eval -c promptfoo.json -j 4 --no-cache --no-table --no-progress-bar"
    measure("promptfoo, 200 cases", [str(tools / "node_modules/.bin/promptfoo"), *flags.split()], folder, 3)
    (folder / "task.py").write_text(INSPECT_TASK)
    flags = "eval task.py --model none --max-samples 4 --display none"
    measure("inspect-ai, 200 cases", [str(tools / "python/bin/inspect"), *flags.split()], folder, 3)


def main() -> None:
    # Outside the temporary folder, as a user's home is.
    with tempfile.TemporaryDirectory(dir=Path.home()) as name:
        folder = Path(name)
        measure("ddc-eval, 200 cases", ddc(folder, 200), folder)
        measure("The same with `--no-sandbox`", [*ddc(folder, 200), "--no-sandbox"], folder)
        measure("ddc-eval, 10,000 cases", ddc(folder, 10_000), folder, 1)
        subprocess.run(
            [*ddc(folder, 1_000), "--record", "--home", ".ddc"], cwd=folder, capture_output=True, check=True
        )
        measure("ddc-eval, 1,000 cases replayed", [BINARY, "1000", "--replay"], folder)
        if sys.argv[1:]:
            peers(Path(sys.argv[1]).resolve(), folder)


if __name__ == "__main__":
    main()
