#!/usr/bin/env python3
"""Times gpurun and Kernel Tuner until each has found a candidate with 0.97 of the best speed.

The record of the space says which those are, so make it on the same card with search_record.py.
Each is timed from its start, with an empty compiler cache, and is stopped there: so gpurun's final
does not count. It needs the packages kernel-tuner and pyopencl."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from running import SOURCE, CannotRun, execute, table
from search_space import NAMES, Point, Space, as_python

GOOD = 0.97  # of the best speed
MUST = 0.5  # of Kernel Tuner's time
TIMED_OUT = 124


def speeds(space: Space) -> dict[str, float]:
    times = space.times()
    best = min(times.values())
    return {point: best / each for point, each in times.items()}


def run_kernel_tuner(space: Space, options: argparse.Namespace) -> None:
    """Prints each candidate's share of the best speed, and ends at a good one."""
    for unneeded in ("torch", "cupy", "cuda"):  # it would take seconds to import them
        sys.modules[unneeded] = None  # type: ignore[assignment]
    numpy, opencl, tuner = map(importlib.import_module, ("numpy", "pyopencl", "kernel_tuner"))
    importlib.import_module("random").seed(options.rival_seed)
    numpy.random.seed(options.rival_seed)
    shares = speeds(space)
    platform, device = next(
        (p, d)
        for p, listed in enumerate(opencl.get_platforms())
        for d, each in enumerate(listed.get_devices())
        if each.type & getattr(opencl.device_type, options.on.upper())
    )

    class Watcher(tuner.observers.BenchmarkObserver):  # type: ignore[name-defined, misc]
        def register_device(self, backend: Any) -> None:
            """It has no way to size a __local argument, which is our kernels' last."""
            launch, length = backend.run_kernel, space.arguments[-1][1]
            backend.run_kernel = lambda kernel, arguments, *grid: launch(
                kernel, [*arguments, opencl.LocalMemory(4 * space.value(length, self.point))], *grid
            )

        def register_configuration(self, point: Point) -> None:
            self.point = dict(point)

        def get_results(self) -> dict[str, float]:
            print(shares[space.name_of(self.point)], flush=True)
            if shares[space.name_of(self.point)] >= GOOD:
                os._exit(0)
            return {}

    arguments = [
        numpy.int32(value) if role == "i32" else numpy.random.uniform(-1, 1, value).astype("f")
        for role, expression in space.arguments[:-1]
        for value in [space.value(expression, {})]
    ]
    tuner.tune_kernel(
        space.name,
        space.source,
        lambda point: space.value(space.keys["threads"], dict(point)),
        arguments,
        space.axes,
        lang="OpenCL",
        platform=platform,
        device=device,
        block_size_names=list(space.axes)[:2],
        restrictions=as_python(space.keys["where"]).replace("size", str(space.size)).split(" and "),
        observers=[Watcher()],
        strategy=options.strategy,
        strategy_options={"max_fevals": len(shares)},
        quiet=True,
    )


def cold(command: Sequence[object], folder: str) -> list[str]:
    caches = [f"{name}={folder}" for name in ("CUDA_CACHE_PATH", "XDG_CACHE_HOME")]
    return ["env", *caches, *map(str, command)]


def time_gpurun(space: Space, seed: int, options: argparse.Namespace) -> tuple[float, int]:
    """The seconds until its results have a good candidate, and the tries."""
    device = "--device=gpu" if options.on == "gpu" else "--device=opencl:0"
    settings = f"global.seed={seed}", f"kernel.size={space.size}", f"kernel.budget={options.budget}"
    shares, tried = speeds(space), set()
    with tempfile.TemporaryDirectory() as folder:
        command = [options.gpurun, "--backend=opencl", device, f"--output={folder}/r.json"]
        command += [*(f"--set={each}" for each in settings), space.config]
        start = time.monotonic()
        with subprocess.Popen(cold(command, folder), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                time.sleep(0.05)
                for name in ("r.json", "r.json.journal"):
                    with contextlib.suppress(FileNotFoundError):
                        text = Path(folder, name).read_text(errors="replace")
                        tried |= set(re.findall(r'"point": ?"([\d.]+)"', text))
                if any(shares[point] >= GOOD for point in tried):
                    process.terminate()
                    return time.monotonic() - start, len(tried)
    if not tried:
        raise CannotRun("gpurun tried no candidate")
    return math.inf, len(tried)


def race(space: Space, seed: int, options: argparse.Namespace) -> tuple[float, list[str]]:
    ours, tries = time_gpurun(space, seed, options)
    limit = options.patience * ours if math.isfinite(ours) else 1
    command = [sys.executable, __file__, space.name, f"--rival-seed={seed}", f"--on={options.on}"]
    command += [f"--strategy={options.strategy}", f"--size={space.size}"]
    command = ["timeout", "--foreground", f"{limit:.1f}", *command]
    with tempfile.TemporaryDirectory() as folder:
        rival = execute(cold(command, folder), allowed=(0, TIMED_OUT))
    shares = [float(line) for line in rival.output.split()]
    best = max(shares, default=0)
    theirs = f"{rival.seconds:.1f}" if best >= GOOD else f"over {rival.seconds:.1f}, at {best:.2f}"
    ratio = ours / rival.seconds
    line = [str(seed), f"{ours:.1f}", str(tries), theirs, str(len(shares)), f"{ratio:.2f}"]
    print(space.name, *line, sep="; ", file=sys.stderr)
    return ratio, [space.name, *line]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="The exit status is 1 unless the target is met."
    )
    add = parser.add_argument
    add("names", nargs="*", default=NAMES, help="of spaces")
    add("--seeds", type=int, default=3)
    add("--budget", type=int, default=200, help="gpurun's")
    add("--strategy", default="genetic_algorithm", help="Kernel Tuner's")
    add("--patience", type=float, default=4, help="stop Kernel Tuner at this times gpurun's time")
    add("--on", choices=("cpu", "gpu"), default="gpu")
    add("--size", type=int, help="in place of the config's")
    add("--gpurun", type=Path, default=SOURCE / "build/gpurun", help="the program")
    add("--rival-seed", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    spaces = [Space(name, options.size) for name in options.names]
    if options.rival_seed:
        run_kernel_tuner(spaces[0], options)
        return 0
    try:
        races = [race(each, seed + 1, options) for each in spaces for seed in range(options.seeds)]
    except (CannotRun, OSError) as error:
        print(f"not measured: {error}")
        return 1
    ratio = statistics.median(ratio for ratio, _ in races)
    table(
        f"Seconds to {GOOD} of the best speed",
        f"Target: at most {MUST} of Kernel Tuner's time. The median is {ratio:.2f}.",
        ["space", "seed", "gpurun", "tries", "Kernel Tuner", "tries", "ratio"],
        [line for _, line in races],
    )
    return 0 if ratio <= MUST else 1


if __name__ == "__main__":
    sys.exit(main())
