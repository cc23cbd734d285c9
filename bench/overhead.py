#!/usr/bin/env python3
"""Holds gpurun against bare-API programs and PyTorch on one GPU, and prints Markdown tables.

Exit status: 0 every target that could be measured was met, 1 one was missed, 2 it could not run.
docs/overhead.md has the method.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path

from running import SOURCE, CannotRun, Finished, Json, execute, table

APIS = ("cuda", "vulkan", "opencl")
OPTIONAL_APIS = ("webgpu",)
MIB = 1 << 20
TRANSFER_ROUNDS = 7
RESAMPLES = 1000

TORCH_ADD = """
import statistics, sys, torch
count = int(sys.argv[1])
a, b = torch.rand(count, device="cuda"), torch.rand(count, device="cuda")
c = torch.empty_like(a)
times = []
for _ in range(25):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.add(a, b, out=c)  # keeps the queue ahead of the first event
    start.record()
    for _ in range(10):
        torch.add(a, b, out=c)
    end.record()
    end.synchronize()
    times.append(start.elapsed_time(end) / 10)
print(torch.cuda.get_device_name())
print(12 * count / statistics.median(times[5:]) / 1e6)
"""


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.program = options.build / "gpurun"
        self.verdicts: list[bool] = []
        self.devices = self.choose_devices()

    def choose_devices(self) -> dict[str, Json]:
        listing = json.loads(execute([self.program, "devices", "--format=json"]).output)["devices"]
        ranked = sorted(listing, key=lambda d: (d["kind"] != "gpu", bool(d.get("integrated"))))
        chosen = {}
        for api in self.options.backend:
            for device in ranked:
                if device["backend"] == api and (device["kind"] == "gpu" or self.options.software):
                    chosen[api] = device
                    break
        if not chosen:
            raise CannotRun("no GPU was found; --software runs on software devices")
        return chosen

    def gpurun(self, api: str, config: str, *more: object) -> tuple[list[Json], Finished]:
        device = f"--device={self.devices[api]['id']}"
        command = [self.program, f"--backend={api}", device, "--format=json", *more, "-"]
        done = execute(command, config, allowed=(0, 1))
        if not done.output:
            raise CannotRun(f"gpurun gave no results on {api}")
        return json.loads(done.output)["results"], done

    def rows(self, api: str, config: str) -> list[Json]:
        return self.gpurun(api, config)[0]

    def bare(self, api: str, cases: Sequence[str], seconds: float) -> tuple[Json, Finished]:
        """The median microseconds of each case that the API has."""
        index = self.devices[api]["id"].partition(":")[2]
        program = self.options.build / "bench" / f"bare-{api}"
        done = execute([program, "--device", index, "--seconds", seconds, *cases])
        lines = [json.loads(line) for line in done.output.splitlines()]
        for line in lines:
            if line["device"] != self.devices[api]["name"]:
                raise CannotRun(f"{program.name} opened another device: {line['device']}")
        return {line["case"]: line["host_us"] for line in lines if "host_us" in line}, done

    def verdict(self, met: bool) -> str:
        self.verdicts.append(met)
        return "met" if met else "**missed**"

    def not_ok(self, row: Json) -> str:
        return f"{self.verdict(False)}: {row['status']}, {row['reason']}"

    def reach(self, ours: float, theirs: float | None, target: float) -> list[str]:
        if theirs is None:
            return [f"{ours:.1f}", "", "", "no baseline"]
        ratio = ours / theirs
        return [f"{ours:.1f}", f"{theirs:.1f}", f"{ratio:.3f}", self.verdict(ratio >= target)]


def in_turns(rounds: int, *steps: Callable[[], None]) -> None:
    """Reverses the order each round, so that drift hits all alike."""
    for index in range(rounds):
        for step in steps[:: -1 if index % 2 else 1]:
            step()


def trimmed_mean(rounds: Sequence[float]) -> float:
    """A shared host has a fast and a slow state, and a median would jump between the two."""
    tenth = len(rounds) // 10
    return statistics.fmean(sorted(rounds)[tenth : len(rounds) - tenth])


def ratio_interval(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, float]:
    """95%, by drawing whole rounds, since a round's two sides share the host's state."""
    pairs = list(zip(ours, theirs, strict=True))
    generator = random.Random(0)
    draws = (zip(*generator.choices(pairs, k=len(pairs)), strict=True) for _ in range(RESAMPLES))
    cuts = statistics.quantiles((trimmed_mean(a) / trimmed_mean(b) for a, b in draws), n=40)
    return cuts[0], cuts[-1]


def dispatch_agrees(ours: float, bare: float) -> bool:
    return abs(ours - bare) <= max(0.05 * bare, 0.5)


def dispatch_rows(bench: Bench, api: str) -> Iterator[list[str]]:
    properties = bench.devices[api]["properties"]
    modes = properties["modes"].split()
    waits = [wait for wait in ("spin", "block") if f"wait.{wait}" in properties]
    cases = [f"dispatch:{b}:{m}:{w}" for m in modes for w in waits for b in (1, 5, 100)]
    # The longest batches first: waits in quick succession speed up the next case's.
    config = (
        "[dispatch]\nbatch = 100, 5, 1\nnoise = 0.1%\n"
        f"mode = {', '.join(modes)}\nwait = {', '.join(waits)}\n"
    )
    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[str, list[float]] = defaultdict(list)
    faults = {}

    def measure_ours() -> None:
        for row in bench.rows(api, config):
            case = "dispatch:{batch}:{mode}:{wait}".format(**row["params"])
            if row["status"] == "ok":
                ours[case].append(row["host_us"]["median"])
            else:
                faults[case] = row

    def measure_theirs() -> None:
        in_our_order = list(ours) or cases
        for case, microseconds in bench.bare(api, in_our_order, 0.1)[0].items():
            theirs[case].append(microseconds)

    in_turns(bench.options.rounds, measure_ours, measure_theirs)
    for case in cases:
        _, batch, mode, wait = case.split(":")
        if faults.get(case, {}).get("reason_code") == "unsupported":
            continue
        if case in faults:
            yield [api, mode, wait, batch, bench.not_ok(faults[case])]
        elif case not in theirs:
            yield [api, mode, wait, batch, "no baseline"]
        else:
            mine, bare = trimmed_mean(ours[case]), trimmed_mean(theirs[case])
            figures = [f"{mine:.2f}", f"{bare:.2f}", f"{mine / bare:.3f}"]
            low, high = ratio_interval(ours[case], theirs[case])
            interval = f"{low:.3f}–{high:.3f}" if len(ours[case]) >= 10 else "too few rounds"
            met = bench.verdict(dispatch_agrees(mine, bare))
            yield [api, mode, wait, batch, *figures, interval, met]


def part_dispatch(bench: Bench) -> None:
    table(
        "Empty kernels",
        "Host time of a batch and its wait. Target: within 5% or 0.5 µs of the bare program's.",
        ["API", "mode", "wait", "batch", "gpurun µs", "bare µs", "ratio", "95% interval", "target"],
        [row for api in bench.devices for row in dispatch_rows(bench, api)],
    )


def part_transfer(bench: Bench) -> None:
    size = bench.options.transfer_bytes
    directions = ("upload", "download")
    config = (
        f"[transfer]\nsize = {size}\ndirection = upload, download\nmemory = pinned\ntime = 80ms"
    )
    # Where the pinned pages happen to lie moves a process's rate by several percent.
    rates: dict[tuple[str, ...], list[float]] = defaultdict(list)
    faults = {}

    def measure_ours(api: str) -> None:
        for row in bench.rows(api, config):
            direction = row["params"]["direction"]
            if row["status"] == "ok":
                rates["gpurun", api, direction].append(size / row["host_us"]["median"] / 1e3)
            else:
                faults[api, direction] = row

    def measure_theirs(api: str) -> None:
        cases = [f"{direction}:{size}" for direction in directions]
        for case, microseconds in bench.bare(api, cases, 0.05)[0].items():
            rates["bare", api, case.partition(":")[0]].append(size / microseconds / 1e3)

    def rate(*key: str) -> float | None:
        return statistics.median(rates[key]) if rates.get(key) else None

    apis = [
        a for a, device in bench.devices.items() if "pinned" in device["properties"]["memories"]
    ]
    steps = (partial(step, api) for api in apis for step in (measure_theirs, measure_ours))
    in_turns(min(bench.options.rounds, TRANSFER_ROUNDS), *steps)
    rows = []
    for api, direction in product(apis, directions):
        if (api, direction) in faults:
            rows.append([api, direction, bench.not_ok(faults[api, direction])])
            continue
        ours = statistics.median(rates["gpurun", api, direction])
        own, cuda = rate("bare", api, direction), rate("bare", "cuda", direction)
        beside = [f"{own:.1f}", f"{ours / own:.3f}"] if own else ["", ""]
        rows.append([api, direction, *beside, *bench.reach(ours, cuda, 0.93)])
    table(
        f"Pinned copies of {size / MIB:g} MiB",
        "GB/s on the host's clock. Target: 0.93 of the bare CUDA program's.",
        ["API", "direction", "bare", "gpurun / bare", "gpurun", "bare CUDA", "ratio", "target"],
        rows,
    )


def device_rate(row: Json, work: str) -> float:
    """Billions a second."""
    return float(row["work"][work] / (row["device_us"] or row["host_us"])["median"] / 1e3)


def torch_add_rate(bench: Bench) -> float | None:
    if "cuda" not in bench.devices:
        return None
    try:
        done = execute([bench.options.python, "-", bench.options.stream_elements], TORCH_ADD)
    except CannotRun as error:
        print(f"PyTorch's add was not measured: {error}", file=sys.stderr)
        return None
    name, rate = done.output.splitlines()[-2:]
    if name != bench.devices["cuda"]["name"]:
        raise CannotRun(f"PyTorch opened another device: {name}")
    return float(rate)


def part_stream(bench: Bench) -> None:
    count = bench.options.stream_elements
    theirs = torch_add_rate(bench)
    rows = []
    for api in bench.devices:
        for row in bench.rows(api, f"[stream]\nsize = {count}\nop = add, triad\ntime = 80ms"):
            ok = row["status"] == "ok"
            cells = bench.reach(device_rate(row, "bytes"), theirs, 0.97) if ok else []
            rows.append([api, row["params"]["op"], *(cells or [bench.not_ok(row)])])
    table(
        f"Streams of {4 * count / MIB:g} MiB arrays",
        "GB/s on the device's clock. Target: 0.97 of PyTorch's add.",
        ["API", "op", "gpurun", "PyTorch", "ratio", "target"],
        rows,
    )


def part_peak(bench: Bench) -> None:
    # Only on NVIDIA's cards is a compute unit known to do 256 operations a clock.
    units = bench.devices.get("cuda", {}).get("properties", {}).get("compute_units")
    rows = []
    for api in bench.devices:
        for row in bench.rows(api, "[peak]\ntype = f32"):
            if row["status"] != "ok":
                rows.append([api, bench.not_ok(row)])
                continue
            clock = row["metrics"].get("clock", {}).get("value")
            limit = int(units) * 256 * clock / 1e3 if units and clock else None
            shown = f"{clock:.0f}" if clock else ""
            rows.append([api, shown, *bench.reach(device_rate(row, "flops"), limit, 0.95)])
    table(
        "Peak fp32",
        "GFLOP/s on the device's clock. Target: 0.95 of multiprocessors x 256 x the clock.",
        ["API", "MHz under load", "gpurun", "limit", "ratio", "target"],
        rows,
    )


def part_memory(bench: Bench) -> None:
    size = bench.options.transfer_bytes
    rows = []
    for api, device in bench.devices.items():
        driver = bench.bare(api, ["dispatch:1", "upload:4096"], 0.01)[1].peak_bytes
        device_copies = 0 if device["kind"] == "gpu" and not device.get("integrated") else 1
        cases = (
            ("pageable upload", "[transfer]\ndirection = upload\nmemory = pageable", size, 1, 1),
            ("stream add", "[stream]\nop = add", size // 4, 0, 3),
        )
        for name, config, count, on_host, on_device in cases:
            results, done = bench.gpurun(api, f"{config}\nsize = {count}\nsamples = 3")
            buffers = size * (on_host + on_device * device_copies)
            rest = done.peak_bytes - buffers - driver
            ok = results[0]["status"] == "ok"
            figures = [f"{part / MIB:.0f}" for part in (done.peak_bytes, buffers, driver, rest)]
            met = bench.verdict(rest <= 64 * MIB) if ok else bench.not_ok(results[0])
            rows.append([api, name, *figures, met])
    table(
        "Peak memory",
        "Resident MiB of the largest process. Target: at most 64 beyond the case's buffers in host "
        "memory and what the bare program takes.",
        ["API", "case", "peak", "buffers", "bare program", "rest", "target"],
        rows,
    )


PARTS = {
    "dispatch": part_dispatch,
    "transfer": part_transfer,
    "stream": part_stream,
    "peak": part_peak,
    "memory": part_memory,
}


def words_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        words = text.split(",")
        for word in words:
            if word not in choices:
                raise argparse.ArgumentTypeError(f"'{word}' is not one of {', '.join(choices)}")
        return words

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=SOURCE / "build", help="the build folder")
    add("--parts", type=words_of(list(PARTS)), default=list(PARTS), help=", ".join(PARTS))
    every_api = APIS + OPTIONAL_APIS
    add("--backend", type=words_of(every_api), default=list(APIS), help=", ".join(every_api))
    add("--rounds", type=positive, default=40, help="turns of each side in dispatch")
    add("--transfer-bytes", type=positive, default=256 * MIB)
    add("--stream-elements", type=positive, default=256 * MIB)
    add("--python", default=sys.executable, help="an interpreter that has PyTorch")
    add("--software", action="store_true", help="use software devices where there is no GPU")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        bench = Bench(options)
        for api, device in bench.devices.items():
            print(f"- {api}: {device['name']}, driver {device['driver']}")
        for part in options.parts:
            start = time.monotonic()
            PARTS[part](bench)
            print(f"{part}: {time.monotonic() - start:.1f} s", file=sys.stderr)
    except CannotRun as error:
        print(f"overhead.py: {error}", file=sys.stderr)
        return 2
    print(f"\n{sum(bench.verdicts)} of {len(bench.verdicts)} measured targets met.")
    return 0 if all(bench.verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
