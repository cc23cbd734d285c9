#!/usr/bin/env python3
"""Counts the regression gate's false alarms on real runs of one unchanged program.

Each run is gated against the one before it. A gate that fails only because it decided nothing is
counted apart, since it claims no slowdown. Options after `--` go to the runs, as in
`gate_alarms.py -- --backend=cuda`. Exit status: 0 at most 5% of the pairs raised an alarm, 1 more
did, 2 it could not run.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent
CONFIG = """
[global]
time = 20ms
baseline = none

[dispatch]
batch = 1, 100

[transfer]
size = 4Ki, 4Mi
direction = upload, download

[matvec]
size = 64..2048*2
variant = naive, tuned
"""


def call(command: list[str], text: str = "", statuses: tuple[int, ...] = (0,)) -> str:
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in statuses:
        print(f"{' '.join(command)} ended with {done.returncode}:\n{done.stderr}", file=sys.stderr)
        sys.exit(2)
    return done.stdout


def measure(args: argparse.Namespace, path: Path) -> None:
    options = [f"--repeat={args.repeat}", f"--output={path}", *args.options]
    call([args.gpurun, *options, args.config], CONFIG)


def gate(args: argparse.Namespace, old: Path, new: Path) -> dict[str, Any]:
    options = ["--format=json", f"--threshold={args.threshold}", f"--baseline={old}", str(new)]
    verdict: dict[str, Any] = json.loads(call([args.gpurun, "compare", *options], statuses=(0, 1)))
    return verdict


def count_alarms(args: argparse.Namespace, folder: Path) -> int:
    paths = [folder / f"run{index}.json" for index in range(args.pairs + 1)]
    measure(args, paths[0])
    for device in json.loads(paths[0].read_text(encoding="utf-8"))["devices"]:
        print(f"{device['id']}: {device['name']}, driver {device['driver']}")
    alarms = undecided = 0
    verdicts: Counter[str] = Counter()
    for pair in range(args.pairs):
        measure(args, paths[pair + 1])
        result = gate(args, paths[pair], paths[pair + 1])
        alarm = any("nothing was decided" not in failure for failure in result["failures"])
        alarms += alarm
        undecided += not alarm and not result["passed"]
        verdicts.update(case["verdict"] for case in result["cases"])
        print(f"pair {pair + 1}: {'; '.join(result['failures']) or 'passed'}", flush=True)
    print(", ".join(f"{count} {name}" for name, count in verdicts.most_common()))
    print(f"False alarms: {alarms} of {args.pairs} pairs, with --repeat={args.repeat}")
    print(f"Decided nothing, and so failed too: {undecided}")
    return alarms


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpurun", default=str(SOURCE / "build" / "gpurun"))
    parser.add_argument("--config", default="-", help="default: dispatch, transfer and matvec")
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--threshold", default="5%")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the results there")
    parser.add_argument("options", nargs="*")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        return int(count_alarms(args, folder) > 0.05 * args.pairs)


if __name__ == "__main__":
    sys.exit(main())
