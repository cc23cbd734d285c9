"""The main suites on every backend, and the sizes that have broken other benchmarks."""

import re

import harness

BACKENDS = ("cpu", "vulkan", "opencl", "cuda")
ORDINARY = """
[dispatch]
batch = 1, 5
mode = direct, replay
wait = spin, block
order = dependent, independent
[gemm]
size = 1, 17, 31x7x13, 64
[matvec]
size = 1, 13x7, 128x20
baseline = none
[matvec cold]
size = 1024
variant = tuned
cache = cold
baseline = none
"""
AWKWARD = """
[global]
samples = 1
[stream]
op = add
size = 16777216, 33554433
[gemm]
size = 500, 5793, 46341
variant = tuned
timeout = 3s
[matvec]
size = 1x70000, 70000x1
baseline = none
"""


class Sizes(harness.TestCase):
    def test_ordinary_cases_are_checked_and_timed_on_both_clocks(self):
        for backend in BACKENDS:
            with self.subTest(backend):
                self.need(backend)
                for row in self.results(ORDINARY, f"--backend={backend}")["results"]:
                    lacked = row["params"]["mode"] == "replay" or row["params"]["wait"] == "block"
                    if lacked and row["reason_code"] == "unsupported":
                        continue
                    self.assertEqual((row["status"], row["check"]), ("ok", "reference"), row)
                    self.assertGreaterEqual(row["host_us"]["median"], row["submit_us"]["median"])
                    self.assertGreater(row["device_us"]["median"], 0)

    def test_awkward_sizes_are_right_or_skipped_with_the_limit_named(self):
        for backend in BACKENDS:
            with self.subTest(backend):
                self.need(backend)
                rows = self.results(AWKWARD, f"--backend={backend}")["results"]
                for row in rows:
                    if row["status"] != "ok":
                        self.assertEqual(row["status"], "skipped", row)
                        self.assertGreaterEqual(len(re.findall(r"\d+", row["reason"])), 2, row)
                by_size = {row["params"]["size"]: row for row in rows}
                self.assertEqual(by_size["46341x46341x46341"]["reason_code"], "index_range")
                for size in (16777216, "1x70000", "70000x1"):
                    self.assertEqual(by_size[size]["status"], "ok", by_size[size])

    def test_sizes_that_overflow_or_exceed_memory_are_skipped(self):
        config = "[gemm]\nsize = 4Gi\n[transfer]\nsize = 1e15\n[stream]\nsize = 4e18\nop = add"
        for row in self.results(config, "--backend=cpu", status=1)["results"]:
            self.assertEqual(row["status"], "skipped", row)


if __name__ == "__main__":
    harness.main()
