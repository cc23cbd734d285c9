"""A hundred searches of a scripted device whose crossing is known."""

import random

import harness
from priced import BYTES_AN_ELEMENT, SEARCH, Priced


class Bands(Priced):
    def test_the_band_holds_the_true_crossing_and_is_narrow(self):
        held = 0
        for seed in range(10):
            fixed = random.Random(seed).uniform(3, 60)
            truth = (fixed - 0.01) / (0.001 - 0.0001) / BYTES_AN_ELEMENT
            sections = "".join(f"[offload {trial}]\n{SEARCH}" for trial in range(10))
            _, results = self.run_config(sections, card=f"{fixed} 0 0 0 0.0001", seed=seed)
            self.assertEqual(len(results["crossovers"]), 10)
            for crossover in results["crossovers"]:
                (band,) = crossover["crossings"]
                self.assertEqual(band["to"], "device")
                self.assertLessEqual(band["high"] / band["low"], 1.5)
                self.assertAlmostEqual(band["estimate"] / truth, 1, delta=0.1)
                held += band["low"] <= truth <= band["high"]
        self.assertGreaterEqual(held, 95)


if __name__ == "__main__":
    harness.main()
