"""Kernels that a single checked launch, or a plain ranking, would take for right or for fastest.

Times are set by sleeping, in C on the CPU, so that they hold on a busy machine.
"""

import json
import shutil
import struct
import subprocess
import unittest

import harness

C_KERNEL = """#include <math.h>
#include <unistd.h>
void work(const gpurun_native_range *range)
{{
    static int launches;
    {type} *x = range->args[0], *y = range->args[1];
    launches++;
    {body}
}}
"""
COPY = "for (int i = 0; i < 100; i++) y[i] = x[i];"
C_TYPES = {"f16": "uint16_t", "f32": "float", "f64": "double"}
C_TYPES |= {f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)}
C_TYPES |= {f"u{bits}": f"uint{bits}_t" for bits in (8, 16, 32, 64)}


def note(row, code):
    return next((each["text"] for each in row["notes"] if each["code"] == code), None)


class Case(harness.TestCase):
    def section(self, name, body, more="", kind="f32", y="out {}[100]"):
        """One thread, with buffers x and y of 100 elements."""
        (self.folder / f"{name}.c").write_text(C_KERNEL.format(type=C_TYPES[kind], body=body))
        return (
            f"[kernel {name}]\nsource.cpu = {name}.c\nentry = work\nthreads = 1\ngroup = 1\n"
            f"arg.x = in {kind}[100]\narg.y = {y.format(kind)}\n{more}\n"
        )

    def measure(self, text, *args, status=0, backends="cpu"):
        """Lists of rows, by their section's name."""
        (self.folder / "k.ini").write_text(text)
        options = ("--format=json", f"--backend={backends}", *(args or harness.BRIEF))
        done = harness.gpurun(*options, self.folder / "k.ini")
        self.assertEqual(done.returncode, status, done.stderr + done.stdout[-3000:])
        found = {}
        for row in json.loads(done.stdout)["results"]:
            found.setdefault(row["section"].split()[-1], []).append(row)
        return found

    def assert_wrong(self, rows, cause):
        for row in rows:
            self.assertEqual(row["status"], "wrong", row)
            self.assertIn(cause, row["reason"], row["case"])

    def assert_ok(self, rows):
        self.assertEqual({row["status"] for row in rows}, {"ok"}, rows)


class StrayWrites(Case):
    def test_those_that_would_leave_many_values_as_they_were(self):
        strays = [
            ("f32", "y[100] += x[100];", "y[100]"),
            ("f32", "y[100] += 1e-30f;", "y[100]"),
            ("f32", "y[100] = fminf(fmaxf(y[100], -9), 9);", "y[100]"),
            ("f32", "y[100] = -y[100];", "y[100]"),
            ("f32", "if (x[100] > y[100]) y[100] = x[100];", "y[100]"),
            ("f32", "if (x[-1] > 1e6f) x[-1] = 1e6f;", "x[-1]"),
            ("f64", "if (y[-3] < -1e100) y[-3] = 0;", "y[-3]"),
            ("f16", "if ((y[100] & 0x7fff) > 0x7000) y[100] = 0x7000;", "y[100]"),
            ("i8", "if (y[100] < -127) y[100] = -127;", "y[100]"),
            ("i16", "if (y[100] > 32766) y[100] = 32766;", "y[100]"),
            ("u32", "if (y[100] == 0) y[100] = 1;", "y[100]"),
            ("u64", "if (y[100] == UINT64_MAX) y[100] = 0;", "y[100]"),
        ]
        text = "".join(
            self.section(f"s{i}", COPY + body, kind=kind)
            for i, (kind, body, _) in enumerate(strays)
        )
        rows = self.measure(text, status=1)
        for i, (_, _, place) in enumerate(strays):
            self.assert_wrong(rows[f"s{i}"], f"a write out of bounds, to {place}")

    def test_one_to_an_input_that_the_next_launch_undoes(self):
        rows = self.measure(self.section("k", COPY + "x[7] ^= 1;", kind="i32"), status=1)
        self.assert_wrong(rows["k"], "changed x[7]")

    def test_a_sum_or_clamp_in_the_guards_that_every_suite_has(self):
        past_margin = 100 + 65536 // 4
        body = (
            f"float *far = y + {past_margin} + AT; *far = AT % 2 ? *far + 1e-3f : fmaxf(*far, 0);"
        )
        rows = self.measure(self.section("k", COPY + body, "define.AT = 0..5+1"), status=1)
        self.assert_wrong(rows["k"], "past the end of y")

    def test_a_stray_read_that_only_some_values_bring_out(self):
        rows = self.measure(self.section("k", COPY + "y[99] += x[100] > 2;"), status=1)
        self.assert_wrong(rows["k"], "a read out of bounds")


