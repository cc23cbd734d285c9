#!/usr/bin/env python3
"""Times every candidate of the configs in spaces/ on an OpenCL device, and writes NAME.times.

One process and one set of buffers serve them all, which takes a fraction of gpurun's time."""

from __future__ import annotations

import argparse
import ctypes
import math
import multiprocessing
import statistics
import sys
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from running import CannotRun
from search_space import NAMES, Point, Space, div_up

DEVICE_TYPES = {"cpu": 2, "gpu": 4}
DEVICE_NAME, PROFILING, READ_WRITE, STARTED, ENDED = 0x102B, 2, 1, 0x1282, 0x1283
LAUNCHES, MORE_LAUNCHES = 3, 20  # of each candidate; and of one within NEAR of the best so far
NEAR = 1.3
HELPERS = """
__kernel void fill(__global float *x) {
    uint h = (get_global_id(0) + get_global_size(0)) * 2654435761u;
    x[get_global_id(0)] = (((h ^ h >> 15) * 2246822519u) >> 8) / 8388608.0f - 1;
}
__kernel void keep(__global float *x, __global float *first) {
    first[get_global_id(0)] = x[get_global_id(0)];
}
__kernel void compare(__global float *x, __global float *first, __global int *differs) {
    size_t i = get_global_id(0);
    if (!(fabs(x[i] - first[i]) <= 1e-3f * (1 + fabs(first[i]))))
        *differs = 1;
    x[i] = NAN;
}
"""


class Device:
    def __init__(self, kind: str) -> None:
        self.api = ctypes.CDLL("libOpenCL.so.1")
        platforms, count, self.id = (c_void_p * 16)(), c_int(), c_void_p()
        self.call("GetPlatformIDs", 16, platforms, byref(count))
        wanted = c_uint64(DEVICE_TYPES[kind])
        if all(
            self.api.clGetDeviceIDs(c_void_p(platform), wanted, 1, byref(self.id), None)
            for platform in platforms[: count.value]
        ):
            raise CannotRun(f"OpenCL has no {kind}")
        name = ctypes.create_string_buffer(256)
        self.call("GetDeviceInfo", self.id, DEVICE_NAME, c_size_t(256), name, None)
        self.name = name.value.decode()
        self.context = self.create("Context", None, 1, byref(self.id), None, None)
        self.queue = self.create("CommandQueue", self.context, self.id, c_uint64(PROFILING))

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.api, f"cl{name}")(*arguments):
            raise CannotRun(f"cl{name} gave {status}")

    def create(self, name: str, *arguments: Any) -> c_void_p:
        function, status = getattr(self.api, f"clCreate{name}"), c_int()
        function.restype = c_void_p
        made = c_void_p(function(*arguments, byref(status)))
        if status.value:
            raise CannotRun(f"clCreate{name} gave {status.value}")
        return made

    def kernel(self, source: str, entry: str, flags: str = "") -> c_void_p:
        text = ctypes.c_char_p(source.encode())
        program = self.create("ProgramWithSource", self.context, 1, byref(text), None)
        self.call("BuildProgram", program, 1, byref(self.id), flags.encode(), None, None)
        return self.create("Kernel", program, entry.encode())

    def buffer(self, floats: int) -> c_void_p:
        return self.create("Buffer", self.context, c_uint64(READ_WRITE), c_size_t(4 * floats), None)

    def bind(self, kernel: c_void_p, arguments: list[Any]) -> None:
        """A plain int is so many bytes of shared memory."""
        for i, each in enumerate(arguments):
            size, at = (each, None) if isinstance(each, int) else (ctypes.sizeof(each), byref(each))
            self.call("SetKernelArg", kernel, i, c_size_t(size), at)

    def launch(self, kernel: c_void_p, threads: list[int], group: Any, count: int) -> list[float]:
        """Gives each launch's microseconds."""
        events = [c_void_p() for _ in range(count)]
        shape = (c_size_t * 2)(*threads), group and (c_size_t * 2)(*group)
        for event in events:
            where = self.queue, kernel, len(threads), None
            self.call("EnqueueNDRangeKernel", *where, *shape, 0, None, byref(event))
        self.call("Finish", self.queue)
        times, start, end = [], c_uint64(), c_uint64()
        for event in events:
            self.call("GetEventProfilingInfo", event, STARTED, c_size_t(8), byref(start), None)
            self.call("GetEventProfilingInfo", event, ENDED, c_size_t(8), byref(end), None)
            self.call("ReleaseEvent", event)
            times.append((end.value - start.value) / 1e3)
        return times

    def copy(self, way: str, buffer: c_void_p, word: c_int) -> int:
        span = c_size_t(0), c_size_t(4)
        self.call(f"Enqueue{way}Buffer", self.queue, buffer, 1, *span, byref(word), 0, None, None)
        return word.value


