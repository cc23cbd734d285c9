"""Runs the built program as a user would."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["GPURUN_BUILD"])
SOURCE = Path(os.environ["GPURUN_SOURCE"])
PROGRAM = BUILD / "gpurun"
# Few samples: tests check answers and plumbing, never speed.
BRIEF = ("--set", "global.samples=2", "--set", "global.warmup=0")


def gpurun(*args, config=None, env=None, cwd=None, timeout=500):
    """The finished process. `config` is INI text for standard input."""
    command = [str(PROGRAM), *map(str, args), *(["-"] if config is not None else [])]
    return subprocess.run(
        command,
        input=config or "",
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=timeout,
        check=False,
    )


@functools.cache
def available_backends():
    listing = json.loads(gpurun("devices", "--format=json").stdout)
    return {device["backend"] for device in listing["devices"]}


class TestCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def need(self, backend):
        """Skips without the backend, unless GPURUN_TEST_REQUIRE lists it."""
        if backend not in available_backends():
            self.assertNotIn(backend, os.environ.get("GPURUN_TEST_REQUIRE", "").split(","))
            self.skipTest(f"no {backend} device")

    def results(self, config, *args, status=0, env=None):
        """The parsed results of a brief run that must end with `status`."""
        done = gpurun("--format=json", *BRIEF, *args, config=config, env=env)
        self.assertEqual(done.returncode, status, done.stderr + done.stdout[-4000:])
        return json.loads(done.stdout)


def main():
    """Exits with 77, which ctest shows as a skip, if every test was skipped."""
    result = unittest.main(exit=False).result
    if not result.wasSuccessful():
        sys.exit(1)
    skipped = [test for test, _ in result.skipped if not hasattr(test, "test_case")]
    sys.exit(77 if len(skipped) >= result.testsRun else 0)
