"""`energy = on`, against a stand-in whose power is known."""

import json
from concurrent.futures import ThreadPoolExecutor

import harness

METERED = ("--plugin", harness.BUILD / "tests/energy/libgpurun-metered.so", "--backend=metered")
COPY = "[stream]\nop = copy\nsize = 1Mi\n"
ON = "[global]\nenergy = On\n"


def notes_of(row):
    return {note["code"]: note["text"] for note in row["notes"]}


def metric(row, name):
    return row["metrics"][name]["value"]


class Energy(harness.TestCase):
    def run_on(self, meter, config, status=0):
        env = {"METER": meter, "METER_LOG": str(self.folder / f"{meter}.log")}
        return self.results(config, *METERED, status=status, env=env)["results"]

    def test_windows(self):
        """These wait for seconds, so they do it side by side."""
        checks = [self.check_figures, self.check_decode, self.check_breaking, self.check_spoiling]
        with ThreadPoolExecutor(len(checks)) as pool:
            for running in [pool.submit(check) for check in checks]:
                running.result()

    def check_figures(self):
        row, other = self.run_on("plain", f"{COPY}energy = on\n[peak]\ntype = f32")
        self.assertAlmostEqual(metric(row, "power"), 100, delta=10)
        self.assertAlmostEqual(metric(row, "idle_power"), 20, delta=4)
        self.assertEqual(row["metrics"]["energy"]["unit"], "J")
        self.assertEqual(row["metrics"]["energy"]["clock"], "device")
        self.assertEqual(row["chosen"]["meter"], "driver's counter")
        self.assertEqual(row["case"], "stream mode=direct op=copy size=1048576 wait=spin")
        self.assertEqual(row["device_us"]["samples"], 2)
        self.assertFalse({"energy", "power"} & set(other["metrics"]))
        # Both rows' two workers have ended before one more reads the meter.
        log = (self.folder / "plain.log").read_text().split()
        self.assertEqual(log, ["open", "open", "open", "read"])

    def check_decode(self):
        (row,) = self.run_on("decode", f"{ON}[decode]\nmodel = tiny\ncontext = 0")
        self.assertAlmostEqual(metric(row, "token_yield") * metric(row, "energy"), 1, delta=1e-4)
        self.assertEqual(row["metrics"]["energy"]["clock"], "host")

    def check_breaking(self):
        (row,) = self.run_on("breaks", ON + COPY)
        self.assertEqual((row["status"], row["host_us"]["samples"]), ("ok", 2))
        self.assertIn("the counter is gone", notes_of(row)["no_energy"])
        self.assertNotIn("power", row["metrics"])

    def check_spoiling(self):
        (row,) = self.run_on("spoils", ON + COPY, status=1)
        self.assertEqual(row["status"], "wrong")

    def test_without_a_meter_a_row_says_why_and_keeps_its_times(self):
        row, *others = self.run_on("absent", f"{ON}{COPY}[startup]")
        self.assertEqual((row["status"], row["host_us"]["samples"]), ("ok", 2))
        self.assertIn("tells neither the GPU's power", notes_of(row)["no_energy"])
        self.assertIn("not one process's", notes_of(others[0])["no_energy"])

    def test_a_resumed_run_reads_the_energy_that_is_missing(self):
        path, env = self.folder / "run.json", {"METER": "absent"}
        saved = self.results(ON + COPY, *METERED, env=env)
        saved["complete"], saved["results"][0]["notes"] = False, []
        path.write_text(json.dumps(saved))
        done = harness.gpurun(*METERED, f"--resume={path}", env=env)
        self.assertEqual(done.returncode, 0, done.stderr)
        (row,) = json.loads(path.read_text())["results"]
        self.assertIn("no_energy", notes_of(row))
        self.assertEqual(row["host_us"], saved["results"][0]["host_us"])

    def test_another_value_is_refused(self):
        done = harness.gpurun("--dry-run", config=f"{COPY}energy = yes")
        self.assertEqual(done.returncode, 2)
        self.assertIn("energy", done.stderr)


if __name__ == "__main__":
    harness.main()
