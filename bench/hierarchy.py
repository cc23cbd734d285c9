#!/usr/bin/env python3
"""Prints the levels that each API sees and two runs' energy, against their targets."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from running import SOURCE, CannotRun, Json, execute, table

APIS = ("cuda", "vulkan", "opencl")
AGREEMENT = 0.05
MOST_SECONDS = 20.0
SIZE_FACTOR = 2.0
ENERGY_AGREEMENT = 0.03
ENERGY_CASES = """
[global]
energy = on
baseline = none
[stream]
op = triad
size = 128Mi
[gemm]
size = 4096
variant = tuned
[decode]
model = llama-3.2-1b
type = q4_0
context = 0
mode = replay
"""


def measure(program: Path, backend: str, config: str) -> tuple[Json, float]:
    """The results, and the seconds that they took."""
    device = [] if backend == "cpu" else ["--device=gpu"]
    done = execute([program, f"--backend={backend}", *device, "--format=json", "-"], config)
    results: Json = json.loads(done.output)
    return results, done.seconds


def verdict(met: bool) -> str:
    return "met" if met else "missed"


def parts_of(device: Json) -> dict[str, Json]:
    parts = {
        f"L{place}" if level["bytes"] else "memory": level
        for place, level in enumerate(device.get("levels", []), 1)
    }
    return parts | ({"shared": device["shared_memory"]} if "shared_memory" in device else {})


def check_apis(program: Path, backends: list[str]) -> bool:
    runs = {backend: measure(program, backend, "[hierarchy]") for backend in backends}
    seen = [parts_of(results["devices"][0]) for results, _ in runs.values()]
    met = all("memory" in parts for parts in seen)
    rows = []
    for name in dict.fromkeys(name for parts in seen for name in parts):
        sizes = [parts.get(name, {}).get("bytes") for parts in seen]
        if any(sizes):
            rows.append([name, "KiB", *(f"{(size or 0) / 1024:.0f}" for size in sizes), "", ""])
        for key, unit in (("latency_ns", "ns"), ("bandwidth_gbs", "GB/s")):
            values = [parts.get(name, {}).get(key) or 0.0 for parts in seen]
            gap = max(values) / min(values) - 1 if min(values) else float("inf")
            met &= gap <= AGREEMENT
            figures = [f"{value:.1f}" for value in values]
            rows.append([name, unit, *figures, f"{gap:.1%}", verdict(gap <= AGREEMENT)])
    each = [seconds / len(results["devices"]) for results, seconds in runs.values()]
    in_time = max(each) <= MOST_SECONDS
    rows.append(["defaults", "s", *(f"{seconds:.1f}" for seconds in each), "", verdict(in_time)])
    table(
        "Levels",
        f"The APIs must agree within {AGREEMENT:.0%}, and each take at most {MOST_SECONDS:.0f} s.",
        ["level", "unit", *backends, "gap", "verdict"],
        rows,
    )
    return met and in_time


def check_cpu(program: Path) -> bool:
    device = measure(program, "cpu", "[hierarchy]\nspace = global")[0]["devices"][0]
    rows = []
    for name in ("L1", "L2"):
        reported = int(device["properties"].get(f"{name.lower()}_cache_bytes", 0))
        if not reported:
            raise CannotRun(f"the system does not tell the size of {name}")
        found = parts_of(device).get(name, {}).get("bytes", 0)
        met = 1 / SIZE_FACTOR <= found / reported <= SIZE_FACTOR
        rows.append([name, f"{found / 1024:.0f}", f"{reported / 1024:.0f}", verdict(met)])
    table(
        "The CPU's caches",
        f"KiB, within a factor of {SIZE_FACTOR:.0f} of the system's.",
        ["level", "found", "reported", "verdict"],
        rows,
    )
    return all(row[-1] == "met" for row in rows)


def check_energy(program: Path, backend: str) -> bool:
    first, second = (measure(program, backend, ENERGY_CASES)[0]["results"] for _ in range(2))
    rows = []
    for pair in zip(first, second):
        if not all("energy" in row["metrics"] for row in pair):
            notes = [n["text"] for row in pair for n in row["notes"] if n["code"] == "no_energy"]
            rows.append([pair[0]["suite"], f"missed: {notes[0] if notes else pair[0]['reason']}"])
            continue
        joules, watts, idle = (
            [row["metrics"][name]["value"] for row in pair]
            for name in ("energy", "power", "idle_power")
        )
        gap = max(joules) / min(joules) - 1
        figures = (", ".join(f"{value:.4g}" for value in both) for both in (joules, watts, idle))
        rows.append([pair[0]["suite"], *figures, f"{gap:.1%}", verdict(gap <= ENERGY_AGREEMENT)])
    table(
        f"Energy on {backend}",
        f"Two runs must agree within {ENERGY_AGREEMENT:.0%}.",
        ["suite", "J", "W", "idle W", "gap", "verdict"],
        rows,
    )
    return all(row[-1] == "met" for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="The exit status is 1 unless every target is met."
    )
    checks = ("apis", "cpu", "energy")
    add = parser.add_argument
    add("--only", nargs="+", choices=checks, default=checks, help="these checks")
    add("--on", nargs="+", choices=APIS, default=APIS, help="these backends; energy on the first")
    add("--gpurun", type=Path, default=SOURCE / "build/gpurun", help="the program")
    options = parser.parse_args()
    met = True
    for check in options.only:
        try:
            if check == "apis":
                met &= check_apis(options.gpurun, list(options.on))
            elif check == "cpu":
                met &= check_cpu(options.gpurun)
            else:
                met &= check_energy(options.gpurun, options.on[0])
        except (CannotRun, json.JSONDecodeError) as error:
            print(f"\n{check} was not measured: {error}")
            met = False
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
