"""A driver can't take the run down: each fault costs only the rows that it touches."""

import json
from concurrent.futures import ThreadPoolExecutor

import harness
from scripted import PLUGIN, THREE_CASES, notes_of, rows_of, script, statuses

ALL_OK = ["ok", "ok", "ok"]
CAUSES = {
    "crash": "signal 11",
    "abort": "driver: assertion failed",
    "hang": "no answer within",
    "garble": "garbled",
    "lost": "the card fell off the bus",
    "memory": "the card is full",
}


class Faults(harness.TestCase):
    def run_both(self, env, status):
        return self.results(THREE_CASES, PLUGIN, "--backend=scripted,cpu", env=env, status=status)

    def run_unasked(self, env):
        """The plugin is one of all that there are, so nothing names it."""
        arguments = ("--format=json", PLUGIN, "--device=scripted,cpu:0", *harness.BRIEF)
        return harness.gpurun(*arguments, "--fallback=cpu", config=THREE_CASES, env=env)

    def test_a_crash_costs_no_other_case_of_its_worker(self):
        config = "[offload]\nop = add\nsize = 64\ndata = resident, shared, all\nmodel = off"
        env = script("crash", at="shared")
        results = self.results(config, PLUGIN, "--backend=scripted", env=env, status=1)
        self.assertEqual(statuses(results, "scripted:0"), ["ok", "failed", "ok"])

    def test_a_wrong_answer_gets_no_second_try(self):
        config = "[offload]\nop = add\nsize = 64\ndata = resident, shared, all\nmodel = off"
        log = self.folder / "log"
        env = {"SCRIPT_FAULT": "overrun", "SCRIPT_LOG": str(log)}
        results = self.results(config, PLUGIN, "--backend=scripted", env=env, status=1)
        self.assertEqual(statuses(results, "scripted:0"), ["wrong"] * 3)
        self.assertEqual(log.read_text().count("open"), 3)

    def test_a_fault_in_mid_suite_costs_one_row(self):
        for fault, cause in CAUSES.items():
            with self.subTest(fault):
                middle = "skipped" if fault == "memory" else "failed"
                results = self.run_both(script(fault), status=int(middle == "failed"))
                self.assertEqual(statuses(results, "scripted:0"), ["ok", middle, "ok"])
                self.assertEqual(statuses(results, "cpu:0"), ALL_OK)
                row = rows_of(results, "scripted:0")[1]
                self.assertIn(cause, row["reason"])
                self.assertIsNone(row["host_us"])
                self.assertTrue(results["complete"])

    def test_a_fault_before_any_case_costs_one_backend(self):
        trials = [(fault, at) for fault in CAUSES for at in ("load", "enumerate", "open")]
        trials = [each for each in trials if each not in (("lost", "load"), ("memory", "load"))]
        # A plugin that can't be loaded is known by its file's name.
        with ThreadPoolExecutor(4) as pool:
            runs = pool.map(lambda each: self.run_unasked(script(*each)), trials)
        for (fault, at), done in zip(trials, runs):
            with self.subTest(fault=fault, at=at):
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertIn(CAUSES[fault], done.stderr)
                results = json.loads(done.stdout)
                self.assertEqual(statuses(results, "cpu:0"), ALL_OK)
                self.assertEqual(statuses(results, "scripted:0"), [])

    def test_a_named_backend_that_crashes_is_unavailable(self):
        done = harness.gpurun(
            PLUGIN, "--backend=scripted", config=THREE_CASES, env=script("crash", "enumerate")
        )
        self.assertEqual(done.returncode, 3)
        self.assertIn("libgpurun-scripted.so", done.stderr)

    def test_a_fault_while_freeing_keeps_the_row_and_is_noted(self):
        for fault in ("crash", "abort", "hang"):
            with self.subTest(fault):
                results = self.run_both(script(fault, "free"), status=0)
                self.assertEqual(statuses(results, "scripted:0"), ALL_OK)
                notes = [notes_of(row) for row in rows_of(results, "scripted:0")]
                self.assertEqual(["release_fault" in each for each in notes], [False, True, False])
                self.assertIn(CAUSES[fault], notes[1]["release_fault"])

    def test_a_crash_at_exit_costs_nothing(self):
        for fault in ("crash", "abort"):
            with self.subTest(fault):
                results = self.run_both(script(fault, "exit"), status=0)
                self.assertEqual(statuses(results, "scripted:0"), ALL_OK)

    def test_what_a_driver_prints_stays_off_standard_output(self):
        for at in ("load", "enumerate", "case", "exit"):
            with self.subTest(at):
                done = self.run_unasked(script("noise", at))
                self.assertEqual(statuses(json.loads(done.stdout), "scripted:0"), ALL_OK)
                self.assertIn("driver noise ?[2J", done.stderr)

    def test_a_device_that_stays_broken_is_retired(self):
        latch = self.folder / "latch"
        config = THREE_CASES.replace("300", "300, 400")
        env = script("lost", SCRIPT_LATCH=str(latch))
        results = self.results(config, PLUGIN, "--backend=scripted,cpu", env=env, status=1)
        self.assertEqual(statuses(results, "scripted:0"), ["ok", "failed", "failed", "failed"])
        last = rows_of(results, "scripted:0")[-1]
        self.assertEqual(last["reason_code"], "retired")
        self.assertIn("gone for good", last["reason"])
        self.assertEqual(statuses(results, "cpu:0"), ["ok"] * 4)