class IntegerOutputs(Case):
    def test_one_that_is_not_written_is_wrong_and_one_that_equals_the_poison_is_not(self):
        text = (
            self.section("none", "", kind="u32")
            + self.section("part", "for (int i = 0; i < 99; i++) y[i] = 0;", kind="u8")
            + self.section("adds", "for (int i = 0; i < 100; i++) y[i] += 1;", kind="i64")
            + self.section("poison", "for (int i = 0; i < 100; i++) y[i] = -(i % 2);", kind="i16")
            + self.section("scratch", "y[0] = 1;", "expect.y = any", kind="u32")
        )
        rows = self.measure(text, status=1)
        self.assert_wrong(rows["none"], "y[0] was never written")
        self.assert_wrong(rows["part"], "y[99] was never written")
        self.assert_wrong(rows["adds"], "y[0] was never written, or was read first")
        self.assert_ok(rows["poison"] + rows["scratch"])


class Races(Case):
    def test_a_fault_in_every_tenth_launch(self):
        wrong = "if (launches % 10 == 0) y[3] += 1;"
        text = (
            self.section("out", COPY + wrong)
            + self.section("inout", "y[3] *= 2;" + wrong, y="inout {}[100]")
            + self.section("lazy", f"if (launches % 10) {COPY}")
            + self.section("rounds", COPY + "y[3] *= 1 + 1e-6f * (launches % 3);")
        )
        rows = self.measure(text, status=1)
        self.assert_wrong(rows["out"] + rows["inout"], "in launch 10 on the same input")
        self.assert_wrong(rows["lazy"], "y[0] was never written")
        self.assert_ok(rows["rounds"])

    def test_an_integer_that_differs_from_one_process_to_the_next(self):
        text = self.section("k", COPY + "y[0] = getpid();", kind="i32")
        rows = self.measure(text, *harness.BRIEF, "--repeat=2", status=1)
        self.assert_wrong(rows["k"], "y came out differently in another process")

    def test_the_timeout_is_of_one_launch_and_not_of_all_the_trials(self):
        text = self.section("k", "usleep(200000);" + COPY, "timeout = 0.5s\nsamples = 1")
        self.assert_ok(self.measure(text, "--set=global.warmup=0")["k"])


class UsedData(Case):
    def test_a_kernel_whose_work_runs_out_is_timed_on_its_stated_input(self):
        ones = "inout {}[100] ones"
        text = (
            self.section("once", "if (y[0]) usleep(4000); y[0] = 0;", y=ones)
            + self.section("toggles", "if (y[0]) usleep(4000); y[0] = !y[0];", y=ones)
            + self.section("fades", "if (y[0] < 3) usleep(4000); y[0]++;", y=ones)
            + self.section("skips", f"if (y[0] != x[0]) usleep(4000); {COPY}")
        )
        for (row,) in self.measure(text).values():
            self.assertEqual(row["chosen"].get("inputs"), "restored", row)
            self.assertGreaterEqual(min(row["host_us"]["min"], row["device_us"]["min"]), 4000)

    def test_so_is_one_whose_work_grows(self):
        text = self.section("k", "if (!y[0]) usleep(50000); y[0] = 0;", y="inout {}[100] ones")
        (row,) = self.measure(text)["k"]
        self.assertLess(row["device_us"]["min"], 25000)

    def test_one_whose_time_holds_is_timed_back_to_back(self):
        text = self.section("k", "for (int i = 0; i < 100; i++) y[i] += x[i];", y="inout {}[100]")
        (row,) = self.measure(text)["k"]
        self.assertEqual((row["chosen"].get("inputs"), row["method"]), (None, 1))


