"""The example backend passes conformance and runs every portable suite."""

import harness

PLUGIN = harness.BUILD / "tests/example/plugin/libgpurun-gles.so"
EVERY_SUITE = f"""
[global]
baseline = none
[dispatch]
order = dependent, independent
batch = 5
[gemm]
size = 17x33x9, 64
[matvec]
size = 13x70, 64
[matvec quantised]
size = 13x256
type = q4_k
[decode]
model = tiny
[alloc]
size = 1000
[transfer]
size = 1001
[chain]
size = 16
chains = 2
[timer]
size = 4096
source = marker
[startup]
step = readback
cache = warm
[stream]
size = 1001
[peak]
type = f32, i32
[offload]
size = 20
cache = warm
model = off
[kernel saxpy]
source = {harness.SOURCE}/configs/kernels/saxpy.kernel
entry = saxpy
size = 1000
arg.x = in f32[size] random
arg.y = inout f32[size] random
arg.a = f32 2.0
arg.n = u32 size
threads = size
group = 64
"""


class Example(harness.TestCase):
    def setUp(self):
        if not PLUGIN.exists():
            self.skipTest("it needs libegl-dev and libgles-dev")

    def test_it_conforms(self):
        done = harness.gpurun("conform", PLUGIN)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_it_runs_every_suite(self):
        rows = self.results(EVERY_SUITE, f"--plugin={PLUGIN}", "--backend=gles")["results"]
        self.assertEqual([row for row in rows if row["status"] != "ok"], [])
        self.assertEqual(len({row["suite"] for row in rows}), 13)


if __name__ == "__main__":
    harness.main()
