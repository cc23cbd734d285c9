"""What a user sees when the OpenCL loader, platform or device is missing or limited."""

import json
import subprocess

import harness
from harness import BUILD, gpurun

GEMM = "[gemm]\nsize = 33\nvariant = naive\n"


class Missing(harness.TestCase):
    def assert_unavailable(self, env, *parts):
        done = gpurun("--backend=opencl", config=GEMM, env=env)
        self.assertEqual(done.returncode, 3, done.stderr)
        for part in parts:
            self.assertIn(part, done.stderr)

    def test_a_loader_that_does_not_load_names_its_package(self):
        (self.folder / "libOpenCL.so.1").write_text("")
        env = {"LD_LIBRARY_PATH": str(self.folder)}
        self.assert_unavailable(env, "no OpenCL loader", "ocl-icd-libopencl1")

    def test_no_platform_names_a_driver_to_install(self):
        self.need("opencl")
        env = {"OCL_ICD_VENDORS": str(self.folder)}
        self.assert_unavailable(env, "no OpenCL platform:", "pocl-opencl-icd")

    def test_a_missing_clblast_skips_the_library_row(self):
        self.need("opencl")
        (self.folder / "libclblast.so.1").write_text("")
        config = GEMM + "[gemm library]\nsize = 33\nvariant = library\n"
        env = {"LD_LIBRARY_PATH": str(self.folder)}
        naive, library = self.results(config, "--backend=opencl", env=env)["results"]
        self.assertEqual((naive["status"], library["status"]), ("ok", "skipped"))
        self.assertIn("libclblast-dev", library["reason"])


class Pocl(harness.TestCase):
    """PoCL alone, whatever else the machine has."""

    def setUp(self):
        super().setUp()
        self.env = {"OCL_ICD_VENDORS": "pocl.icd"}
        self.need("opencl")
        if gpurun("conform", "opencl", "--check=options", env=self.env).returncode == 3:
            self.skipTest("no PoCL")

    def rows(self, config, status=0, **env):
        found = self.results(config, "--backend=opencl", status=status, env={**self.env, **env})
        return found["results"]

    def test_a_platform_without_a_device_says_so(self):
        done = gpurun("--backend=opencl", config=GEMM, env={**self.env, "POCL_DEVICES": "none"})
        self.assertEqual(done.returncode, 3)
        self.assertIn("no OpenCL platform has a device", done.stderr)

    def test_a_buffer_over_the_limit_is_skipped_with_both_numbers(self):
        config = "[alloc]\nsize = 300Mi, 1k\nmemory = device\nstep = alloc\n"
        large, small = self.rows(config, POCL_MEMORY_LIMIT="1")
        self.assertEqual((large["status"], small["status"]), ("skipped", "ok"))
        self.assertRegex(large["reason"], "(314572800|300 MiB).*(268435456|256 MiB)")

    def test_small_groups_still_give_a_right_product(self):
        (row,) = self.rows("[gemm]\nsize = 33\nvariant = tiled\n", POCL_MAX_WORK_GROUP_SIZE="64")
        self.assertEqual((row["status"], row["check"]), ("ok", "reference"))

    def test_groups_of_32_threads_lose_no_row(self):
        config = "[dispatch]\nbatch = 1\n[gemm]\nsize = 33\nvariant = tuned\n"
        rows = self.rows(config, POCL_MAX_WORK_GROUP_SIZE="32")
        self.assertEqual([row["reason"] for row in rows], [None] * 2)

    def test_a_kernel_that_does_not_compile_fails_its_row_and_the_next_runs(self):
        config = GEMM + "[transfer]\nsize = 64\ndirection = upload\nmemory = pinned\n"
        gemm, transfer = self.rows(config, 1, POCL_EXTRA_BUILD_FLAGS="-Dget_global_id=@")
        self.assertEqual((gemm["status"], gemm["reason_code"]), ("failed", "compile"))
        self.assertIn("error", gemm["reason"])
        self.assertEqual(transfer["status"], "ok")

    def test_build_options_reach_the_compiler_and_the_results(self):
        config = "[backend opencl]\nbuild_options = -Dget_global_id=@\n" + GEMM
        found = self.results(config, "--backend=opencl", status=1, env=self.env)
        self.assertEqual(found["results"][0]["reason_code"], "compile")
        self.assertIn("-Dget_global_id=@", json.dumps(found["devices"]))

    def test_replay_is_skipped_and_the_waits_are_named(self):
        config = (
            "[dispatch]\nbatch = 1\norder = dependent\nmode = direct, replay\nwait = spin, block"
        )
        rows = {(r["params"]["mode"], r["params"]["wait"]): r for r in self.rows(config)}
        self.assertEqual(rows["replay", "spin"]["status"], "skipped")
        self.assertIn("clFinish", rows["direct", "spin"]["chosen"].values())
        self.assertIn("clSetEventCallback", rows["direct", "block"]["chosen"].values())

    def test_the_bare_program_times_what_opencl_has(self):
        program = BUILD / "bench/bare-opencl"
        if not program.exists():
            self.skipTest("bare-opencl was not built")
        cases = ["dispatch:5:direct:block:independent", "download:4096", "dispatch:1:replay"]
        lines = subprocess.check_output([program, "--seconds", "0.001", *cases], text=True)
        dispatch, download, replay = map(json.loads, lines.splitlines())
        self.assertGreater(dispatch["host_us"], 0)
        self.assertAlmostEqual(download["gbps"], 4.096 / download["host_us"], delta=0.01)
        self.assertTrue(replay["unsupported"])
        refused = subprocess.run([program, "dispatch:0"], capture_output=True, check=False)
        self.assertEqual(refused.returncode, 2)


if __name__ == "__main__":
    harness.main()
