"""A config of spaces/, read without gpurun, for the recorder and for Kernel Tuner."""

from __future__ import annotations

import configparser
import functools
import itertools
import re
from pathlib import Path
from types import CodeType
from typing import Any

FOLDER = Path(__file__).resolve().parent / "spaces"
NAMES = ("convolve", "gemm", "matvec")
Point = dict[str, int]


def as_python(expression: str) -> str:
    return " ".join(expression.replace("&&", "and").replace("||", "or").replace("/", "//").split())


@functools.cache
def compiled(expression: str) -> CodeType:
    return compile(as_python(expression), "<config>", "eval")


def div_up(a: int, b: int) -> int:
    return -(-a // b)


class Space:
    """Its first two defines are the group's sides, which the source takes from the launch."""

    def __init__(self, name: str, size: int | None = None) -> None:
        self.name = name
        self.config = FOLDER / f"{name}.ini"
        self.record = FOLDER / f"{name}.times"
        self.source = (FOLDER / f"{name}.cl").read_text()
        parser = configparser.ConfigParser(interpolation=None)
        parser.optionxform = str  # type: ignore[assignment, method-assign]
        parser.read(self.config)
        self.keys = dict(parser[f"kernel {name}"])
        self.size = size or int(self.keys["size"])
        self.axes = {
            key.removeprefix("define."): [int(value) for value in values.split(",")]
            for key, values in self.keys.items()
            if key.startswith("define.")
        }
        # Each is a role or a scalar's type, and its length or value.
        self.arguments = [
            (text.split()[0], re.sub(r"^(\w+ f32\[(.*)\]|i32 (.*))$", r"\2\3", text))
            for key, text in self.keys.items()
            if key.startswith("arg.")
        ]

    def value(self, expression: str, point: Point) -> Any:
        return eval(compiled(expression), {"size": self.size, "div_up": div_up}, point)

    def points(self) -> list[Point]:
        every = (dict(zip(self.axes, each)) for each in itertools.product(*self.axes.values()))
        return [point for point in every if self.value(self.keys["where"], point)]

    def name_of(self, point: Point) -> str:
        """As a row's chosen.point."""
        return ".".join(str(values.index(point[axis])) for axis, values in self.axes.items())

    def flags(self, point: Point) -> str:
        return " ".join(f"-D{axis}={point[axis]}" for axis in list(self.axes)[2:])

    def times(self) -> dict[str, float]:
        lines = self.record.read_text().splitlines()[1:]
        return {line.split()[0]: float(line.split()[1]) for line in lines}
