"""Two scripted devices whose costs are known, on a clock that only they advance."""

import json
import os

import harness

FOLDER = harness.BUILD / "tests/offload"
HOST = "0 0.01 0 0 0.001"
CARD = "6 4 2 0.0005 0.0001"
BYTES_AN_ELEMENT = 12  # of add
SEARCH = "op = add\ndata = resident\nsearch = 16..64Ki\nmodel = off\n"
SETTINGS = """
[global]
backend = card
baseline = host
samples = 31
warmup = 0
time = 10s
"""


def environment(card=CARD, host=HOST, noise=0.05, worker_noise=0, seed=1):
    return {
        "GPURUN_PLUGIN_PATH": str(FOLDER),
        "LD_PRELOAD": str(FOLDER / "libstopped_clock.so"),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "PRICES_card": card,
        "PRICES_host": host,
        "PRICES_NOISE": str(noise),
        "PRICES_WORKER_NOISE": str(worker_noise),
        "PRICES_SEED": str(seed),
    }


class Priced(harness.TestCase):
    def run_config(self, config, *args, **prices):
        """The table, and the saved results."""
        self.output = self.folder / "results.json"
        arguments = (f"--output={self.output}", *args)
        env = {**environment(**prices), "PRICES_WORKERS": str(self.folder / "workers")}
        done = harness.gpurun(*arguments, config=SETTINGS + config, env=env)
        self.assertEqual(done.returncode, 0, done.stderr)
        return " ".join(done.stdout.split()), json.loads(self.output.read_text())
