"""The whole program on CUDA: against the stand-in driver, and on a GPU where there is one."""

import json

from harness import BRIEF, BUILD, SOURCE, TestCase, gpurun, main

STANDIN = {"LD_LIBRARY_PATH": str(BUILD / "tests/cuda/standin")}
ALLOC = "[alloc]\nsize = 4Ki\nmemory = device\nstep = alloc\n"
COPY = "[transfer]\nsize = 4Ki\nmemory = pinned\ndirection = upload\n"


class StandIn(TestCase):
    def rows(self, config, failure, status):
        env = {**STANDIN, "STANDIN_FAIL": failure}
        return self.results(config, "--backend=cuda", status=status, env=env)["results"]

    def test_the_toolkits_stub_is_explained(self):
        env = {**STANDIN, "STANDIN_FAIL": "cuInit=34"}
        done = gpurun("--backend=cuda", config=ALLOC, env=env)
        self.assertEqual(done.returncode, 3)
        self.assertIn("toolkit's stub", done.stderr)

    def test_exhausted_memory_skips_only_its_row(self):
        rows = self.rows(ALLOC + COPY, "cuMemHostAlloc=2", 0)
        self.assertEqual([row["status"] for row in rows], ["ok", "skipped"])
        self.assertEqual(rows[1]["reason_code"], "out_of_memory")

    def test_a_row_has_the_registers_shared_memory_and_occupancy_of_its_launch(self):
        source = SOURCE / "tests/user_kernels/native/scale.ptx"
        config = (
            f"[kernel k]\nsource.cuda = {source}\nentry = scale\n"
            "size = 9\narg.a = f32 2\narg.x = in f32[9]\narg.y = inout f32[9]\narg.n = u32 9\n"
            "group = 80\nshared = 60000\n"
        )
        env = {**STANDIN, "STANDIN_PARAMS": "4884"}
        (row,) = self.results(config, "--backend=cuda", env=env)["results"]
        values = [row["metrics"][name]["value"] for name in ("registers", "shared_memory")]
        self.assertEqual(values, [40, 61024])
        # Three groups fit the shared memory, and each takes three whole warps of 2,048 threads.
        self.assertAlmostEqual(row["metrics"]["occupancy"]["value"], 100 * 3 * 96 / 2048, 2)

    def test_a_lost_device_fails_its_row_with_the_drivers_error(self):
        row = self.rows(COPY, "cuStreamSynchronize=700", 1)[0]
        self.assertEqual((row["status"], row["reason_code"]), ("failed", "device_lost"))
        self.assertIn("CUDA error 700", row["reason"])


class Gpu(TestCase):
    def setUp(self):
        super().setUp()
        self.need("cuda")

    def test_the_plugin_conforms(self):
        done = gpurun("conform", "cuda")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_narrow_products_pass_the_check_or_say_what_is_missing(self):
        config = (
            "[global]\nvariant = tensor, library\n"
            "[gemm]\nsize = 512, 127x129x131, 8x8x70000\ntype = f16, bf16\n"
            "[gemm bytes]\nsize = 512, 8x16x70000\ntype = i8, f8\n"
        )
        done = gpurun("--format=json", "--backend=cuda", *BRIEF, config=config)
        rows = json.loads(done.stdout)["results"]
        self.assertEqual(len(rows), 20)
        self.assertLessEqual({row["status"] for row in rows}, {"ok", "skipped"})
        if any(row["status"] == "skipped" for row in rows):
            self.skipTest(next(row["reason"] for row in rows if row["reason"]))


if __name__ == "__main__":
    main()
