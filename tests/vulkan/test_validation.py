"""Everything that the backend does, under Khronos' validation layer: no message is allowed."""

import json
import os
import re
import subprocess

import harness

SYNCHRONIZATION = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
ACROSS_SUBMISSIONS = "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT"

SUITES = """
[global]
backend = vulkan
baseline = none
[backend vulkan]
staging_kib = 4
[dispatch]
batch = 1, 5
order = dependent, independent
mode = direct, replay
wait = spin, block
[gemm]
size = 33x20x17
variant = naive, tiled, tuned
[matvec]
size = 33x700
[alloc]
size = 4000
[transfer]
size = 4, 30001
direction = upload, download, copy, roundtrip
memory = pinned, pageable
mode = direct, replay
[chain]
op = add, matmul
size = 8
length = 3
chains = 2
finish = sync, readback, readback-each
output = reuse, fresh
mode = direct, replay
[timer]
size = 4000
[startup]
step = readback
cache = warm
[stream]
size = 1001
[peak]
type = f32
"""


class Validation(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.need("vulkan")

    def layer(self, *checks):
        """The environment that turns the layer on. It then announces itself, as information."""
        (self.folder / "vk_layer_settings.txt").write_text(
            "khronos_validation.report_flags = error,warn,perf,info\n"
            f"khronos_validation.enables = {','.join(checks)}\n"
        )
        return {
            "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
            "VK_LAYER_SETTINGS_PATH": str(self.folder),
        }

    def assert_clean(self, done):
        output = done.stdout + done.stderr
        required = "vulkan" in os.environ.get("GPURUN_TEST_REQUIRE", "").split(",")
        if "Validation Layer Active" not in output and not required:
            self.skipTest("no validation layer (vulkan-validationlayers)")
        self.assertRegex(output, "Current Enables: .*SYNCHRONIZATION")
        self.assertEqual(re.findall(r".*Validation (?:Error|Warning|Performance).*", output), [])
        self.assertEqual(done.returncode, 0, output[-4000:])

    def run_unit_test(self, name, *args, checks):
        return subprocess.run(
            [harness.BUILD / "tests" / "vulkan" / f"vulkan.{name}", *args],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **self.layer(*checks)},
            timeout=500,
            check=False,
        )

    def test_the_suites_draw_no_message(self):
        env = self.layer(SYNCHRONIZATION, ACROSS_SUBMISSIONS)
        done = harness.gpurun("--format=json", *harness.BRIEF, config=SUITES, env=env)
        self.assert_clean(done)
        self.assertEqual({row["status"] for row in json.loads(done.stdout)["results"]}, {"ok"})

    def test_a_uniform_block_that_an_earlier_step_wrote_draws_no_message(self):
        head = "#version 450\nlayout(binding = 0) buffer Y { float y; };\n"
        block = "layout(set = 1, binding = 0) uniform U { float u; };\n"
        (self.folder / "a.comp").write_text(head + "void main() { y = 2; }")
        (self.folder / "b.comp").write_text(head + block + "void main() { y = u; }")
        config = (
            "[kernel k]\nthreads = 1\ngroup = 1\nmode = direct, replay\n"
            "arg.u = out f32[1]\narg.y = out f32[1]\nstep.a = main(u)\nstep.b = main(y, u)\n"
            "source.a.vulkan = a.comp\nsource.b.vulkan = b.comp\n"
        )
        options = ("--backend=vulkan", "--set=global.samples=1", "--set=global.warmup=0")
        env = self.layer(SYNCHRONIZATION, ACROSS_SUBMISSIONS)
        done = harness.gpurun(*options, config=config, env=env, cwd=self.folder)
        self.assert_clean(done)
        self.assertIn("Rows: 2 ok", done.stdout)

    def test_conformance_draws_no_message(self):
        env = self.layer(SYNCHRONIZATION, ACROSS_SUBMISSIONS)
        self.assert_clean(harness.gpurun("conform", "vulkan", "--skip=silence", env=env))

    def test_batches_in_flight_draw_no_message(self):
        checks = (SYNCHRONIZATION, ACROSS_SUBMISSIONS)
        self.assert_clean(self.run_unit_test("batches", "fence", checks=checks))

    def test_timeline_semaphores_draw_no_message(self):
        # Layers before 1.3.296 can't follow a timeline semaphore from one submission to the next.
        self.assert_clean(self.run_unit_test("batches", "semaphore", checks=[SYNCHRONIZATION]))

    def test_users_kernels_draw_no_message(self):
        self.assert_clean(self.run_unit_test("kernels", checks=[SYNCHRONIZATION]))


if __name__ == "__main__":
    harness.main()
