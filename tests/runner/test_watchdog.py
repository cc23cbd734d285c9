"""A slow card that the system resets when one submission passes 400 ms."""

import harness
from scripted import PLUGIN

SMALL = "[dispatch small]\nbatch = 2\n"
TOO_LONG = {
    "one launch": "[stream]\nop = copy\nsize = 32Mi\n",
    "one copy": "[transfer]\nsize = 128Mi\ndirection = copy\nbaseline = none\n",
    "many launches": "[dispatch]\nbatch = 5000\n",
}


class Watchdog(harness.TestCase):
    def rows(self, config, status=0):
        env = {"SCRIPT_FAULT": "watchdog"}
        return self.results(config, PLUGIN, "--backend=scripted", env=env, status=status)["results"]

    def test_work_that_would_reset_the_card_is_skipped_before_it_runs(self):
        for name, config in TOO_LONG.items():
            with self.subTest(name):
                long, small = self.rows(config + SMALL)
                self.assertEqual((long["reason_code"], small["status"]), ("watchdog", "ok"))
                self.assertIn("after 400 ms", long["reason"])

    def test_a_tiny_case_does_not_predict_that_a_small_one_is_too_long(self):
        self.need("opencl")
        config = "[chain]\nop = add\nlength = 3\nchains = 100\nsize = 1, 100000\n"
        config += "[backend opencl]\nwatchdog_ms = 2000\n"
        rows = self.results(config, "--backend=opencl")["results"]
        self.assertEqual([row["status"] for row in rows], ["ok", "ok"])

    def test_the_user_may_say_that_there_is_none(self):
        config = "[backend scripted]\nwatchdog_ms = 0\n" + TOO_LONG["many launches"]
        self.assertEqual(self.rows(config, status=1)[0]["reason_code"], "device_lost")

    def test_a_time_that_is_no_number_is_refused(self):
        config = "[backend cpu]\nwatchdog_ms = 2s\n" + SMALL
        done = harness.gpurun("--backend=cpu", config=config)
        self.assertEqual(done.returncode, 2)
        self.assertIn("whole number of milliseconds", done.stderr)

    def test_cold_copies_that_are_made_in_pieces_are_all_right(self):
        config = "[backend cpu]\nwatchdog_ms = 60000\n[matvec]\nsize = 3001x2003\nvariant = tuned\n"
        config += "cache = cold\nsamples = 1\nwarmup = 20\n"
        done = harness.gpurun("--backend=cpu", config=config)
        self.assertEqual(done.returncode, 0, done.stdout)


if __name__ == "__main__":
    harness.main()
