#!/usr/bin/env python3
"""Prints decode's tokens a second as ratios to llama.cpp's, on the same files and mean context."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import gguf_writer
from gguf_writer import Shape
from running import SOURCE, CannotRun, Finished, Json, execute, table

TOKENS = 128  # that llama-bench generates, so its mean context is half as many past the depth
LLAMA_1B = Shape("llama", 16, 2048, 8192, 32, 8, 128256, tied=True, rotary_base=5e5)
MODELS = {
    "llama-2-7b-q4_0": Shape("llama", 32, 4096, 11008, 32, 32, 32000),
    "llama-3.2-1b-q4_0": LLAMA_1B,
    "llama-3.2-1b-f16": LLAMA_1B,
    "qwen2.5-0.5b-q8_0": Shape("qwen2", 24, 896, 4864, 14, 2, 151936, tied=True, rotary_base=1e6),
}
TOO_LARGE_FOR_CPU = "llama-2-7b-q4_0"
# For the geometric mean, and for every model.
TARGETS = {"cuda": (1.6, 1.25), "vulkan": (1.3, 1.0), "opencl": (1.1, 0.9), "cpu": (1.0, 0.85)}


@dataclass
class Pair:
    backend: str
    model: str
    depth: int
    mode: str
    ours: float
    theirs: float
    bytes_beyond_file: int  # of the host's memory, at its peak

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


def model_file(folder: Path, name: str) -> Path:
    path = folder / f"{name}.gguf"
    if not path.exists():
        shape, unfinished = MODELS[name], path.with_suffix(".part")
        tensors = gguf_writer.random_tensors(shape, name.rpartition("-")[2])
        gguf_writer.write(unfinished, shape.metadata(), tensors)
        unfinished.rename(path)
    return path


def their_rate(options: argparse.Namespace, path: Path, depth: int, on_cpu: bool) -> float:
    """From a token's mean time, with the better of its two kinds of attention."""
    command = [options.llama_bench, "-m", path, "-p", 0, "-n", TOKENS, "-d", depth, "-o", "json"]
    command += ["-fa", "0,1", "-r", options.repetitions]
    command += ["-ngl", 0, "-t", options.threads] if on_cpu else ["-ngl", 99]
    # With no layers on a GPU, it may still give one some work.
    if on_cpu and "--device" in execute([options.llama_bench, "--help"], allowed=(0, 1)).output:
        command += ["-dev", "none"]
    runs = json.loads(execute(command).output)
    if not on_cpu and not ("CUDA" in runs[0]["backends"] and runs[0]["gpu_info"]):
        raise CannotRun("the GPU targets need a llama-bench that runs on CUDA")
    return float(max(TOKENS * 1e9 / run["avg_ns"] for run in runs))


def our_row(options: argparse.Namespace, backend: str, keys: str) -> tuple[Json, Finished]:
    config = f"[backend cpu]\nthreads = {options.threads}\n[decode]\ntimeout = 120s\n"
    config += f"baseline = none\n{keys}\n"
    command = [options.gpurun, f"--backend={backend}", "--format=json", "-"]
    done = execute(command, config, allowed=(0, 1))
    results = json.loads(done.output)
    if backend != "cpu" and any(device["kind"] != "gpu" for device in results["devices"]):
        raise CannotRun(f"the {backend} device is no GPU")
    row = results["results"][0]
    if row["status"] != "ok":
        raise CannotRun(f"{row['params']['model']} on {backend}: {row['reason']}")
    return row, done


def our_side(
    options: argparse.Namespace, path: Path, depth: int, backend: str, theirs: float
) -> Pair:
    keys = f'model = "{path.resolve()}"\ncontext = {depth + TOKENS // 2}\ntime = 500ms\n'
    mode = "replay" if backend in ("cuda", "vulkan") else "direct"
    row, done = our_row(options, backend, f"{keys}mode = {mode}")
    rate, beyond = 1e6 / row["host_us"]["mean"], done.peak_bytes - path.stat().st_size
    return Pair(backend, path.stem, depth, mode, rate, theirs, beyond)


