"""Intervals, against a device whose workers each have a pace of their own."""

import statistics

import harness
from priced import Priced

LAUNCH = "[dispatch]\nbatch = 1\nbaseline = none\n"
TRUE_US = 6 + 4


class Intervals(Priced):
    def test_they_hold_the_true_time_although_workers_differ_and_are_no_wider_than_needed(self):
        times = []
        for seed in range(60):
            _, results = self.run_config(LAUNCH, noise=0.002, worker_noise=0.05, seed=seed)
            times.append(results["results"][0]["host_us"])
        self.assertEqual({(time["workers"], time["samples"]) for time in times}, {(6, 31)})
        held = sum(time["ci_low"] <= TRUE_US <= time["ci_high"] for time in times)
        self.assertGreaterEqual(held, 54)
        reach = statistics.median(time["ci_high"] - time["median"] for time in times)
        self.assertLess(reach, 3 * statistics.stdev(time["median"] for time in times))

    def test_one_sample_has_no_interval_to_show(self):
        table, _ = self.run_config(f"{LAUNCH}samples = 1\n")
        self.assertNotRegex(table, r"±\d")

    def test_two_samples_give_students_interval_and_not_their_range(self):
        _, results = self.run_config(f"{LAUNCH}samples = 2\n")
        time = results["results"][0]["host_us"]
        half_range = time["median"] / time["min"]
        self.assertAlmostEqual(time["ci_high"] / time["median"] / half_range**12.706, 1, delta=0.01)


if __name__ == "__main__":
    harness.main()
