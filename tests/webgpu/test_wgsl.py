"""Users' WGSL: how arguments reach it, and what a mistake is told."""

import struct

import harness

SCALE = """\
/* A comment /* within a comment */ var<storage> not_this: u32; */
alias Words = array<u32>;
struct Params { count: u32, shift: vec3<i32>, @align(32) factor: f32 }
@group(1) @binding(3) var<storage, read_write> y: Words;
@group(0) @binding(1) var<uniform> params: Params;
@group(0) @binding(0) var<storage> x: array<vec2u>;
@id(7) override WIDE = 2u;

@compute @workgroup_size(WIDE * 2, 1,)
fn scale(@builtin(global_invocation_id) id: vec3u) {
    if id.x < params.count {
        y[id.x] = x[id.x / 2][id.x % 2] * u32(params.factor) + u32(params.shift.z + EXTRA);
    }
}
"""
SCALE_KEYS = """
size = 8
threads = size
group = 8
define.WIDE = 4
define.EXTRA = 100
arg.x = in u32[size] index
arg.y = out u32[size]
arg.count = u32 size
arg.sx = i32 1
arg.sy = i32 2
arg.sz = i32 -3
arg.factor = f32 5
"""
SCALED = [5 * i + 97 for i in range(8)]
TWO_ENTRIES = """\
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@group(0) @binding(0) var<storage, read_write> other: array<f32>;
@group(0) @binding(1) var<uniform> table: array<vec4u, 2>;
var<immediate> more: u32;
fn put(i: u32) { y[i] = table[i / 4][i % 4] + arrayLength(&y) + more; }
@compute @workgroup_size(1) fn first() { other[0] = 1.0; }
@compute @workgroup_size(8) fn second(@builtin(local_invocation_index) i: u32) { put(i); }
"""
Y = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;\n"
ONLY_Y = "size = 8\nthreads = size\ngroup = 8\narg.y = out u32[8]\n"
MAIN = "@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {"
# A row has 256 bytes.
SHARING = (
    """\
struct Row { words: array<vec4<u32>, (1 << 4) - 2>, m: mat2x4f }
override ROWS = 1;
var<workgroup> w: array<Row, ROWS>;
"""
    + Y
    + MAIN
    + "w[i].words[0].x = i; workgroupBarrier(); y[i] = w[7 - i].words[0].x; }"
)
SWAP = (
    Y.replace("u32", "atomic<u32>")
    + MAIN
    + "loop { let r = atomicCompareExchangeWeak(&y[i], 5u, 9u); if r.old_value != 5 { break; } } }"
)
LOOP = (
    Y + MAIN + "var s = i; for (var t = 0u; t < TRIPS; t++) { s = (s ^ (s >> 3)) * 5; } y[i] = s; }"
)


def npy(words):
    header = f"{{'descr': '<u4', 'fortran_order': False, 'shape': ({len(words)},), }}"
    data = struct.pack(f"<{len(words)}I", *words)
    return b"\x93NUMPY\x01\x00\x76\x00" + (header.ljust(117) + "\n").encode() + data


