"""bench/overhead.py runs end to end, where only its figures' form is held, and sums up rightly."""

import os
import runpy
import subprocess
import sys

import harness

SCRIPT = harness.SOURCE / "bench/overhead.py"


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

    def test_both_sides_of_a_round_share_a_core_and_take_turns_to_start(self):
        cores, seen = sorted(os.sched_getaffinity(0)), []
        steps = [lambda side=side: seen.append((side, *os.sched_getaffinity(0))) for side in "ab"]
        self.script["in_turns"](3, *steps, one_core=True)
        wanted = [*[cores[0]] * 4, *[cores[1 % len(cores)]] * 2]
        self.assertEqual(seen, list(zip("abbaab", wanted)))
        self.assertEqual(sorted(os.sched_getaffinity(0)), cores)

    def test_too_fast_misses_as_too_slow_does(self):
        agrees = self.script["dispatch_agrees"]
        self.assertEqual([agrees(us, 100) for us in (94, 96, 104, 106)], [False, True, True, False])
        self.assertEqual([agrees(us, 5) for us in (4.4, 4.6, 5.4, 5.6)], [False, True, True, False])


if __name__ == "__main__":
    harness.main()
