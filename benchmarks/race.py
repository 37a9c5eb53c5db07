"""What early stopping saves, through the real binary: race.py RESULTS.csv DRAWS MDE [MODELS].

RESULTS.csv has case, cluster, model and pass. Each draw races random models on a runtime that looks their outcomes up.
"""

import csv
import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import BINARIES

LOOK_UP = '[ -e "$0/$DDC_MODEL/$DDC_CASE_ID" ] && echo right || echo wrong'
CASE = '[case]\nprompt = "Solve it."\n[expect]\noutput_contains = ["right"]\n'


def lay_out(results: Path, base: Path) -> dict[str, float]:
    """Writes the suite and the answers, and returns each model's score."""
    numbers: dict[str, int] = defaultdict(lambda: len(numbers))
    scores = defaultdict(list)
    with results.open(newline="") as file:
        for row in csv.DictReader(file):
            case, cluster, model = (f"{key}{numbers[key + row[key]]}" for key in ("case", "cluster", "model"))
            (base / "evals" / cluster).mkdir(parents=True, exist_ok=True)
            (base / "evals" / cluster / f"{case}.toml").write_text(CASE)
            (base / model).mkdir(exist_ok=True)
            if row["pass"] == "1":
                (base / model / case).touch()
            scores[model].append(int(row["pass"]))
    command = json.dumps(["/bin/sh", "-c", LOOK_UP, str(base)])
    (base / "config.toml").write_text(f'runtimes.data = {{kind = "command", command = {command}}}')
    return {model: statistics.mean(passes) for model, passes in scores.items()}


def main() -> None:
    results, draws, mde = Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    shares, resolved, wrong, told_apart = [], 0, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        scores = lay_out(results, Path(folder))
        for seed in range(draws):
            models = random.Random(seed).sample(sorted(scores), int(sys.argv[4]) if sys.argv[4:] else 6)
            flags = f"--matrix --json --no-sandbox --home home --config config.toml --mde {mde} --seed {seed} --models"
            command = [
                str(BINARIES / "ddc-eval"),
                *flags.split(),
                ",".join(f"data:{model}" for model in models),
            ]
            run = subprocess.run(command, cwd=folder, env={"PATH": folder}, capture_output=True, check=True)
            report = json.loads(run.stdout)
            winner = report["winners"][0]
            shares.append(report["runs"] / report["exhaustive_runs"])
            resolved += winner["resolved"]
            wrong += (
                winner["resolved"] and scores[winner["model"]] < max(map(scores.__getitem__, models)) - mde
            )
            told_apart += bool(winner["ahead_of"])
    print(
        f"{results.name}, MDE {mde}: {statistics.mean(shares):.1%} of the runs. Of {draws} draws, {resolved} resolved,"
    )
    print(f"{wrong} had a wrong winner, and {told_apart} claimed that one model is ahead of another.")


if __name__ == "__main__":
    main()
