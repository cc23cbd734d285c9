"""The webgpu backend, on lavapipe if there is no GPU."""

import subprocess
import sys

import harness
import optional_backend

HERE = harness.SOURCE / "tests/webgpu"


class WebGpu(optional_backend.Checks, harness.TestCase):
    backend = "webgpu"
    unsupported = ("pinned", "shared", "command")

    def test_wgsl_and_the_dialect_agree_with_vulkan(self):
        self.need("webgpu")
        self.need("vulkan")
        keys = optional_backend.CASES.partition("[kernel saxpy]")[2]
        config = f"[kernel a]{keys}[kernel b]{keys}source.webgpu = {HERE}/saxpy.wgsl\n"
        rows = self.results(config, "--backend=webgpu,vulkan")["results"]
        self.assertEqual([(row["status"], row["check"]) for row in rows], [("ok", "peer")] * 4)
        ours = [row["chosen"] for row in rows if row["device"].startswith("webgpu")]
        theirs = next(row["chosen"] for row in rows if row["device"].startswith("vulkan"))
        self.assertEqual([chosen["format"] for chosen in ours], ["portable", "wgsl"])
        self.assertEqual({chosen.get("loops") for chosen in ours}, {theirs.get("loops")})

    def test_without_spirv_opt_a_kernel_is_skipped_and_not_slow(self):
        self.need("webgpu")
        config = "[gemm]\nsize = 8\nvariant = tuned\nbaseline = none\n"
        env = {"PATH": str(self.folder)}
        (tuned,) = self.results(config, "--backend=webgpu", env=env, status=1)["results"]
        self.assertEqual(tuned["status"], "skipped")
        self.assertIn("install spirv-tools", tuned["reason"])

    def test_a_swap_that_wgpu_would_mistranslate_is_skipped(self):
        self.need("webgpu")
        (self.folder / "k.kernel").write_text(
            "KERNEL(k) BUFFER0(INOUT, uint, y) NO_VALUES BODY\n"
            "if (atomicCompSwap(y[0], 5u, 9u) == 5u) y[1] = 1u; END"
        )
        keys = "size = 1\nthreads = 1\ngroup = 1\narg.y = inout u32[2]\n"
        config = f"[kernel k]\nsource = {self.folder}/k.kernel\n{keys}"
        (row,) = self.results(config, "--backend=webgpu", status=1)["results"]
        self.assertEqual(row["status"], "skipped")
        self.assertIn("compare-and-swap", row["reason"])

    def test_with_no_driver_it_says_what_to_install(self):
        self.need("webgpu")
        env = {"VK_ICD_FILENAMES": str(self.folder / "none.json")}
        done = harness.gpurun("--backend=webgpu", config=optional_backend.ONE_CASE, env=env)
        self.assertEqual(done.returncode, 3)
        self.assertIn("mesa-vulkan-drivers", done.stderr)

    def test_without_its_library_a_backend_says_how_to_get_it(self):
        plugin = harness.BUILD / "tests/webgpu/libgpurun-unfetched.so"
        listing = harness.gpurun("devices", f"--plugin={plugin}").stdout
        self.assertRegex(listing, "unfetched +unavailable: .*`./quickstart add unfetched`")

    def test_the_bare_program_is_held_against_it(self):
        self.need("webgpu")
        options = ["--software", "--backend=webgpu", "--parts=dispatch", "--rounds=1"]
        script = [sys.executable, harness.SOURCE / "bench/overhead.py", f"--build={harness.BUILD}"]
        done = subprocess.run(script + options, capture_output=True, encoding="utf-8", check=False)
        rows = [line.split(" | ") for line in done.stdout.splitlines() if "| webgpu |" in line]
        self.assertEqual(len(rows), 6, done.stderr)
        self.assertTrue(all(float(row[5]) > 0 for row in rows))


if __name__ == "__main__":
    harness.main()
