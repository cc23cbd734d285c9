"""bench/overhead.py runs end to end, where only its figures' form is held, and sums up rightly."""

import runpy
import subprocess
import sys
from types import SimpleNamespace

import harness

SCRIPT = harness.SOURCE / "bench/overhead.py"
sys.path.append(str(SCRIPT.parent))


def overhead(*args):
    command = [sys.executable, SCRIPT, *args]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


class Overhead(harness.TestCase):
    def test_each_ratio_is_gpuruns_figure_over_the_bare_one(self):
        self.need("opencl")
        done = overhead(
            f"--build={harness.BUILD}",
            "--software",
            "--backend=opencl",
            "--parts=dispatch",
            "--rounds=1",
        )
        rows = [line.split(" | ") for line in done.stdout.splitlines() if "| opencl |" in line]
        self.assertLessEqual({"1", "5", "100"}, {row[3] for row in rows}, done.stderr)
        for row in rows:
            ours, bare, ratio = map(float, row[4:7])
            self.assertAlmostEqual(ours / bare / ratio, 1, delta=0.05)
        self.assertEqual(done.returncode, 1 if "missed" in done.stdout else 0)

    def test_a_missing_build_is_named(self):
        done = overhead(f"--build={self.folder}")
        self.assertEqual(done.returncode, 2)
        self.assertIn(f"{self.folder}/gpurun", done.stderr)


class Statistics(harness.TestCase):
    script = runpy.run_path(str(SCRIPT))

    def test_a_tenth_of_the_rounds_is_dropped_at_each_end(self):
        self.assertEqual(self.script["trimmed_mean"]([900, *[10] * 5, 1, *[14] * 3]), 11.5)
        self.assertEqual(self.script["trimmed_mean"]([1, 2, 6]), 3)

    def test_a_state_that_both_sides_share_leaves_the_interval_narrow(self):
        bare = [10, 14] * 50
        for bound in self.script["ratio_interval"]([1.1 * time for time in bare], bare):
            self.assertAlmostEqual(bound, 1.1)

    def test_noise_on_one_side_widens_the_interval(self):
        # The trimmed mean's standard error is 2 / (0.8 * sqrt(100)), of a mean of 12.
        low, high = self.script["ratio_interval"]([10, 14] * 50, [12] * 100)
        self.assertAlmostEqual(low, 1 - 1.96 * 0.25 / 12, delta=0.006)
        self.assertAlmostEqual(high, 1 + 1.96 * 0.25 / 12, delta=0.006)

    def test_the_sides_take_turns_to_start_and_run_their_cases_in_one_order(self):
        order = [(batch, wait) for batch in (100, 5, 1) for wait in ("spin", "block")]
        seen = []

        def rows(api, config):
            seen.append("gpurun")
            params = [{"batch": batch, "mode": "direct", "wait": wait} for batch, wait in order]
            return [{"params": each, "status": "ok", "host_us": {"median": 9}} for each in params]

        def bare(api, cases, seconds):
            seen.append(cases)
            return dict.fromkeys(cases, 9), None

        device = {"properties": {"modes": "direct", "wait.spin": "", "wait.block": ""}}
        options = SimpleNamespace(rounds=2)
        bench = SimpleNamespace(
            devices={"api": device}, options=options, rows=rows, bare=bare, verdict=str
        )
        list(self.script["dispatch_rows"](bench, "api"))
        cases = [f"dispatch:{batch}:direct:{wait}" for batch, wait in order]
        self.assertEqual(seen, ["gpurun", cases, cases, "gpurun"])

    def test_too_fast_misses_as_too_slow_does(self):
        agrees = self.script["dispatch_agrees"]
        self.assertEqual([agrees(us, 100) for us in (94, 96, 104, 106)], [False, True, True, False])
        self.assertEqual([agrees(us, 5) for us in (4.4, 4.6, 5.4, 5.6)], [False, True, True, False])


if __name__ == "__main__":
    harness.main()
