"""A run of three cases that hangs in the third, for tests to interrupt."""

import json
import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import harness
from scripted import PLUGIN, THREE_CASES, script

HANGS_AT_THIRD = script("hang", SCRIPT_BYTES="1200")
ARRAYS = 2  # of a copy
PATIENT = THREE_CASES.replace("500ms", "60s")
ON_SCRIPTED = (PLUGIN, "--backend=scripted", *harness.BRIEF)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class TestCase(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.output = self.folder / "results.json"
        self.log = self.folder / "log"
        self.config = self.folder / "run.ini"
        self.config.write_text(PATIENT)

    def logged(self, what):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [int(line.split()[1]) for line in lines if line.startswith(what)]

    def saved(self):
        return json.loads(self.output.read_text())

    def start_and_reach_the_hang(self, *args, stdout=subprocess.DEVNULL):
        self.log.unlink(missing_ok=True)
        process = subprocess.Popen(
            [harness.PROGRAM, *ON_SCRIPTED, f"--output={self.output}", *args, self.config],
            env={**os.environ, **HANGS_AT_THIRD, "SCRIPT_LOG": str(self.log)},
            stdout=stdout,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.addCleanup(process.stderr.close)
        self.addCleanup(process.kill)
        wait_until(lambda: 1200 in self.logged("alloc"))
        return process

    def assert_no_worker_is_left(self):
        wait_until(lambda: not any(map(is_running, self.logged("open"))))

    def assert_resume_measures_only_the_rest(self, *args):
        self.log.unlink()
        done = harness.gpurun(*args, env={"SCRIPT_LOG": str(self.log)})
        self.assertEqual(done.returncode, 0, done.stderr)
        # Two samples, so two workers: the first two cases have had one each.
        arrays = Counter(self.logged("alloc"))
        self.assertEqual(arrays, {400: ARRAYS, 800: ARRAYS, 1200: 2 * ARRAYS})
        self.assertTrue(self.saved()["complete"])
        self.assertEqual(
            [row["params"]["size"] for row in self.saved()["results"]], [100, 200, 300]
        )
        self.assertEqual(list(self.folder.glob("*.journal")), [])
