"""bench/repeatability.py tells true intervals from narrow and from inflated ones."""

import importlib
import sys

import harness

sys.path.append(str(harness.SOURCE / "bench"))
script = importlib.import_module("repeatability")
FIGURES = (100, 101, 102, 103, 104)


def agreement(reach):
    times = [{"median": us, "ci_low": us - reach, "ci_high": us + reach} for us in FIGURES]
    return script.agreement_of("row", times)


def verdicts(reach, clock="host", bare=0):
    return [line[-1] == "met" for line in script.judge_clock(clock, [agreement(reach)], bare)]


class Targets(harness.TestCase):
    def test_each_run_is_held_against_the_median_of_the_others(self):
        # The others' medians are 102.5, 102.5, 102, 101.5 and 101.5.
        self.assertEqual([agreement(reach).coverage for reach in (1, 2, 3)], [0.2, 0.6, 1])

    def test_narrow_inflated_and_scattered_each_miss_their_own_target(self):
        self.assertEqual(verdicts(3), [True, True, True])
        self.assertEqual(verdicts(1), [False, True, True])
        self.assertEqual(verdicts(6), [True, False, True])
        self.assertEqual(verdicts(3, "device"), [True, True, False])

    def test_scatter_that_the_bare_program_shows_too_is_no_miss(self):
        self.assertEqual([verdicts(3, "device", bare)[2] for bare in (0.03, 0.04)], [False, True])


if __name__ == "__main__":
    harness.main()
