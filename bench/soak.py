#!/usr/bin/env python3
"""Runs the quick set over and over, and looks for a crash, a hang, litter or growth.

Options after `--` go to gpurun, as in `soak.py --rounds 20 -- --backend=cuda`. Exit status: 0
nothing was found, 1 something was.
"""

from __future__ import annotations

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
MIB = 1 << 20
SECONDS_A_ROUND = 300
POLL_SECONDS = 0.02
# Allocators and drivers' caches wander by this much with no leak.
SLACK_SHARE, SLACK_MIB = 0.05, 16


@dataclass(frozen=True)
class Usage:
    """Of the program and its workers together."""

    mib: float
    descriptors: int


def usage_of(pid: int) -> Usage:
    """Raises OSError if one of the processes ends meanwhile."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    folders = [Path("/proc", each) for each in (str(pid), *children)]
    pages = sum(int((folder / "statm").read_text().split()[1]) for folder in folders)
    descriptors = sum(len(os.listdir(folder / "fd")) for folder in folders)
    return Usage(pages * os.sysconf("SC_PAGE_SIZE") / MIB, descriptors)


def processes_using(folder: Path) -> list[str]:
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            if bytes(folder) in environment.read_bytes():
                found.append(environment.parent.name)
        except OSError:
            continue
    return found


def watch(command: Sequence[str], config: str, seconds: float) -> list[Usage]:
    """What one run used, moment by moment. Exits if it fails, hangs or leaves something behind."""
    with tempfile.TemporaryDirectory() as name:
        path, temporary = Path(name, "soak.ini"), Path(name, "tmp")
        path.write_text(config, encoding="utf-8")
        temporary.mkdir()
        environment = {**os.environ, "TMPDIR": str(temporary)}
        process = subprocess.Popen([*command, path], stdout=subprocess.DEVNULL, env=environment)
        deadline = time.monotonic() + seconds
        seen = []
        while process.poll() is None:
            if time.monotonic() > deadline:
                process.kill()
                sys.exit(f"a run hung: it had not ended after {seconds} s")
            time.sleep(POLL_SECONDS)
            try:
                seen.append(usage_of(process.pid))
            except OSError:
                continue
        if process.returncode:
            sys.exit(f"a run ended with status {process.returncode}")
        if left := [*processes_using(temporary), *os.listdir(temporary)]:
            sys.exit(f"a run left processes or files behind: {', '.join(left)}")
        return seen


def peak(seen: Sequence[Usage]) -> Usage:
    return Usage(max(each.mib for each in seen), max(each.descriptors for each in seen))


def typical(seen: Sequence[Usage]) -> Usage:
    descriptors = statistics.median_low(each.descriptors for each in seen)
    return Usage(statistics.median(each.mib for each in seen), descriptors)


def peaks_of_runs(command: Sequence[str], config: str, rounds: int) -> list[Usage]:
    """Prints each as it comes, so that a soak which is cut short still shows how far it got."""
    peaks = []
    for number in range(1, rounds + 1):
        most = peak(watch(command, config, SECONDS_A_ROUND))
        print(f"round {number}: {most.mib:.0f} MiB, {most.descriptors} descriptors", flush=True)
        peaks.append(most)
    return peaks


def repeated(config: str, rounds: int) -> str:
    """The config with each of its suites' sections given again and again, under new names."""
    head, *sections = re.split(r"^(?=\[(?!global))", config, flags=re.MULTILINE)
    body = "".join(sections)
    return head + "".join(body.replace("]\n", f" round {n}]\n") for n in range(rounds))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpurun", default=str(SOURCE / "build/gpurun"))
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument(
        "--one-run", action="store_true", help="all rounds as one run, where leaks add up"
    )
    parser.add_argument("options", nargs="*")
    args = parser.parse_args()
    if args.rounds < 8:
        parser.error("growth can't be told from fewer than 8 rounds")
    command = [args.gpurun, *args.options]
    config = (SOURCE / "configs/quick.ini").read_text(encoding="utf-8")
    if args.one_run:
        seen = watch(command, repeated(config, args.rounds), SECONDS_A_ROUND * args.rounds)
    else:
        seen = peaks_of_runs(command, config, args.rounds)
    # The first quarter is left out: it holds what drivers and compilers set up once.
    quarter = len(seen) // 4
    summary = peak if args.one_run else typical
    early, late = seen[quarter : 2 * quarter], seen[-quarter:]
    mib = summary(early).mib, summary(late).mib
    descriptors = typical(early).descriptors, typical(late).descriptors
    # A run's peak may or may not catch the file that is open for a moment.
    most_descriptors = descriptors[0] + (0 if args.one_run else 1)
    grew = mib[1] > mib[0] * (1 + SLACK_SHARE) + SLACK_MIB or descriptors[1] > most_descriptors
    print(
        f"{args.rounds} rounds with no crash, hang or litter. From the second quarter to the last, "
        f"peak memory went from {mib[0]:.0f} to {mib[1]:.0f} MiB, and open descriptors from "
        f"{descriptors[0]} to {descriptors[1]}: {'GROWTH' if grew else 'no growth'}."
    )
    return int(grew)


if __name__ == "__main__":
    sys.exit(main())