class EarlyWaits(harness.TestCase):
    def test_a_wait_that_ends_before_the_work_fails_the_row(self):
        for fault, cause in (("early", "before its work had run"), ("early-copy", "went on for")):
            with self.subTest(fault):
                config = "[transfer]\nsize = 1Mi\ndirection = upload\nmemory = pinned"
                env = {"SCRIPT_FAULT": fault}
                results = self.results(config, PLUGIN, "--backend=scripted", env=env, status=1)
                (row,) = rows_of(results, "scripted:0")
                self.assertEqual((row["reason_code"], row["host_us"]), ("early_wait", None))
                self.assertIn(cause, row["reason"])


class Timers(harness.TestCase):
    def row(self, fault, *options):
        config = "[stream]\nop = copy\nsize = 100000"
        env = {"SCRIPT_FAULT": fault}
        results = self.results(config, PLUGIN, "--backend=scripted", *options, env=env)
        return results["results"][0]

    def test_a_reading_that_cannot_be_true_is_dropped_and_reported(self):
        for fault, cause in {
            "timer-zero": "zero",
            "timer-nan": "zero",
            "timer-backwards": "negative",
            "timer-wrapped": "longer than the host",
            "timer-fast": "longer than the host",
            "timer-slow": "far shorter",
            "no-stamps": "would not give",
            "no-timed-queue": "would not give",
        }.items():
            with self.subTest(fault):
                row = self.row(fault)
                self.assertEqual(row["status"], "ok")
                self.assertIsNone(row["device_us"])
                self.assertIn(cause, notes_of(row)["timer_dropped"])
                self.assertEqual(row["metrics"]["bandwidth"]["clock"], "host")

    def test_a_true_reading_is_kept(self):
        self.assertEqual(self.row("timer-true")["device_us"]["median"], 4000)

    def test_an_interval_allows_for_a_step_of_the_clock_unless_the_work_only_moves_data(self):
        config = "[stream]\nop = copy\nsize = 8\n[gemm]\nsize = 8\nvariant = naive"
        env = {"SCRIPT_FAULT": "timer-true"}
        rows = self.results(config, PLUGIN, "--backend=scripted", env=env)["results"]
        reaches = [row["device_us"]["ci_high"] / row["device_us"]["median"] for row in rows]
        self.assertEqual([round(reach, 5) for reach in reaches], [1, 1.008])

    def test_uploads_that_a_device_would_cache_have_no_device_time(self):
        config = "[transfer]\nsize = 1Mi\nmemory = pinned\nbaseline = none"
        env = {"SCRIPT_FAULT": "caching"}
        rows = self.results(config, PLUGIN, "--backend=scripted", env=env)["results"]
        timed = {row["params"]["direction"] for row in rows if row["device_us"]}
        self.assertEqual(timed, {"download", "copy"})

    def test_work_that_cannot_be_queued_ahead_is_called_submit_bound(self):
        self.assertIn("submit_bound", notes_of(self.row("no-gate")))
        self.assertIn("submit_bound", notes_of(self.row("starved")))
        self.assertNotIn("submit_bound", notes_of(self.row("none")))

    def test_a_clock_that_fell_during_a_check_is_raised_before_the_next_samples(self):
        row = self.row("dozing", "--set=stream.warmup=1")
        self.assertEqual(row["metrics"]["clock"]["value"], 2000)

    def test_a_card_that_never_reaches_its_listed_clock_is_measured_all_the_same(self):
        row = self.row("modest", "--set=stream.warmup=1")
        self.assertEqual((row["status"], row["metrics"]["clock"]["value"]), ("ok", 1500))

    def test_a_clock_has_dropped_only_from_one_that_the_card_reached(self):
        for fault, texts in {
            "capped": [],
            "sagging": ["1980 to 1500 MHz at its power limit"],
        }.items():
            with self.subTest(fault):
                config = "[gemm]\nsize = 64\nvariant = naive\nwarmup = 1"
                env = {"SCRIPT_FAULT": fault}
                (row,) = self.results(config, PLUGIN, "--backend=scripted", env=env)["results"]
                drops = notes_of(row).get("clocks_dropped", "").split("dropped from ")[1:]
                self.assertEqual(drops, texts)

    def test_a_device_time_beyond_the_hosts_is_noted(self):
        row = self.row("slowing", "--set=stream.samples=6")
        self.assertIn("longer than the host's", notes_of(row)["clocks_dropped"])


class WrongAnswers(harness.TestCase):
    def assert_wrong(self, fault, config, cause):
        env = {"SCRIPT_FAULT": fault}
        results = self.results(config, PLUGIN, "--backend=scripted", env=env, status=1)
        row = results["results"][0]
        self.assertEqual(row["status"], "wrong")
        self.assertIn(cause, row["reason"])
        self.assertEqual([row["host_us"], row["device_us"], row["metrics"]], [None, None, {}])

    def test_one_element_off_by_a_percent_in_a_2048_gemm(self):
        self.assert_wrong("one-percent", "[gemm]\nsize = 2048\nvariant = tuned", "row 0 of C")

    def test_tf32_rounding_in_a_2048_gemm(self):
        self.assert_wrong("tf32", "[gemm]\nsize = 2048\nvariant = tuned", "rounding explains")

    def test_a_write_past_the_end(self):
        self.assert_wrong(
            "overrun", "[gemm]\nsize = 8\nvariant = naive", "8 bytes past the end of C"
        )

    def test_timed_batches_that_do_nothing_after_a_good_first_run(self):
        self.assert_wrong("idle-timed", "[matvec]\nsize = 8\nbaseline = none", "never written")

    def test_empty_kernels_in_a_mode_that_runs_nothing(self):
        self.assert_wrong("idle-replay", "[dispatch]\nbatch = 5\nmode = replay", "never written")


if __name__ == "__main__":
    harness.main()
