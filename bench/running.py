"""What the scripts in this folder share: running a program, and printing a table."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent
Json = dict[str, Any]


class CannotRun(Exception):
    pass


@dataclass
class Finished:
    output: str
    seconds: float
    peak_bytes: int  # resident, of the largest process that it was or started


def execute(command: Sequence[object], text: str = "", allowed: Sequence[int] = (0,)) -> Finished:
    words = [str(word) for word in command]
    with tempfile.TemporaryDirectory() as folder:
        given, output, messages = (Path(folder, name) for name in ("in", "out", "err"))
        given.write_text(text)
        with given.open() as stdin, output.open("w") as stdout, messages.open("w") as stderr:
            start = time.monotonic()
            try:
                process = subprocess.Popen(words, stdin=stdin, stdout=stdout, stderr=stderr)
            except OSError as error:
                raise CannotRun(f"{words[0]}: {error.strerror}") from error
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.monotonic() - start
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in allowed:
            last = messages.read_text(errors="replace").strip().rpartition("\n")[2]
            raise CannotRun(f"{Path(words[0]).name} ended with status {process.returncode}: {last}")
        return Finished(output.read_text(), seconds, usage.ru_maxrss * 1024)


def table(title: str, target: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n### {title}\n\n{target}\n")
    for cells in (header, ["---"] * len(header), *rows):
        padded = [*[""] * (len(header) - len(cells))]
        cells = [*cells[:-1], *padded, cells[-1]]
        print("| " + " | ".join(" ".join(c.replace("|", "\\|").split()) for c in cells) + " |")
    sys.stdout.flush()
