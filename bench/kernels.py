#!/usr/bin/env python3
"""Prints gpurun's kernels as ratios to the vendors' libraries, all measured in one run."""

import argparse
import dataclasses
import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Optional

ROOT = Path(__file__).resolve().parent.parent
GPU_APIS = {"cuda": "CUDA", "vulkan": "Vulkan", "opencl": "OpenCL"}
CPU_ISAS = {"avx2": "AVX2", "avx512": "AVX-512", "neon": "NEON"}
PARTS = ("gemm", "tensor", "matvec", "odd", "cpu")
TYPES = ("f32", "f16", "bf16", "i8", "f8")
ODD_SEED = 1

Row = dict[str, Any]


def cubes(*sides: int) -> list[str]:
    return [f"{side}x{side}x{side}" for side in sides]


GEMM_SIZES = cubes(256, 512, 768, 1000, 1024, 1536, 2048, 4096)
CPU_GEMM_SIZES = GEMM_SIZES[:-1]
# Squares, and 512 tokens through a 7B model's attention, up and down matrices.
TENSOR_SIZES = [*cubes(1024, 2048, 4096, 8192), "512x4096x4096", "512x11008x4096", "512x4096x11008"]
LANGUAGE_MODEL_SHAPES = ["896x896", "4864x896", "896x4864", "2048x2048", "5632x2048"]
LARGE_MATVEC = "16384x16384"