def measure(options: argparse.Namespace, folder: Path) -> list[Pair]:
    pairs = []
    for name in options.model:
        backends = [each for each in options.on if (each, name) != ("cpu", TOO_LARGE_FOR_CPU)]
        for depth in options.depth:
            theirs: dict[bool, float] = {}
            for backend in backends:
                path, on_cpu = model_file(folder, name), backend == "cpu"
                if on_cpu not in theirs:
                    theirs[on_cpu] = their_rate(options, path, depth, on_cpu)
                pairs.append(our_side(options, path, depth, backend, theirs[on_cpu]))
                print(pairs[-1], file=sys.stderr)
    return pairs


def report(pairs: list[Pair]) -> bool:
    header = ["backend", "model", "depth", "mode", "ours", "llama.cpp", "ratio"]
    lines = [
        [
            p.backend,
            p.model,
            str(p.depth),
            p.mode,
            *(f"{x:.2f}" for x in (p.ours, p.theirs, p.ratio)),
        ]
        for p in pairs
    ]
    table("Tokens a second", "Against llama.cpp's CUDA backend, or its CPU.", header, lines)
    leads: dict[str, float] = {}
    lines = []
    for backend, depth in sorted({(p.backend, p.depth) for p in pairs}):
        ratios = [p.ratio for p in pairs if (p.backend, p.depth) == (backend, depth)]
        mean, worst = statistics.geometric_mean(ratios), min(ratios)
        least_mean, least = TARGETS[backend]
        least_mean = max(least_mean, leads.get(backend, 0))
        leads.setdefault(backend, mean)
        figures = (f"{x:.2f}" for x in (mean, least_mean, worst, least))
        met = mean >= least_mean and worst >= least
        lines.append([backend, str(depth), str(len(ratios)), *figures, "met" if met else "missed"])
    header = ["backend", "depth", "models", "geometric mean", "must", "worst", "must", "verdict"]
    table("Targets", "A deeper context must keep the shallowest one's lead.", header, lines)
    return bool(lines) and all(line[-1] == "met" for line in lines)


def report_setup(options: argparse.Namespace, pairs: list[Pair]) -> bool:
    beyond = max((pair.bytes_beyond_file for pair in pairs), default=0) / 1e9
    figures = [("GB of host memory beyond the file's size", beyond, 1)]
    for backend in options.on if TOO_LARGE_FOR_CPU in options.model else ():
        if backend != "cpu":
            keys = "model = llama-2-7b\nsamples = 1\nwarmup = 0"
            _, done = our_row(options, backend, keys)
            figures.append((f"seconds to one checked 7B token on {backend}", done.seconds, 20))
    lines = [
        [what, f"{found:.2f}", str(most), "met" if found <= most else "missed"]
        for what, found, most in figures
    ]
    table("Setting up", "The worst of the runs.", ["", "measured", "most", "verdict"], lines)
    return all(line[-1] == "met" for line in lines)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="The exit status is 1 unless every target is met."
    )
    add = parser.add_argument
    add("--on", nargs="+", choices=TARGETS, default=list(TARGETS), help="only these backends")
    add("--model", nargs="+", choices=MODELS, default=list(MODELS), help="only these models")
    add("--depth", nargs="+", type=int, default=[0, 4096], help="tokens before llama-bench's 128")
    add("--llama-bench", default="llama-bench", help="built for this CPU, and with CUDA for a GPU")
    add("--gpurun", type=Path, default=SOURCE / "build/gpurun", help="the program")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="on the CPU, for both")
    add("--repetitions", type=int, default=5, help="of llama-bench (%(default)s)")
    add("--keep", type=Path, metavar="FOLDER", help="keep the models' files, 7.6 GB, there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        pairs = measure(options, folder)
    return 0 if all([report(pairs), report_setup(options, pairs)]) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (CannotRun, OSError) as error:
        sys.exit(f"decode_speed.py: {error}")
