#!/usr/bin/env python3
"""Replays the search on the recorded spaces, or times configs/tune-gemm.ini on a GPU."""

from __future__ import annotations

import argparse
import json
import statistics
import sys
from pathlib import Path

from running import SOURCE, CannotRun, execute, table
from search_space import NAMES, Space

MUST = {100: 0.95, 200: 0.98}  # of the best speed, by tries
APIS = ("cuda", "vulkan", "opencl")
GEMM_SECONDS = 120


def replay(build: Path, seeds: int) -> bool:
    lines, met = [], True
    for space in map(Space, NAMES):
        device, _, record = space.record.read_text().partition("\n")
        for tries, must in MUST.items():
            command = [build / "bench/replay-search", space.config, seeds, tries]
            shares = [line.split() for line in execute(command, record).output.splitlines()]
            ours, chance = (statistics.mean(map(float, column)) for column in zip(*shares))
            passed = ours >= must and ours > chance
            met &= passed
            figures = [str(len(space.times())), str(tries), f"{ours:.3f}", f"{chance:.3f}"]
            lines.append([space.name, device, *figures, "met" if passed else "missed"])
    table(
        "Share of the best speed that is found",
        f"Target: the mean of {seeds} seeds beats random search, and reaches "
        + " and ".join(f"{must} in {tries} tries" for tries, must in MUST.items())
        + ".",
        ["space", "recorded on", "candidates", "tries", "gpurun", "random", "target"],
        lines,
    )
    return met


def tune_gemm(build: Path) -> bool:
    config = SOURCE / "configs/tune-gemm.ini"
    where = f"--backend={','.join(APIS)}", "--device=gpu"
    done = execute([build / "gpurun", *where, "--format=json", config], allowed=(0, 1))
    winners = {
        row["device"].partition(":")[0]: row
        for row in json.loads(done.output)["results"]
        if any(note["code"] == "best" for note in row.get("notes", []))
    }
    table(
        config.name,
        f"Target: a winner on each API in {GEMM_SECONDS} s. It took {done.seconds:.0f} s.",
        ["API", "GFLOP/s", "checked by"],
        [
            [api, f"{row['metrics']['compute']['value']:.0f}", row["check"]]
            for api, row in winners.items()
        ],
    )
    return set(winners) == set(APIS) and done.seconds < GEMM_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="The exit status is 1 unless every target is met."
    )
    add = parser.add_argument
    add("target", choices=("replay", "gemm"))
    add("--seeds", type=int, default=50)
    add("--build", type=Path, default=SOURCE / "build", help="the build's folder")
    options = parser.parse_args()
    try:
        if options.target == "replay":
            return 0 if replay(options.build, options.seeds) else 1
        return 0 if tune_gemm(options.build) else 1
    except (CannotRun, OSError, json.JSONDecodeError) as error:
        print(f"not measured: {error}")
        return 1


if __name__ == "__main__":
    sys.exit(main())