class Sweeps(Case):
    EIGHT_WORKERS = ("--set=global.samples=8", "--set=global.warmup=0")

    def marked(self, rows, code):
        return [row["params"]["define.K"] for row in rows if note(row, code)]

    def test_a_row_that_disagrees_is_not_best_and_not_wrong(self):
        fast_and_off = COPY + "if (K == 0) y[5] += 1; else usleep(1000); y[6] *= 1 + 1e-6f * K;"
        text = (
            self.section("pair", fast_and_off, "define.K = 0, 1")
            + self.section("outvoted", fast_and_off, "define.K = 0, 1, 2")
            + self.section("many", COPY + "y[5] = K;", "define.K = 1..6+1", kind="i32")
        )
        rows = self.measure(text)
        self.assert_ok([row for each in rows.values() for row in each])
        self.assertEqual(self.marked(rows["pair"], "disagrees"), [0, 1])
        self.assertEqual(self.marked(rows["outvoted"], "disagrees"), [0])
        self.assertEqual(self.marked(rows["many"], "disagrees"), [1, 2, 3, 4, 5, 6])
        self.assertIn("y[5]", note(rows["pair"][0], "disagrees"))
        self.assertEqual(self.marked(rows["pair"] + rows["many"], "best"), [])
        (best,) = (note(row, "best") for row in rows["outvoted"][1:] if note(row, "best"))
        self.assertNotIn("not compared", best)

    def test_outputs_of_other_shapes_or_inputs_are_not_compared_and_best_says_so(self):
        fill = "for (int i = 0; i < K; i++) y[i] = K;"
        text = self.section("shape", fill, "define.K = 1, 2", y="out {}[K]") + self.section(
            "input", COPY + "y[0] = K;", "arg.k = u32 K\ndefine.K = 1, 2"
        )
        for rows in self.measure(text).values():
            (best,) = (note(row, "best") for row in rows if note(row, "best"))
            self.assertIn("not compared", best)
            self.assertEqual(self.marked(rows, "disagrees"), [])

    def test_rows_from_before_a_resume_are_compared_too(self):
        output = self.folder / "out.json"
        text = self.section(
            "k", COPY + "y[5] += K == 0; y[6] *= 1 + 1e-6f * K;", "define.K = 0,1,2"
        )
        self.measure(text, *harness.BRIEF, f"--output={output}")
        record = json.loads(output.read_text())
        record["complete"] = False
        record["results"] = [row | {"notes": []} for row in record["results"][:2]]
        output.write_text(json.dumps(record))
        rows = self.measure(text, *harness.BRIEF, f"--output={output}", "--resume")["k"]
        self.assertEqual(rows[0]["host_us"], record["results"][0]["host_us"])
        self.assertEqual(self.marked(rows, "disagrees"), [0])

    def test_equal_kernels_tie_and_a_slow_one_does_not(self):
        text = self.section("k", COPY + "usleep(K ? 1000 : 50000);", "define.K = 0..3+1")
        rows = self.measure(text, *self.EIGHT_WORKERS)["k"]
        self.assertEqual(sorted(self.marked(rows, "best") + self.marked(rows, "tied")), [1, 2, 3])
        (best,) = (note(row, "best") for row in rows if note(row, "best"))
        self.assertRegex(best, r"^best: define.K = \d, tied with define.K = \d; define.K = \d \(")

    def test_a_row_that_was_timed_in_another_way_is_parted_by_the_second_measurement(self):
        body = "usleep(K && y[0] != x[0] ? 50000 : 1000);" + COPY
        rows = self.measure(self.section("k", body, "define.K = 0, 1"), *self.EIGHT_WORKERS)["k"]
        self.assertEqual([row["method"] for row in rows], [1, 2])
        self.assertEqual((self.marked(rows, "best"), self.marked(rows, "tied")), ([0], []))


class LoopLimit(Case):
    PORTABLE = """KERNEL(spin)
BUFFER0(OUT, uint, v)
VALUES(VALUE(uint, outer) VALUE(uint, inner))
BODY
    uint sum = GLOBAL_X;
    for (uint a = 0u; a < outer; a++)
        for (uint b = 0u; b < (GLOBAL_X == 5u ? inner : 1u); b++)
            sum = sum * 31u + (sum >> 7) + b;
    v[GLOBAL_X] = sum;
END
"""
    GLSL = """#version 450
layout(local_size_x = 8) in;
layout(binding = 3) buffer V { float v[]; };
layout(push_constant) uniform P { int outer, inner; };
void main() {
    float sum = 1;
    for (int i = 0; i < outer * inner; i++) sum = sin(sum) + 1;
    v[gl_LocalInvocationID.x] = sum;
}
"""

    def setUp(self):
        super().setUp()
        self.need("vulkan")
        devices = json.loads(harness.gpurun("devices", "--format=json").stdout)["devices"]
        vulkan = [each for each in devices if each["backend"] == "vulkan"]
        if not all("max_loop_iterations" in each["properties"] for each in vulkan):
            raise unittest.SkipTest("Vulkan's device has no limit on loops")

    def config(self, source, output, count):
        return (
            f"[kernel k]\n{source}\nsize = 8\ngroup = 8\narg.v = out {output}[size]\n"
            f"arg.outer = {count} 200\narg.inner = {count} 300, {count} 400\n"
        )

    def assert_only_the_longer_is_cut(self, rows):
        within, past = (row for row in rows if row["device"].startswith("vulkan"))
        self.assertEqual((within["status"], note(within, "loop_limit")), ("ok", None))
        self.assertEqual((past["status"], past["reason_code"]), ("skipped", "device_limit"))
        self.assertIn("65535", past["reason"])

    def test_work_that_one_thread_leaves_undone_has_no_row_and_outvotes_nobody(self):
        (self.folder / "k.kernel").write_text(self.PORTABLE)
        rows = self.measure(self.config("source = k.kernel", "u32", "u32"), backends="vulkan,cpu")
        self.assert_only_the_longer_is_cut(rows["k"])
        checks = [row["check"] for row in rows["k"] if row["device"].startswith("cpu")]
        self.assertEqual(checks, ["peer", "none"])
        self.assert_ok(row for row in rows["k"] if row["device"].startswith("cpu"))

    def test_an_old_spirv_module_on_vulkan_alone(self):
        if not shutil.which("glslangValidator"):
            self.skipTest("no glslangValidator")
        (self.folder / "k.comp").write_text(self.GLSL)
        command = ["glslangValidator", "-V", "k.comp", "-o", "k.spv"]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder)
        self.assertEqual(
            struct.unpack_from("<2I", (self.folder / "k.spv").read_bytes())[1], 1 << 16
        )
        text = self.config("source.vulkan = k.spv", "f32", "i32")
        self.assert_only_the_longer_is_cut(self.measure(text, backends="vulkan")["k"])


if __name__ == "__main__":
    harness.main()