class Wgsl(harness.TestCase):
    def rows(self, cases, status):
        """Runs each (source, keys, expected y or None) as a section of one config."""
        self.need("webgpu")
        config = "[global]\nbaseline = none\nsamples = 1\n"
        for index, (source, keys, expected) in enumerate(cases):
            path = self.folder / f"k{index}.wgsl"
            path.write_bytes(source.encode())
            config += f"[kernel k{index}]\nsource.webgpu = {path}\n{keys}"
            if expected:
                path.with_suffix(".npy").write_bytes(npy(expected))
                config += f"expect.y = {path.with_suffix('.npy')}\n"
        options = ("--backend=webgpu", "--set", "global.samples=1")
        rows = self.results(config, *options, status=status)["results"]
        self.assertEqual(len(rows), len(cases))
        return rows

    def test_arguments_and_defines_reach_their_places(self):
        second = "entry = second\narg.table = in u32[8] index\narg.more = u32 10\n"
        scalars = SCALE_KEYS[SCALE_KEYS.index("arg.count") :]
        whole = "struct(u32 size, i32x3(1, 2, -3), f32 5)\n"
        cases = [
            (
                SCALE,
                SCALE_KEYS.replace(scalars, "arg.p = struct(u32 8, i32x3(-3), f32 5)\n"),
                SCALED,
            ),
            (
                SCALE,
                SCALE_KEYS.replace(scalars, "").replace("arg.y", f"arg.p = in {whole}arg.y"),
                SCALED,
            ),
            ("\ufeff" + SCALE.replace("\n", "\r\n"), SCALE_KEYS, SCALED),
            (SWAP, ONLY_Y.replace("out u32[8]", "inout u32[8] index"), [0, 1, 2, 3, 4, 9, 6, 7]),
            (TWO_ENTRIES, ONLY_Y + second, [i + 18 for i in range(8)]),
        ]
        for row in self.rows(cases, 0):
            self.assertEqual((row["status"], row["check"]), ("ok", "file"), row["reason"])

    def test_a_mistake_is_named_with_its_file_and_line(self):
        def keys(old, new):
            self.assertIn(old, SCALE_KEYS)
            return SCALE, SCALE_KEYS.replace(old, new)

        texture = "@group(0) @binding(1) var t: texture_2d<f32>;\n"
        mistakes = [
            (Y + MAIN + "\ny[i] = missing; }", ONLY_Y, ":3:8", "missing"),
            (Y + MAIN + "\n\ny[i] = dot(vec2(i), vec3(i)); }", ONLY_Y, ":4:", "dot"),
            (*keys("x = in u32", "x = in f32"), ":6:", "arg.x: the kernel declares u32"),
            (*keys("f32 5", "u32 5"), ":5:", "arg.factor: the kernel declares f32"),
            (*keys("arg.factor = f32 5\n", ""), ":5:", "params needs more scalar arguments"),
            (
                *keys("arg.y = out u32[size]", "arg.y = out u32[8]\narg.z = in u32[8]"),
                ":10:",
                "2 b",
            ),
            (*keys("group = 8", "group = 4"), ":9:", "(WIDE * 2, 1,), and the group is 4x1x1"),
            (*keys("group = 8", "group = 8x2"), ":9:", "the group is 8x2x1"),
            (*keys("WIDE = 4", "WIDE = wide"), ":7:", "takes a number"),
            (TWO_ENTRIES, ONLY_Y, ":7:", "'entry = second'"),
            (Y + texture + MAIN + "y[i] = i; }", ONLY_Y, ":2:", "no argument can be t"),
            ("const N = 1;\n" + Y + MAIN + "}", ONLY_Y + "define.N = 2\n", ":1:", "is a const"),
            ("override N: u32;\n" + Y + MAIN + "y[i] = N; }", ONLY_Y, ":1:", "set define.N"),
            (Y + "struct S { a: array<", ONLY_Y, ":", "expected"),
        ]
        rows = self.rows([(source, given, None) for source, given, _, _ in mistakes], 1)
        for index, (row, (_, _, line, words)) in enumerate(zip(rows, mistakes)):
            with self.subTest(words):
                self.assertEqual(row["status"], "failed")
                self.assertIn(f"k{index}.wgsl{line}", row["reason"])
                self.assertIn(words, row["reason"])

    def test_wrong_work_gets_no_time(self):
        self.need("webgpu")
        device = self.results("[dispatch]\nbatch = 1", "--backend=webgpu")["devices"][0][
            "properties"
        ]
        rows_that_fit = int(device["max_shared_bytes"]) // 256
        cases = [
            (Y + MAIN + "y[i] = i; y[i + 8] = i; }", ONLY_Y, None),
            (SHARING, ONLY_Y + f"define.ROWS = {rows_that_fit + 1}\n", None),
            (SHARING, ONLY_Y + f"define.ROWS = {rows_that_fit}\n", [7, 6, 5, 4, 3, 2, 1, 0]),
            (LOOP, ONLY_Y + "define.TRIPS = 70000\n", None),
            (LOOP, ONLY_Y + "define.TRIPS = 1000\n", None),
        ]
        stray, too_large, fitting, long_loop, short_loop = self.rows(cases, 1)
        self.assertEqual(stray["status"], "wrong")
        self.assertIn("bytes of workgroup memory", too_large["reason"])
        self.assertEqual(fitting["status"], "ok", fitting["reason"])
        self.assertEqual(short_loop["status"], "ok")
        if "max_loop_iterations" in device:
            self.assertIn("cut the kernel short", long_loop["reason"])


if __name__ == "__main__":
    harness.main()
