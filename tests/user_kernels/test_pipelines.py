"""Several launches as one unit of work, and sections that give each other's right answer.

Times are set by sleeping, in C on the CPU, so that they hold on a busy machine.
"""

import harness
from configs import ConfigCase, note

STEPS = """#include <stdio.h>
#include <unistd.h>
#define EACH float *x = range->args[0], *y = range->args[1]; for (int i = 0; i < 8; i++)
void square(const gpurun_native_range *range) { EACH y[i] = x[i] * x[i]; }
void add(const gpurun_native_range *range) { EACH y[i] = x[i] + *(float *)range->args[2]; }
void slow_copy(const gpurun_native_range *range) { usleep(5000); EACH y[i] = x[i]; }
void fused(const gpurun_native_range *range) { EACH y[i] = x[i] * x[i] + 1 + ERROR; }
void stray(const gpurun_native_range *range) { EACH y[i + 1] = x[i]; }
"""
HEAD = "source.cpu = steps.c\nthreads = 1\ngroup = 1\n"
BUFFERS = "arg.x = in f32[8] index\narg.t = out f32[8]\narg.y = out f32[8]\n"
TWO_STEPS = "step.first = square(x, t)\nstep.second = add(t, y, f32 1)\n"
PIPELINE = f"[kernel k]\n{HEAD}define.ERROR = 0\n{BUFFERS}{TWO_STEPS}"
PLAIN = f"[kernel plain]\n{HEAD}define.ERROR = 0\n{BUFFERS.replace(' index', '')}{TWO_STEPS}"
# Its buffers come in another order, which decides what `random` gives.
FUSED = (
    f"[kernel fused]\n{HEAD}arg.y = out f32[8]\narg.x = in f32[8]\nstep.all = fused(x, y)\n"
    "reference = plain\n"
)

PORTABLE = """KERNEL(%s)
BUFFER0(IN, float, x)
BUFFER1(OUT, float, y)
VALUES(VALUE(uint, n))
BODY
    if (GLOBAL_X < n)
        y[GLOBAL_X] = %s;
END
"""


class Case(ConfigCase):
    def setUp(self):
        super().setUp()
        self.write("steps.c", STEPS)
        self.save("y.npy", [i * i + 1 for i in range(8)])


class Pipelines(Case):
    def test_steps_run_in_the_files_order_and_are_timed_apart(self):
        head = f"{HEAD}define.ERROR = 0\n{BUFFERS}expect.y = y.npy\n"
        rows = self.rows(
            f"[kernel right]\n{head}arg.u = out f32[8]\nstep.z = square(x, t)\n"
            "step.wait = slow_copy(t, u)\nstep.a = add(u, y, f32 1)\n"
            f"[kernel swapped]\n{head}step.a = add(t, y, f32 1)\nstep.b = square(x, t)\n"
            f"[kernel stray]\n{head}step.a = stray(x, t)\nstep.b = add(t, y, f32 1)\n",
            "cpu",
            status=1,
        )
        self.assert_right(rows["right"])
        times = {name: metric["value"] for name, metric in rows["right"][0]["metrics"].items()}
        self.assertGreaterEqual(times["step.wait"], 5000)
        self.assertLess(max(times["step.z"], times["step.a"]), times["step.wait"])
        self.assertIsNone(note(rows["right"][0], "unchecked"))
        self.assert_fault(rows["swapped"], "wrong", "y[0]")
        self.assert_fault(rows["stray"], "wrong", "out of bounds, to t[8]")

    def test_each_step_has_its_own_source_and_grid_in_both_modes(self):
        self.write("square.kernel", PORTABLE % ("square", "x[GLOBAL_X] * x[GLOBAL_X]"))
        self.write("pairs.kernel", PORTABLE % ("pairs", "0.0f"))
        self.write(
            "pairs.comp",
            "#version 450\nlayout(local_size_x = 2) in;\n"
            "layout(binding = 0) buffer X { vec2 x[]; };\n"
            "layout(binding = 1) buffer Y { float y[]; };\n"
            "layout(push_constant) uniform P { uint n; };\n"
            "void main() { uint i = gl_GlobalInvocationID.x; y[i] = x[i].x + x[i].y; }\n",
        )
        self.save("y.npy", [1, 13, 41, 85])
        text = (
            "[kernel k]\nsize = 8\nmode = direct, replay\nsource = square.kernel\n"
            "arg.x = in f32[size] index\narg.t = out f32[size]\narg.y = out f32[size / 2]\n"
            "step.first = square(x, t, u32 size)\nstep.second = pairs(t, y, u32 size / 2)\n"
            "source.second = pairs.kernel\nsource.second.vulkan = pairs.comp\n"
            "threads.second = size / 2\ngroup.second = 2\nexpect.y = y.npy\n"
        )
        rows = self.rows(text, "vulkan")["k"]
        self.assert_right(rows, 2)
        for row in rows:
            self.assertLessEqual({"step.first", "step.second"}, set(row["metrics"]))

    def test_errors_name_their_line(self):
        for line, message in (
            ("step.third = add(t, z)", "no buffer or value named 'z'"),
            ("step.third = add", "not an entry point and its arguments"),
            ("step.third = add(t, out f32[8])", "an arg.NAME key"),
            ("step.vulkan = add(t, y)", "is a backend's name"),
            ("threads.secnod = 4", "unknown step 'secnod'; did you mean 'second'"),
            ("group.third = 4", "unknown step 'third'"),
            ("source.third.cpu = steps.c", "unknown step 'third'"),
            ("threads.second = 1 / 0", "zero"),
            ("arg.spare = out f32[8]", "no step takes it"),
            ("entry = add", "each step names its own"),
        ):
            with self.subTest(line):
                self.assert_error(f"{PIPELINE}{line}\n", line, message)

    def test_the_order_of_steps_is_part_of_a_case(self):
        first, second = TWO_STEPS.splitlines(keepends=True)
        swapped = PIPELINE.replace(TWO_STEPS, second + first)
        listings = {self.launch(text, "--dry-run").stdout for text in (PIPELINE, swapped)}
        self.assertEqual(len(listings), 2)


