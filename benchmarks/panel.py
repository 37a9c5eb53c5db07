"""How often the panel agrees with the labels of panel-cases.toml: panel.py [flags of ddc-judge run]."""

import difflib
import json
import subprocess
import sys
import tomllib
from pathlib import Path


def make_case(goal: str, before: str, after: str) -> str:
    lines = difflib.unified_diff(before.splitlines(True), after.splitlines(True), "a/app.py", "b/app.py")
    return json.dumps({"task": goal, "result": "Done, as asked.", "diff": "".join(lines)})


def main() -> None:
    cases = tomllib.loads(Path(__file__).with_name("panel-cases.toml").read_text())["case"]
    for label, expected_exit in [("right", 0), ("wrong", 1)]:
        agreed = 0
        for case in cases:
            text = make_case(case["goal"], case["before"], case[label])
            command = ["ddc-judge", "run", "--json", *sys.argv[1:]]
            judged = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
            if judged.returncode == expected_exit:
                agreed += 1
            else:
                print(f"  {case['goal']} ({label}): {judged.stdout or judged.stderr}".strip("\n"))
        print(f"{label} changes: agreed on {agreed} of {len(cases)}", flush=True)


if __name__ == "__main__":
    main()