def odd_shapes(seed: int) -> list[str]:
    """Five each of: odd sides; few rows; few columns; a short sum; a long sum; a matvec."""
    source = random.Random(seed)

    def side(low: int, high: int) -> int:
        return round(low * float((high / low) ** source.random()))

    shapes: list[tuple[int, ...]] = []
    for _ in range(5):
        shapes += [
            (side(60, 3000) | 1, side(60, 3000) | 1, side(60, 3000) | 1),
            (side(1, 48), side(500, 8000), side(500, 8000)),
            (side(500, 8000), side(1, 48), side(500, 8000)),
            (side(500, 4000), side(500, 4000), side(1, 48)),
            (side(4, 200), side(4, 200), side(5000, 100000)),
        ]
        rows = side(4, 200000)
        shapes.append((rows, side(1000000, 16000000) // rows | 1))
    return ["x".join(map(str, shape)) for shape in shapes]


@dataclasses.dataclass(frozen=True)
class Target:
    """A line of the summary: our time against the library's, over some sizes."""

    part: str
    work: str
    runner: str  # a GPU API, or a CPU instruction set
    sizes: Sequence[str]
    must: float
    aim: Optional[float] = None
    worst: bool = False  # the lowest ratio, rather than the geometric mean
    type: str = "f32"  # of A and B


@dataclasses.dataclass(frozen=True)
class Run:
    """One call of gpurun, in whose rounds the library and our kernels take turns."""

    part: str
    goals: Sequence[Target]
    isa: Optional[str] = None  # of the CPU; else it is on the GPU

    def config(self, seconds: float) -> str:
        lines = ["[global]", f"time = {round(seconds * 1000)}ms", "baseline = none"]
        for kind, goals in by_type(self.goals).items():
            for suite, separators in (("gemm", 2), ("matvec", 1)):
                sizes = [size for size in sizes_of(goals) if size.count("x") == separators]
                if not sizes:
                    continue
                lines += [f"[{suite} {kind}]", f"type = {kind}", "size = " + ",\n  ".join(sizes)]
                lines.append(f"variant = {'tuned' if kind == 'f32' else 'tensor'}, library")
                if suite == "matvec" and not self.isa:
                    lines.append("cache = cold")
        if self.isa:
            lines += ["[backend cpu]", f"isa = {self.isa}"]
        return "\n".join(lines) + "\n"


def shipped_matvec_shapes(program: Path) -> list[str]:
    shapes: dict[str, None] = {}
    for config in sorted((ROOT / "configs").glob("*.ini")):
        for line in gpurun(program, "--dry-run", str(config)).splitlines():
            if "matvec" in line.split():
                words = (word.partition("size=")[2] for word in line.split())
                shapes.update(dict.fromkeys(word for word in words if word))
    return list(shapes)


def targets(seed: int, cpu_matvec_shapes: Sequence[str]) -> Iterator[Target]:
    largest = GEMM_SIZES[-1:]
    for api, must in zip(GPU_APIS, (1.03, 0.96, 0.95)):
        yield Target("gemm", "fp32 GEMM 4096", api, largest, must)
    for api in GPU_APIS:
        yield Target("gemm", "fp32 GEMM 256 to 4096, geometric mean", api, GEMM_SIZES, 0.8, 1.0)
    for kind, work, sizes, musts in (
        ("f16", "4096", largest, (1.0, 0.55, 0.5)),
        ("f16", "1024 to 8192 and 7B layers, geometric mean", TENSOR_SIZES, (0.95, 0.55, 0.5)),
        ("bf16", "4096", largest, (1.0, 0.55, 0.5)),
        ("i8", "4096", largest, (0.9, 0.45, 0.45)),
        ("f8", "4096", largest, (0.9,)),
    ):
        for api, must in zip(GPU_APIS, musts):
            yield Target("tensor", f"{kind} GEMM {work}", api, sizes, must, type=kind)
    for api in GPU_APIS:
        work = "cold matvec, language-model shapes, geometric mean"
        yield Target("matvec", work, api, LANGUAGE_MODEL_SHAPES, 1.0, 1.25)
    for api in GPU_APIS:
        yield Target("matvec", f"cold matvec {LARGE_MATVEC}", api, [LARGE_MATVEC], 0.9)
    for api in GPU_APIS:
        yield Target("odd", "odd and skinny shapes, worst", api, odd_shapes(seed), 0.5, worst=True)
    for isa in CPU_ISAS:
        yield Target("cpu", "CPU GEMM 256 to 2048, worst", isa, CPU_GEMM_SIZES, 0.9, 1.05, True)
        yield Target("cpu", "CPU matvec, geometric mean", isa, cpu_matvec_shapes, 1.0, 1.2)
        yield Target("cpu", "CPU matvec, worst", isa, cpu_matvec_shapes, 0.7, worst=True)


def sizes_of(goals: Iterable[Target]) -> list[str]:
    """Each once, in the order of the longest list."""
    longest_first = sorted(goals, key=lambda goal: -len(goal.sizes))
    return list(dict.fromkeys(size for goal in longest_first for size in goal.sizes))


def by_type(goals: Sequence[Target]) -> dict[str, list[Target]]:
    return {one.type: [goal for goal in goals if goal.type == one.type] for one in goals}


def baseline_of(runner: str) -> str:
    return "cuda" if runner in GPU_APIS else runner


def runs_for(goals: Sequence[Target]) -> Iterator[Run]:
    for part in PARTS:
        for isa in (None, *CPU_ISAS):
            runners = [isa] if isa else list(GPU_APIS)
            if ours := [goal for goal in goals if goal.part == part and goal.runner in runners]:
                yield Run(part, ours, isa)


def gpurun(
    program: Path, *args: str, config: str = "", env: Optional[dict[str, str]] = None
) -> str:
    """Its standard output. A failed row is no error here: the table shows it."""
    return subprocess.run(
        [str(program.resolve()), *args],
        input=config,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        check=False,
    ).stdout


def cpu_isas() -> list[str]:
    flags = Path("/proc/cpuinfo").read_text(encoding="utf-8").split()
    needs = {"avx2": "avx2", "avx512": "avx512f", "neon": "asimd"}
    return [isa for isa, flag in needs.items() if flag in flags]


def measure(program: Path, run: Run, seconds: float) -> Row:
    """gpurun's results file, or an empty one if the device is missing."""
    backends = dict.fromkeys(["cuda", *(goal.runner for goal in run.goals)])
    options = [f"--backend={','.join(backends)}", "--device=gpu"]
    env = {}
    if run.isa:
        options = ["--backend=cpu"]
        # Holds OpenBLAS to the same instructions, and keeps it off its generic core.
        core = {"avx2": "Haswell", "avx512": "SkylakeX"}.get(run.isa)
        env = {"OPENBLAS_CORETYPE": core} if core else {}
    print(f"{run.part} on {run.isa or ', '.join(backends)}", file=sys.stderr)
    text = gpurun(program, *options, "--format=json", "-", config=run.config(seconds), env=env)
    results: Row = json.loads(text or '{"devices": [], "results": []}')
    return {"part": run.part, "isa": run.isa, **results}


def runner_of(file: Row, device: str) -> str:
    return str(file["isa"] or device.partition(":")[0])


class Measurements:
    def __init__(self, files: Sequence[Row]) -> None:
        self.files = files
        self.rows: dict[tuple[str, str, str, str, bool], Row] = {}
        for file in files:
            for row in file["results"]:
                case = row["params"].get("type", "f32"), row["params"]["size"], is_library(row)
                self.rows.setdefault((file["part"], runner_of(file, row["device"]), *case), row)

    def microseconds(self, goal: Target, size: str, library: bool) -> float:
        """Raises LookupError, with the reason, where there is no time to trust."""
        runner = baseline_of(goal.runner) if library else goal.runner
        row = self.rows.get((goal.part, runner, goal.type, size, library))
        who = "the library" if library else "ours"
        if row is None:
            raise LookupError(f"{who} did not run")
        if row["status"] != "ok":
            raise LookupError(f"{who}: {row['status']}, {row['reason_code']}")
        if any(note["code"] == "submit_bound" for note in row["notes"]):
            raise LookupError(f"{who}: submit-bound")
        time = row["host_us" if goal.part == "cpu" else "device_us"]
        if not time:
            raise LookupError(f"{who}: no time")
        return float(time["median"])

    def ratio(self, goal: Target, size: str) -> float:
        ours = self.microseconds(goal, size, False)
        return self.microseconds(goal, size, True) / ours

    def conditions(self) -> Iterator[str]:
        for file in self.files:
            for device in file["devices"]:
                runner = runner_of(file, device["id"])
                yield f"{name_of(runner)}: {device['name']}, {device['driver']}"
            for row in filter(is_library, file["results"]):
                chosen = row["chosen"] or {}
                if "library" in chosen and (file["isa"] or row["device"].startswith("cuda:")):
                    yield f"Baseline: {chosen['library']} {chosen.get('library_version', '')}"


def is_library(row: Row) -> bool:
    return bool(row["params"]["variant"] == "library")


def name_of(runner: str) -> str:
    return {**GPU_APIS, **CPU_ISAS}[runner]


def table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rows = [header, ["---"] * len(header), *lines]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def summary_line(goal: Target, measured: Measurements) -> list[str]:
    try:
        ratios = [measured.ratio(goal, size) for size in goal.sizes]
        ratio = min(ratios) if goal.worst else statistics.geometric_mean(ratios)
        figure = f"{ratio:.3f}"
        verdict = "missed" if ratio < goal.must else "met"
        if goal.aim and ratio >= goal.aim:
            verdict = "aim met"
    except LookupError as reason:
        figure, verdict = "-", f"not measured ({reason})"
    aim = f"{goal.aim:.2f}" if goal.aim else "-"
    return [goal.work, name_of(goal.runner), figure, f"{goal.must:.2f}", aim, verdict]


def detail_cell(measured: Measurements, goal: Target, size: str, library: bool) -> str:
    try:
        if library:
            return f"{measured.microseconds(goal, size, True):.2f}"
        return f"{measured.ratio(goal, size):.2f}"
    except LookupError:
        return "-"


def detail_table(title: str, goals: Sequence[Target], measured: Measurements) -> str:
    columns: dict[tuple[str, bool], tuple[str, Target]] = {}
    for goal in goals:
        library = "OpenBLAS" if goal.part == "cpu" else "cuBLAS"
        columns[baseline_of(goal.runner), True] = f"{library} µs", goal
        columns[goal.runner, False] = name_of(goal.runner), goal
    lines = [
        [size, *(detail_cell(measured, goal, size, lib) for (_, lib), (_, goal) in columns.items())]
        for size in sizes_of(goals)
    ]
    return table([title, *(heading for heading, _ in columns.values())], lines)


def report(goals: Sequence[Target], measured: Measurements) -> bool:
    """Prints the tables. True if every `must` is met."""
    print("".join(f"- {line}\n" for line in dict.fromkeys(measured.conditions())))
    lines = [summary_line(goal, measured) for goal in goals]
    print(table(["work", "on", "ratio", "must", "aim", "verdict"], lines))
    for part in dict.fromkeys(goal.part for goal in goals):
        for kind, alike in by_type([goal for goal in goals if goal.part == part]).items():
            print(detail_table(part if kind == "f32" else kind, alike, measured))
    return all(line[-1].endswith("met") for line in lines)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="The exit status is 1 unless every `must` is met."
    )
    add = parser.add_argument
    add("--part", nargs="+", choices=PARTS, default=PARTS, help="only these parts")
    add("--on", nargs="+", choices=[*GPU_APIS, *CPU_ISAS], help="only these APIs or CPU kernels")
    add("--type", nargs="+", choices=TYPES, default=TYPES, help="only these types of A and B")
    add("--gpurun", type=Path, default=ROOT / "build/gpurun", help="the program")
    add("--seconds", type=float, default=0.05, help="a case's sampling time (%(default)s)")
    add("--seed", type=int, default=ODD_SEED, help="of the odd shapes (%(default)s)")
    add("--save", type=Path, metavar="FILE", help="also keep gpurun's results in FILE")
    add("--load", type=Path, metavar="FILE", help="print what --save kept, and measure nothing")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    saved = json.loads(options.load.read_text(encoding="utf-8")) if options.load else None
    setup = saved or {
        "seed": options.seed,
        "runners": [*GPU_APIS, *cpu_isas()],
        "cpu_matvec_shapes": shipped_matvec_shapes(options.gpurun),
    }
    goals = [
        goal
        for goal in targets(setup["seed"], setup["cpu_matvec_shapes"])
        if goal.part in options.part
        and goal.type in options.type
        and goal.runner in (options.on or setup["runners"])
    ]
    if not goals:
        sys.exit("kernels.py: none of those parts runs on those APIs")
    if not saved:
        setup["files"] = [measure(options.gpurun, run, options.seconds) for run in runs_for(goals)]
    met = report(goals, Measurements(setup["files"]))
    if options.save:
        options.save.write_text(json.dumps(setup), encoding="utf-8")
    return 0 if met else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, json.JSONDecodeError) as error:
        sys.exit(f"kernels.py: {error}")