class References(Case):
    def test_a_search_of_a_pipeline_is_held_to_a_reference_with_rules_of_its_own(self):
        """Two in three candidates agree on a wrong answer, as would the reference's first."""
        plain = PLAIN.replace("ERROR = 0", "ERROR = TRY\ndefine.TRY = 1, 0\nwhere = TRY == 0")
        plain = plain.replace(TWO_STEPS, "step.all = fused(x, y)\n").replace(
            "arg.t = out f32[8]\n", ""
        )
        text = (
            f"[kernel tuned]\n{HEAD}{BUFFERS.replace(' index', '')}step.a = fused(x, t)\n"
            "step.b = add(t, y, f32 0)\ndefine.WAY = 1..4+1\ndefine.ERROR = min(WAY - 1, 1)\n"
            "group.b = (WAY, 2)\nwhere = WAY != 3\nbudget = 9\nreference = plain\n"
        )
        rows = self.rows(text + plain, "cpu")["tuned"]
        found = {(row["params"]["group.b"], row["status"]) for row in rows}
        self.assertEqual(found, {("1x2", "ok"), ("2x2", "wrong"), ("4x2", "wrong")})
        self.assertEqual({row["params"]["reference"] for row in rows}, {"plain"})
        (best,) = (row for row in rows if note(row, "best"))
        self.assert_right([best], check="reference")
        self.assertLessEqual({"step.a", "step.b", "host_gain"}, set(best["metrics"]))

    def test_the_reference_outvotes_a_majority(self):
        text = f"{FUSED}define.ERROR = 0, 0.5, 0.50\n{PLAIN}"
        rows = self.rows(text, "cpu", "--section=kernel fused", status=1)
        right, *wrong = rows["fused"]
        self.assert_right([right], check="reference")
        for row in wrong:
            self.assert_fault([row], "wrong", "in the reference")
        clock = "device" if right["device_us"] else "host"
        gain = rows["plain"][0][f"{clock}_us"]["median"] / right[f"{clock}_us"]["median"]
        self.assertAlmostEqual(right["metrics"][f"{clock}_gain"]["value"] / gain, 1, places=2)
        # One sample has no interval, so the times must lie far apart.
        gains = [metric["value"] for name, metric in right["metrics"].items() if "gain" in name]
        near = any(1 / 1.5 <= each <= 1.5 for each in gains)
        self.assertEqual(note(right, "gain_unclear") is not None, near)

    def test_it_runs_on_a_backend_that_was_not_asked_for(self):
        self.write("k.kernel", PORTABLE % ("k", "x[GLOBAL_X] * x[GLOBAL_X] + 1.0f"))
        text = "[kernel k]\nsource = k.kernel\nsize = 8\narg.x = in f32[8]\narg.y = out f32[8]\n"
        rows = self.rows(f"{text}arg.n = u32 8\nreference = plain\n{PLAIN}", "vulkan")
        self.assert_right(rows["k"], check="reference")

    def test_a_reference_that_fails_checks_nothing_and_says_so(self):
        text = f"{FUSED}define.ERROR = 0\n{PLAIN.replace('square(', 'stray(')}"
        rows = self.rows(text, "cpu", status=1)["fused"]
        self.assert_right(rows, check="none")
        self.assertIn("out of bounds", note(rows[0], "no_reference"))

    def test_errors_name_their_line(self):
        for old, new, message in (
            ("[kernel plain]", "[kernel plane]", "unknown section 'plain'"),
            ("x = in f32[8]", "x = in f32[9]", "x has 9 elements there, and 8 here"),
            ("x = in f32[8]", "x = in f32[8] ones", "another type or fill"),
            ("y = out f32", "y = out i32", "y is i32 there"),
        ):
            with self.subTest(new):
                self.assert_error(FUSED + PLAIN.replace(old, new), "reference", message)

    def test_a_list_too_long_to_pair_with_is_refused(self):
        plain = PLAIN.replace("ERROR = 0", "ERROR = 0..1024+1")
        self.assert_error(FUSED + plain, "define.ERROR", "at most 1024 values")


if __name__ == "__main__":
    harness.main()
