#!/usr/bin/env python3
"""Prints cold matvec's rate for each type of weights, as a share of the same run's bandwidth."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from running import SOURCE, CannotRun, Json, execute, table

APIS = ("cuda", "vulkan", "opencl")
TYPES = ("f16", "bf16", "q8_0", "q4_0", "q5_0", "q4_k", "q5_k", "q6_k")
TARGET_SIZE = "14336x4096"
MUST = {name: 0.80 if name in ("f16", "q8_0") else 0.65 for name in TYPES}
# The layers of models from 0.5B to 7B. They have no target, and decide a token's time.
LAYER_SIZES = ("896x896", "4864x896", "896x4864", "2048x2048", "4096x4096", "4096x11008")


def measure(options: argparse.Namespace, backend: str, sizes: list[str]) -> list[Json]:
    """A wrong or failed row is no error here: the table shows it."""
    samples = f"samples = {options.samples}" if options.samples else ""
    config = (
        f"[global]\nbaseline = none\n{samples}\n[stream]\nsize = 128Mi\n"
        f"[matvec]\nvariant = tuned\ncache = cold\nsize = {', '.join(sizes)}\n"
        f"type = {', '.join(TYPES)}\n"
    )
    device = [] if backend == "cpu" else ["--device=gpu"]
    command = [options.gpurun, f"--backend={backend}", *device, "--format=json", "-"]
    rows: list[Json] = json.loads(execute(command, config, allowed=(0, 1)).output)["results"]
    if len({row["device"] for row in rows}) > 1:
        rows = [row for row in rows if row["device"] == rows[0]["device"]]
    return rows


def gigabytes_a_second(row: Json) -> float:
    """On the device's clock; 0 where there is no time to trust."""
    submit_bound = any(note["code"] == "submit_bound" for note in row["notes"])
    if row["status"] != "ok" or submit_bound or not row["device_us"]:
        return 0.0
    return float(row["work"]["bytes"] / row["device_us"]["median"] / 1e3)


def report(backend: str, rows: list[Json], sizes: list[str]) -> bool:
    """True if every type meets its target."""
    streams = [gigabytes_a_second(row) for row in rows if row["suite"] == "stream"]
    bandwidth = max(streams, default=0.0)
    if not bandwidth:
        raise CannotRun("no stream row has a time")
    found = {
        (row["params"]["type"], row["params"]["size"]): row
        for row in rows
        if row["suite"] == "matvec"
    }

    def cell(row: Json) -> str:
        rate = gigabytes_a_second(row)
        if not rate:
            return str(row["status"]) if row["status"] != "ok" else "no time"
        return (
            f"{rate / bandwidth:.0%}, {row['device_us']['median']:.1f} µs, {row['chosen']['tile']}"
        )

    met = {
        name: gigabytes_a_second(found[name, TARGET_SIZE]) >= MUST[name] * bandwidth
        for name in TYPES
    }
    table(
        f"Cold matvec on {backend}",
        f"Share of the best `stream` row's {bandwidth:.0f} GB/s, time and tile.",
        ["type", *sizes, f"must at {TARGET_SIZE}", "verdict"],
        [
            [
                name,
                *(cell(found[name, size]) for size in sizes),
                f"{MUST[name]:.0%}",
                "met" if met[name] else "missed",
            ]
            for name in TYPES
        ],
    )
    return all(met.values())


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="The exit status is 1 unless every target is met."
    )
    add = parser.add_argument
    add("--on", nargs="+", choices=[*APIS, "cpu"], default=APIS, help="these backends")
    add("--layers", action="store_true", help="also the layers of small models")
    add("--samples", type=int, help="of each row; under six is quicker, with fewer workers")
    add("--gpurun", type=Path, default=SOURCE / "build/gpurun", help="the program")
    options = parser.parse_args()
    sizes = [*(LAYER_SIZES if options.layers else ()), TARGET_SIZE]
    met = True
    for backend in options.on:
        try:
            met &= report(backend, measure(options, backend, sizes), sizes)
        except (CannotRun, json.JSONDecodeError) as error:
            print(f"\n{backend} was not measured: {error}")
            met = False
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
