"""What holds for each backend that `./quickstart add` fetches."""

import json

import harness

CASES = f"""
[global]
baseline = none
[dispatch]
order = dependent, independent
batch = 5
[gemm]
size = 17x33x9
[matvec]
size = 13x70
[alloc]
size = 1001
[transfer]
size = 1001
[chain]
size = 16
chains = 2
[timer]
size = 4097
allocate = inside
source = marker, command
[startup]
step = readback
cache = warm
[stream]
size = 1001
op = triad, dot
[peak]
type = f32
[offload]
op = add
size = 20
cache = warm
model = off
[kernel saxpy]
source = {harness.SOURCE}/configs/kernels/saxpy.kernel
size = 1000
arg.x = in f32[size] random
arg.y = inout f32[size] random
arg.a = f32 2.0
arg.n = u32 size
threads = size
group = 64
"""
ONE_CASE = "[dispatch]\nbatch = 1\n"


class Checks:
    """Mixed into a harness.TestCase that sets these."""

    backend = ""
    unsupported = ()  # what the API lacks, as values of rows' params

    def test_it_conforms(self):
        self.need(self.backend)
        done = harness.gpurun("conform", self.backend)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_it_runs_every_suite_and_its_timer_is_trusted(self):
        self.need(self.backend)
        options = (f"--backend={self.backend}", "--set", "global.samples=1")
        rows = self.results(CASES, *options)["results"]
        self.assertEqual(len({row["suite"] for row in rows if row["status"] == "ok"}), 12)
        for row in rows:
            lacked = any(value in self.unsupported for value in row["params"].values())
            self.assertEqual(row["status"], "skipped" if lacked else "ok", row)
            if row["suite"] == "timer" and not lacked:
                verdicts = [note["text"] for note in row["notes"] if note["code"] == "verdict"]
                self.assertRegex(verdicts[0], "^trusted")

    def test_it_runs_only_when_it_is_named(self):
        unnamed = self.results(ONE_CASE, "--device=all")
        self.assertNotIn(self.backend, json.dumps([unnamed["devices"], unnamed["unavailable"]]))
        if self.backend in harness.available_backends():
            rows = self.results(ONE_CASE, f"--device={self.backend}:0")["results"]
            self.assertEqual([row["device"] for row in rows], [f"{self.backend}:0"])
        else:
            done = harness.gpurun(f"--backend={self.backend}", config=ONE_CASE)
            self.assertEqual(done.returncode, 3)
            self.assertRegex(done.stderr, f"./quickstart add {self.backend}|install ")
