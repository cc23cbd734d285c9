#!/usr/bin/env python3
"""Times `gpurun compare` on a cluster's worth of results, and on a tenth of that.

The files are copies of one real results file, stretched to 300 rows, with seeded noise and one slow
node. Exit status: 0 if each command took under 30 s and 1 GiB and only that node was named.
"""

from __future__ import annotations

import argparse
import copy
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent
ROWS = 300
SLOW_NODE = 7
CLOCKS = ("host_us", "submit_us", "device_us")
COMMANDS: tuple[list[str], ...] = (["--outliers"], [], ["--format=csv"], ["--format=json"])
Json = dict[str, Any]


def stretched(path: Path) -> Json:
    record: Json = json.loads(path.read_text(encoding="utf-8"))
    device = record["devices"][0]
    rows = [r for r in record["results"] if r["status"] == "ok" and r["device"] == device["id"]]
    record["devices"], record["results"] = [device], []
    for index in range(ROWS):
        row = copy.deepcopy(rows[index % len(rows)])
        row["params"]["copy"] = index
        row["case"] += f" copy={index}"
        row["baseline"] = None
        record["results"].append(row)
    return record


def scaled(summary: Json, factor: float) -> Json:
    times = ("median", "mean", "min", "p95", "ci_low", "ci_high")
    return {
        **{key: round(summary[key] * factor, 6) for key in times},
        "samples": summary["samples"],
        "runs": [round(run * factor, 6) for run in summary["runs"]],
    }


def write_node(record: Json, node: int, folder: Path) -> None:
    noise = random.Random(node)
    rows = []
    for row in record["results"]:
        factor = noise.lognormvariate(0, 0.02) * (1.2 if node == SLOW_NODE else 1)
        rows.append({**row, **{key: scaled(row[key], factor) for key in CLOCKS if row[key]}})
    own = {**record, "host": {**record["host"], "name": f"node{node}"}, "results": rows}
    (folder / f"node{node}.json").write_text(json.dumps(own), encoding="utf-8")


def timed(command: list[str]) -> tuple[float, float, float]:
    """Seconds on the wall and on the processor, and peak MiB."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command[:3])} failed")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def report(gpurun: str, folder: Path, files: int) -> bool:
    megabytes = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    met = True
    for options in COMMANDS:
        wall, processor, peak = timed([gpurun, "compare", *options, str(folder)])
        name = " ".join(["compare", *options])
        print(
            f"| `{name}` | {files} | {megabytes:.0f} | {wall:.2f} | {processor:.2f} | {peak:.0f} |"
        )
        met = met and wall < 30 and peak < 1024
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpurun", default=str(SOURCE / "build" / "gpurun"))
    parser.add_argument("--results", type=Path, default=SOURCE / "tests/report/format_1.json")
    parser.add_argument("--files", type=int, default=1000)
    args = parser.parse_args()
    record = stretched(args.results)
    print("| command | files | MB | seconds | CPU seconds | peak MiB |\n|:--|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        met, written = True, 0
        for files in (args.files // 10, args.files):
            for node in range(written, files):
                write_node(record, node, Path(scratch))
            written = files
            met = report(args.gpurun, Path(scratch), files) and met
        command = [args.gpurun, "compare", "--outliers", "--format=json", scratch]
        named = {
            found["host"] for found in json.loads(subprocess.check_output(command))["outliers"]
        }
    print(f"\nPlanted: node{SLOW_NODE}. Named: {', '.join(sorted(named)) or 'none'}.")
    return int(not met or named != {f"node{SLOW_NODE}"})


if __name__ == "__main__":
    sys.exit(main())