def fill_cache(kind: str, builds: list[tuple[str, str, str]]) -> None:
    device = Device(kind)
    for build in builds:
        device.kernel(*build)


def record(device: Device, space: Space, points: list[Point]) -> list[float]:
    """Every candidate's output must agree with the first one's."""
    fill, keep, compare = (device.kernel(HELPERS, entry) for entry in ("fill", "keep", "compare"))
    buffers, differs = {}, device.buffer(1)
    device.copy("Write", differs, c_int(0))
    for i, (role, expression) in enumerate(space.arguments):
        if role in ("in", "out"):
            length = space.value(expression, {})
            buffers[i] = device.buffer(length)
            device.bind(fill, [buffers[i]])
            device.launch(fill, [length], None, 1)
        if role == "out":
            outputs, first = length, device.buffer(length)
            device.bind(keep, [buffers[i], first])
            device.bind(compare, [buffers[i], first, differs])

    kernels: dict[str, c_void_p] = {}
    for flags in dict.fromkeys(map(space.flags, points)):
        kernels[flags] = device.kernel(space.source, space.name, flags)
    times: list[float] = []
    best = math.inf
    for point in points:
        kernel, group = kernels[space.flags(point)], space.value(space.keys["group"], point)
        wanted = space.value(space.keys["threads"], point)
        threads = [div_up(count, side) * side for count, side in zip(wanted, group)]
        values = [(role, space.value(expression, point)) for role, expression in space.arguments]
        others = [4 * value if role == "local" else c_int(value) for role, value in values]
        device.bind(kernel, [buffers.get(i, other) for i, other in enumerate(others)])
        if not times:
            device.launch(kernel, threads, group, 10 * MORE_LAUNCHES)  # for the clock to rise
            device.launch(keep, [outputs], None, 1)
        time = device.launch(kernel, threads, group, 1)[0]
        if time < 3 * best:
            time = statistics.median(device.launch(kernel, threads, group, LAUNCHES))
        if time < NEAR * best:
            time = statistics.median(device.launch(kernel, threads, group, MORE_LAUNCHES))
        device.launch(compare, [outputs], None, 1)
        if device.copy("Read", differs, c_int()):
            raise CannotRun(f"{space.name} gives another answer with {point}")
        times.append(time)
        best = min(best, time)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=NAMES, help="of spaces")
    add("--on", choices=DEVICE_TYPES, default="gpu")
    add("--size", type=int, help="in place of the config's")
    add("--jobs", type=int, default=16, help="processes that fill the driver's cache first")
    options = parser.parse_args()
    spaces = [Space(name, options.size) for name in options.names]
    builds = [
        (space.source, space.name, flags)
        for space in spaces
        for flags in dict.fromkeys(map(space.flags, space.points()))
    ]
    try:
        if options.jobs:
            with multiprocessing.Pool(options.jobs) as pool:
                shares = [(options.on, builds[i :: options.jobs]) for i in range(options.jobs)]
                pool.starmap(fill_cache, shares)
        device = Device(options.on)
        for space in spaces:
            points = space.points()
            times = record(device, space, points)
            lines = [f"{space.name_of(point)} {time:.5g}\n" for point, time in zip(points, times)]
            space.record.write_text(f"{device.name}, size {space.size}\n{''.join(lines)}")
            print(f"{space.name}: {len(times)} candidates, the best {min(times):.4g} µs")
    except CannotRun as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
