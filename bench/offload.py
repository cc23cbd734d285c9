#!/usr/bin/env python3
"""Holds the offload search to its targets, and prints a Markdown table.

For each API it times configs/offload.ini, then has a separate run decide each crossing's shapes at
half the band's lower end and twice its upper end. Exit status: 0 every target was met, 1 one was
missed, 2 it could not run.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent
MOST_SECONDS = 30
MOST_ERROR = 0.15
OTHER_SIDE = {"cpu": "device", "device": "cpu"}

Json = dict[str, Any]


def run(program: Path, backend: str, config: str) -> Json:
    command = [str(program), f"--backend={backend}", "--format=json", "-"]
    done = subprocess.run(command, input=config, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        print(f"{' '.join(command)} ended with {done.returncode}", file=sys.stderr)
        sys.exit(2)
    results: Json = json.loads(done.stdout)
    return results


def expectations(found: Json) -> list[tuple[Json, str, str]]:
    """The params, full size and winner of each shape that must agree."""
    expected = []
    for crossover in found["crossovers"]:
        params = crossover["params"]
        for band in crossover["crossings"]:
            below = (band["low"] // 2, OTHER_SIDE[band["to"]])
            for size, winner in (below, (band["high"] * 2, band["to"])):
                if size > 0:
                    expected.append((params, params["size"].replace("?", str(size)), winner))
    return expected


def disagreements(program: Path, backend: str, expected: list[tuple[Json, str, str]]) -> list[str]:
    # The whole default budget: on a shared machine one core can be slow for tens of milliseconds.
    config = "[global]\nnoise = 0.1%\n"
    for index, (params, size, _) in enumerate(expected):
        config += f"[offload {index}]\nmodel = off\nsize = {size}\n"
        config += "".join(f"{key} = {params[key]}\n" for key in ("op", "data", "memory", "cache"))
    rows = run(program, backend, config)["results"] if expected else []
    winners = {row["section"]: row["chosen"]["winner"] for row in rows if "winner" in row["chosen"]}
    return [
        f"{params['op']} {params['data']} {size}: {winners.get(f'offload {index}')}, not {winner}"
        for index, (params, size, winner) in enumerate(expected)
        if winners.get(f"offload {index}") != winner
    ]


def judge(args: argparse.Namespace, backend: str) -> bool:
    start = time.monotonic()
    found = run(args.gpurun, backend, (SOURCE / "configs/offload.ini").read_text())
    seconds = time.monotonic() - start
    if args.save:
        (args.save / f"offload-{backend}.json").write_text(json.dumps(found))
    device = found["devices"][0]
    (model,) = (each for each in found["models"] if each["device"] == device["id"])
    expected = expectations(found)
    wrong = disagreements(args.gpurun, backend, expected)
    met = seconds < MOST_SECONDS and model["median_error"] < MOST_ERROR and not wrong
    cells = [
        backend,
        device["name"],
        f"{seconds:.0f} s",
        "; ".join([f"{len(expected) - len(wrong)} of {len(expected)}", *wrong]),
        f"{model['median_error']:.1%}",
        f"{model['median_error_uncorrected']:.1%}",
        "met" if met else "**missed**",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpurun", type=Path, default=SOURCE / "build/gpurun")
    parser.add_argument("--backend", nargs="+", default=["cuda", "vulkan", "opencl"])
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep the searches' results")
    args = parser.parse_args()
    print(
        f"| API | device | whole config (under {MOST_SECONDS} s) | winners that agree "
        f"| median error (under {MOST_ERROR:.0%}) | uncorrected | targets |"
    )
    print("|---" * 7 + "|")
    verdicts = [judge(args, backend) for backend in args.backend]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
