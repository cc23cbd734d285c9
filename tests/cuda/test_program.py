"""The whole program on CUDA: against the stand-in driver, and on a GPU where there is one."""

import json

from harness import BRIEF, BUILD, TestCase, gpurun, main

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
