"""Two ranks under Open MPI, and their files compared."""

import json
import shutil
import socket
import subprocess
import unittest

import harness
import samples


class Cluster(samples.TestCase):
    @unittest.skipUnless(shutil.which("mpirun"), "needs openmpi-bin")
    def test_each_rank_writes_its_own_file_and_the_devices_are_peers(self):
        (self.folder / "results").mkdir()
        (self.folder / "ci.ini").write_text("[dispatch]\nbatch = 1\n")
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        options = ["--backend=cpu", "--device=local-rank", "--output=results/%h-%r.json"]
        command = [*launcher, "-n", "2", harness.PROGRAM, *harness.BRIEF, *options, "ci.ini"]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=120, check=False
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        for rank in (0, 1):
            path = self.folder / "results" / f"{socket.gethostname()}-{rank}.json"
            self.assertEqual(json.loads(path.read_text(encoding="utf-8"))["host"]["rank"], rank)
        (group,) = json.loads(self.compare("--outliers", "results", "--format=json"))["groups"]
        self.assertEqual((group["backend"], group["devices"]), ("cpu", 2))


if __name__ == "__main__":
    harness.main()
