"""bench/overhead.py runs end to end. Its figures mean nothing here, so only their form is held."""

import subprocess
import sys

import harness


def overhead(*args):
    command = [sys.executable, harness.SOURCE / "bench/overhead.py", *args]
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


if __name__ == "__main__":
    harness.main()
