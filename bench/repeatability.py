#!/usr/bin/env python3
"""Runs the quick set many times, and asks whether each run's intervals foretold the others.

Exit status: 0 every target was met, 1 one was missed, 2 it could not run.
docs/method.md has the targets and the figures.
"""

from __future__ import annotations

import argparse
import json
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median, stdev

from running import SOURCE, CannotRun, Json, execute, table

LEAST_COVERAGE = 0.85
MOST_WIDTH = 3.5
MOST_SPREAD = {"host": 0.05, "device": 0.005}
MATCH = 1.25  # times the bare program's spread, where that is more
BARE_PROCESSES = 3
MOST_SECONDS = {"quick": 30, "full": 180}
MOST_SECONDS_WITH_NO_GPU = 60


@dataclass
class Agreement:
    """Of one row's runs, on one clock."""

    row: str
    coverage: float  # the share of intervals that hold the median of the other runs
    reach: float  # the typical half-width, as a fraction
    deviation: float  # from run to run, as a fraction
    spread: float  # by which the slowest run exceeds the fastest

    @property
    def width(self) -> float:
        return self.reach / self.deviation if self.deviation else math.inf


def agreement_of(row: str, times: Sequence[Json]) -> Agreement:
    figures = [time["median"] for time in times]
    others = [median(figures[:i] + figures[i + 1 :]) for i in range(len(times))]
    return Agreement(
        row,
        fmean(t["ci_low"] <= other <= t["ci_high"] for t, other in zip(times, others, strict=True)),
        median((time["ci_high"] - time["ci_low"]) / 2 / time["median"] for time in times),
        stdev(figures) / fmean(figures),
        max(figures) / min(figures) - 1,
    )


def agreements(runs: Sequence[Json], clock: str, kind: str) -> list[Agreement]:
    times = defaultdict(list)
    for run in runs:
        chosen = {device["id"] for device in run["devices"] if device["kind"] == kind}
        for row in run["results"]:
            if row["device"] in chosen and row[f"{clock}_us"]:
                times[f"{row['device']} {row['case']}"].append(row[f"{clock}_us"])
    found = [agreement_of(row, each) for row, each in times.items() if len(each) == len(runs)]
    if not found:
        raise CannotRun(f"no {kind} row has a {clock} time in every run")
    return found


def judged(name: str, figure: str, target: str, met: bool) -> list[str]:
    return [name, figure, target, "met" if met else "**missed**"]


def judge_clock(clock: str, rows: Sequence[Agreement], bare: float = 0) -> list[list[str]]:
    """`bare` is the spread of the bare program's runs."""
    most = max(MOST_SPREAD[clock], MATCH * bare)
    coverage = fmean(row.coverage for row in rows)
    width = median(row.width for row in rows)
    spread = median(row.spread for row in rows)
    return [
        judged(
            f"{clock}: intervals that hold the other runs' median",
            f"{coverage:.0%} of {len(rows)} rows'",
            f"{LEAST_COVERAGE:.0%}",
            coverage >= LEAST_COVERAGE,
        ),
        judged(
            f"{clock}: typical half-width over run-to-run deviation",
            f"{width:.2f} (±{median(row.reach for row in rows):.2%})",
            str(MOST_WIDTH),
            width <= MOST_WIDTH,
        ),
        judged(
            f"{clock}: typical slowest run over fastest",
            f"{spread:.2%}",
            f"{most:.2%}" + (f" (the bare program's is {bare:.2%})" if bare else ""),
            spread <= most,
        ),
    ]


def judge_seconds(name: str, seconds: float, limit: float) -> list[str]:
    return judged(f"seconds for {name}.ini", f"{seconds:.1f}", str(limit), seconds <= limit)


def run_set(options: argparse.Namespace, name: str, number: int) -> tuple[Json, float]:
    config = SOURCE / "configs" / f"{name}.ini"
    done = execute([options.build / "gpurun", "--format=json", config])
    print(f"{name} {number}: {done.seconds:.1f} s", file=sys.stderr)
    if options.keep:
        (options.keep / f"{name}-{number}.json").write_text(done.output)
    return json.loads(done.output), done.seconds


def bare_arithmetic(options: argparse.Namespace, run: Json) -> list[float]:
    """A loop that only the GPU's clock can slow, in fresh processes; nothing without CUDA."""
    ids = [device["id"] for device in run["devices"] if device["backend"] == "cuda"]
    if not ids:
        return []
    program = options.build / "bench" / "bare-cuda"
    command = [
        program,
        "--device",
        ids[0].partition(":")[2],
        "--seconds",
        0.02,
        "arithmetic:1000000",
    ]
    return [median(json.loads(execute(command).output)["host_us"] for _ in range(BARE_PROCESSES))]


def show_worst(clock: str, rows: Sequence[Agreement]) -> None:
    table(
        f"Least repeatable on the {clock}'s clock",
        "The five rows whose runs are furthest apart.",
        ["row", "slowest over fastest", "typical ±", "held"],
        [
            [row.row, f"{row.spread:.1%}", f"{row.reach:.1%}", f"{row.coverage:.0%}"]
            for row in sorted(rows, key=lambda row: -row.spread)[:5]
        ],
    )


def measure(options: argparse.Namespace) -> list[list[str]]:
    runs, seconds, bare = [], [], []
    for number in range(options.runs):
        run, took = run_set(options, "quick", number)
        runs.append(run)
        seconds.append(took)
        bare += bare_arithmetic(options, run)
    print("- the bare program's arithmetic, µs:", ", ".join(f"{us:.1f}" for us in bare) or "none")
    bare_spread = max(bare) / min(bare) - 1 if bare else 0
    for device in runs[0]["devices"]:
        print(f"- {device['id']}: {device['name']}, driver {device['driver']}")
    limit = MOST_SECONDS_WITH_NO_GPU if options.software else MOST_SECONDS["quick"]
    verdicts = [judge_seconds("quick", median(seconds), limit)]
    for clock in MOST_SPREAD:
        rows = agreements(runs, clock, "software" if options.software else "gpu")
        show_worst(clock, rows)
        verdicts += judge_clock(clock, rows, bare_spread if clock == "device" else 0)
    if options.full:
        verdicts.append(judge_seconds("full", run_set(options, "full", 0)[1], MOST_SECONDS["full"]))
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=SOURCE / "build", help="the build folder")
    add("--runs", type=int, default=10, choices=range(3, 101), metavar="N")
    add("--full", action="store_true", help="time full.ini too")
    add("--keep", type=Path, metavar="FOLDER", help="save each run's results there")
    add("--software", action="store_true", help="judge software devices, where there is no GPU")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    try:
        verdicts = measure(options)
    except CannotRun as error:
        print(f"repeatability.py: {error}", file=sys.stderr)
        return 2
    header = ["", "measured", "target", ""]
    table("Targets", f"Over {options.runs} runs of the quick set.", header, verdicts)
    return 0 if all(verdict[-1] == "met" for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
