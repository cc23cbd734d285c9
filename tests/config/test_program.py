"""Configs and `gpurun suites`, through the built program."""

import resource
import subprocess

import harness

MIB = 1 << 20


class Suites(harness.TestCase):
    def test_the_manual_is_current(self):
        self.assertEqual(
            (harness.SOURCE / "docs/suites.md").read_text(encoding="utf-8"),
            harness.gpurun("suites", "--format=markdown").stdout,
            "run: build/gpurun suites --format=markdown > docs/suites.md",
        )

    def test_a_suite_shows_its_keys_and_defaults(self):
        text = harness.gpurun("suites", "MATVEC").stdout
        self.assertRegex(text, r"(?s)\n  cache .*warm, cold; default: warm")

    def test_a_misspelt_suite_gets_a_hint(self):
        done = harness.gpurun("suites", "gem")
        self.assertEqual(done.returncode, 2)
        self.assertIn("did you mean 'gemm'", done.stderr)


class Configs(harness.TestCase):
    def test_every_shipped_config_loads_without_a_warning(self):
        paths = sorted((harness.SOURCE / "configs").glob("*.ini"))
        self.assertTrue(paths)
        for path in paths:
            done = harness.gpurun("--dry-run", path)
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertNotIn("warning", done.stderr)

    def test_a_list_that_may_be_one_number_gets_a_warning(self):
        for sizes, warned in {
            "1,500": True,
            "64,128": False,
            "256,128": False,
            "65, 536": False,
        }.items():
            done = harness.gpurun("--dry-run", config=f"[stream]\nop = add\nsize = {sizes}")
            self.assertEqual((done.returncode, done.stdout.count("size=")), (0, 2), sizes)
            self.assertEqual("is read as a list" in done.stderr, warned, sizes)

    def test_a_misspelt_backend_is_named_with_its_line_before_any_driver_loads(self):
        config = "[global]\nbackend = CPU, cuad\n[backend cpuu]\n[gemm]\nbaseline = cup\n"
        done = harness.gpurun("--dry-run", config=config)
        self.assertEqual(done.returncode, 2)
        for line, typo, meant in ((2, "cuad", "cuda"), (3, "cpuu", "cpu"), (5, "cup", "cpu")):
            self.assertIn(f":{line}: unknown backend '{typo}'; did you mean '{meant}'", done.stderr)

    def test_another_machines_backend_may_be_named(self):
        config = "[global]\nbackend = metal\nbaseline = none\n[backend metal]\n[gemm]\n"
        self.assertEqual(harness.gpurun("--dry-run", config=config).returncode, 0)

    def test_oversized_configs_are_refused_in_256_mib(self):
        if b"__asan_init" in harness.PROGRAM.read_bytes():
            self.skipTest("AddressSanitizer can't start under a memory cap")
        texts = {
            "one range": "[gemm]\nsize = 1..9e18+1\n",
            "many sections": "".join(f"[gemm {i}]\n" for i in range(80000)),
            "one list": "[gemm]\nsize = " + "1,2,3,4,5,6,7,8,\n" * 60000,
            "many errors": "[gemm]\n" + "x=1\n" * 250000,
        }
        for name, text in texts.items():
            done = subprocess.run(
                [harness.PROGRAM, "--dry-run", "-"],
                input=text.encode(),
                capture_output=True,
                check=False,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (256 * MIB,) * 2),
            )
            self.assertEqual(done.returncode, 2, name)
            self.assertRegex(done.stderr[-200:], rb"too many cases|249000 more errors", name)


if __name__ == "__main__":
    harness.main()
