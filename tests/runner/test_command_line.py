"""Flags, device selection and exit statuses."""

import json
import os
import pty
import shutil
import subprocess

import harness
from scripted import PLUGIN, notes_of, rows_of, script

ONE_CASE = "[dispatch]\nbatch = 1"
MIXED = {
    "SCRIPT_GPUS": "software@ integrated@0000:00:02.0 discrete@0000:81:00.0 discrete@0000:3b:00.0"
}
NO_DRIVERS = {"VK_ICD_FILENAMES": "/missing.json", "VK_DRIVER_FILES": "/missing.json"}


class Selection(harness.TestCase):
    def devices(self, *args, env=None):
        results = self.results(ONE_CASE, PLUGIN, *args, env={**MIXED, **(env or {})})
        return [row["device"] for row in results["results"]]

    def test_each_way_of_naming_a_device(self):
        for device, indices in {
            None: [2],
            "all": [0, 1, 2, 3],
            "gpu": [1, 2, 3],
            "scripted:1": [1],
            "3": [3],
            "INTEGR": [1],
            "0, 3": [0, 3],
        }.items():
            with self.subTest(device):
                flags = [f"--device={device}"] if device else []
                self.assertEqual(
                    self.devices("--backend=scripted", *flags), [f"scripted:{i}" for i in indices]
                )

    def test_the_cpu_stays_when_a_gpu_is_named(self):
        self.assertEqual(
            self.devices("--backend=scripted,cpu", "--device=integrated"), ["scripted:1", "cpu:0"]
        )

    def ranks(self, gpus, count):
        flags = ("--backend=scripted", "--device=local-rank")
        chosen = (
            self.devices(*flags, env={"SCRIPT_GPUS": gpus, "SLURM_LOCALID": str(rank)})
            for rank in range(count)
        )
        return [int(device.split(":")[1]) for (device,) in chosen]

    def test_local_rank_counts_discrete_gpus_by_pci_address_and_wraps(self):
        self.assertEqual(self.ranks(MIXED["SCRIPT_GPUS"], 3), [3, 2, 3])
        self.assertEqual(self.ranks("software@ integrated@0000:00:02.0", 1), [1])

    def test_local_rank_counts_a_card_of_two_drivers_once_but_each_of_its_partitions(self):
        a, b = "0000:0a:00.0", "0000:10:00.0"
        self.assertEqual(self.ranks(f"open@{b} open@{a} closed@{a} closed@{b}", 3), [1, 0, 1])
        self.assertEqual(self.ranks(f"part@{a} part@{a}", 2), [0, 1])

    def test_each_launchers_local_rank_goes_before_that_of_the_job_around_it(self):
        for variable in (
            "OMPI_COMM_WORLD_LOCAL_RANK",
            "MV2_COMM_WORLD_LOCAL_RANK",
            "MPI_LOCALRANKID",
            "PALS_LOCAL_RANKID",
            "PMI_LOCAL_RANK",
            "FLUX_TASK_LOCAL_ID",
        ):
            with self.subTest(variable):
                env = {variable: "1", "SLURM_LOCALID": "0"}
                chosen = self.devices("--backend=scripted", "--device=local-rank", env=env)
                self.assertEqual(chosen, ["scripted:2"])

    def test_a_device_that_is_listed_as_unusable_is_passed_over(self):
        env = {"SCRIPT_GPUS": "ancient@0000:01:00.0 software@"}
        for flags in ([], ["--device=all"]):
            self.assertEqual(self.devices("--backend=scripted", *flags, env=env), ["scripted:1"])

    def test_fallback_stands_in_for_an_unavailable_backend(self):
        self.assertEqual(self.devices("--backend=metal", "--fallback=cpu"), ["cpu:0"])

    def test_refusals_name_the_cause(self):
        for args, status, cause in (
            (["--backend=metal"], 3, "metal is unavailable"),
            (["--backend=scriptd"], 2, "did you mean 'scripted'"),
            (["--backend=cpu", "--device=cpu:7"], 3, "no device matches 'cpu:7'"),
            (["--backend=cpu", "--device=gpu"], 3, "no device matches 'gpu'"),
            (["--device=0"], 2, "needs a single backend"),
            (["--backend=cpu", "--device=local-rank"], 2, "SLURM_LOCALID"),
            (["--backend=cpu", "--set", "backend cpu.thread=2"], 2, "thread"),
            (["--bakend=cpu"], 2, "did you mean '--backend'"),
            (["--format=jsn"], 2, "did you mean 'json'"),
            (["--stat=max"], 2, "median"),
            (["--repeat=0"], 2, "--repeat"),
            (["--output=results.xls"], 2, "extension"),
            (["--resume"], 2, "needs a results file"),
            (["other.ini"], 2, "one config file"),
        ):
            with self.subTest(args):
                done = harness.gpurun(PLUGIN, *args, config=ONE_CASE)
                self.assertEqual((done.returncode, done.stdout), (status, ""))
                self.assertIn(cause, done.stderr)

    def test_with_no_gpu_driver_it_says_why_and_runs_on_the_cpu(self):
        env = {**NO_DRIVERS, "OCL_ICD_VENDORS": str(self.folder), "CUDA_VISIBLE_DEVICES": ""}
        results = self.results(ONE_CASE, env=env)
        self.assertEqual([row["device"] for row in results["results"]], ["cpu:0"])
        built = {path.stem.split("-")[1] for path in harness.BUILD.glob("libgpurun-*.so")}
        self.assertEqual({each["backend"] for each in results["unavailable"]}, built - {"cpu"})
        for name in ("table", "summary", "csv"):
            done = harness.gpurun(f"--format={name}", *harness.BRIEF, config=ONE_CASE, env=env)
            said = (done.stdout + done.stderr).count("unavailable")
            self.assertEqual(said, len(results["unavailable"]), done.stdout + done.stderr)

    def test_plugins_come_from_the_path_and_never_the_current_folder(self):
        shutil.copy(PLUGIN.split("=")[1], self.folder)
        for path, found in ((str(self.folder), True), (":", False)):
            env = {"GPURUN_PLUGIN_PATH": path}
            done = harness.gpurun("--backend=scripted", config=ONE_CASE, env=env, cwd=self.folder)
            self.assertEqual(done.returncode, 0 if found else 3, done.stderr)


class Running(harness.TestCase):
    def test_dry_run_and_bad_input_load_no_driver(self):
        env = script("abort", "load")
        done = harness.gpurun(PLUGIN, "--dry-run", config="[gemm]\nsize = 8, 16", env=env)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertIn("size=16x16x16", done.stdout)
        done = harness.gpurun(PLUGIN, config="[gemm]\nvarient = naive", env=env)
        self.assertEqual(done.returncode, 2)
        self.assertNotIn("assertion", done.stderr)

    def test_repeat_uses_fresh_workers_for_each_measurement(self):
        log = self.folder / "log"
        flags = (PLUGIN, "--backend=scripted", "--repeat=3")
        results = self.results("[dispatch]\nbatch = 1, 2", *flags, env={"SCRIPT_LOG": str(log)})
        workers = {line for line in log.read_text().splitlines() if line.startswith("open")}
        self.assertEqual(len(workers), 3 * 2)
        for row in results["results"]:
            self.assertEqual((len(row["host_us"]["runs"]), row["host_us"]["samples"]), (3, 6))
            self.assertEqual(row["host_us"]["median"], sorted(row["host_us"]["runs"])[1])

    def test_devices_take_turns_worker_by_worker(self):
        log = self.folder / "log"
        env = {"SCRIPT_LOG": str(log), "SCRIPT_GPUS": "discrete@0000:01:00.0 discrete@0000:02:00.0"}
        config = "[stream]\nop = copy\nsize = 100, 200\nbaseline = none"
        flags = (PLUGIN, "--backend=scripted", "--device=all", "--set=global.samples=4")
        self.results(config, *flags, env=env)
        words = [line.split() for line in log.read_text().splitlines()]
        # Each is opened once more at the start, to be described.
        self.assertEqual([index for what, index in words if what == "device"], ["0", "1"] * 5)

    def compile_on_two_gpus(self, **env):
        """The workers in the order of their opening, and each one's kernels."""
        log, compiled = self.folder / "log", self.folder / "kernels"
        env |= {"SCRIPT_LOG": str(log), "SCRIPT_KERNELS": str(compiled)}
        env["SCRIPT_GPUS"] = "discrete@0000:01:00.0 discrete@0000:02:00.0"
        config = "[gemm]\nsize = 64\nvariant = tuned\nsamples = 1"
        results = self.results(config, PLUGIN, "--backend=scripted", "--device=all", env=env)
        self.assertEqual([row["status"] for row in results["results"]], ["ok", "ok"])
        made = [line.split() for line in compiled.read_text().splitlines()]
        opened = [line.split()[1] for line in log.read_text().splitlines() if "open" in line]
        return [[entry for entry, by in made if by == worker] for worker in opened]

    def test_the_workers_that_describe_the_gpus_compile_what_the_trials_will_need(self):
        first, second, *measuring = self.compile_on_two_gpus()
        self.assertTrue(first)
        self.assertEqual([second, *measuring], [first] * 3)

    def test_a_crash_in_compiling_ahead_costs_no_row(self):
        self.compile_on_two_gpus(SCRIPT_FAULT="crash", SCRIPT_AT="compile")

    def test_ranks_that_share_their_cores_measure_no_cpu_baseline(self):
        if len(os.sched_getaffinity(0)) < os.cpu_count():
            self.skipTest("this process is bound to some of the cores")
        for ranks, devices in (("1", {"cpu:0", "scripted:0"}), ("2", {"scripted:0"})):
            env = {"SLURM_LOCALID": "0", "SLURM_NTASKS_PER_NODE": ranks}
            config = "[matvec]\nsize = 8\nvariant = tuned\ncache = warm"
            rows = self.results(config, PLUGIN, "--backend=scripted", env=env)["results"]
            self.assertEqual({row["device"] for row in rows}, devices)
        self.assertIn("other ranks share", str(rows[0]["notes"]))

    def test_a_worker_that_overlap_has_changed_takes_no_more_cases(self):
        for fault, mode, order, workers in (
            ("lingering", "direct", "independent", 4),
            ("lingering", "replay", "independent", 2),
            ("lingering", "direct", "dependent", 2),
            ("none", "direct", "independent", 2),
        ):
            log = self.folder / f"{fault}-{mode}-{order}"
            config = f"[dispatch]\nbatch = 2, 3\nmode = {mode}\norder = {order}"
            env = {"SCRIPT_FAULT": fault, "SCRIPT_LOG": str(log)}
            self.results(config, PLUGIN, "--backend=scripted", env=env)
            self.assertEqual(log.read_text().count("open"), workers, log.name)

    def test_only_a_sleeping_wait_gets_20_ms_of_uncounted_work_before_its_samples(self):
        moments = {}
        for wait in ("spin", "block"):
            log = self.folder / wait
            config = f"[dispatch]\nbatch = 1\nwait = {wait}\ntime = 10s\nwarmup = 900\nsamples = 1"
            results = self.results(
                config, PLUGIN, "--backend=scripted", env={"SCRIPT_PACE": str(log)}
            )
            self.assertEqual(results["results"][0]["host_us"]["samples"], 1)
            lines = [line.split() for line in log.read_text().splitlines()]
            moments[wait] = [int(moment) for kind, moment in lines if kind == wait]
        self.assertLess(len(moments["spin"]), 920)
        # The first run and the warm-up come before, and the check's batch after.
        self.assertGreaterEqual(moments["block"][-2] - moments["block"][900], 20000)

    def test_the_baseline_is_the_tuned_cpu_kernel_measured_once(self):
        results = self.results("[matvec]\nsize = 8", PLUGIN, "--backend=scripted")
        (rival,) = rows_of(results, "cpu:0")
        self.assertEqual(rival["params"]["variant"], "tuned")
        self.assertEqual(
            [row["baseline"] for row in rows_of(results, "scripted:0")],
            [{"device": "cpu:0", "case": rival["case"]}] * 2,
        )

    def test_a_case_that_would_pass_the_timeout_is_skipped_with_both_numbers(self):
        config = "[gemm]\nsize = 8000\nvariant = naive\ntimeout = 1s"
        (row,) = self.results(config, "--backend=cpu", status=1)["results"]
        self.assertEqual((row["status"], row["reason_code"]), ("skipped", "time_limit"))
        self.assertRegex(row["reason"], r"predict [\d.]+ s .* timeout is 1 s")

    def test_a_misspelt_command_or_backend_is_quoted_as_typed(self):
        for args, cause in [
            (["compar", "a.json"], "did you mean 'compare'"),
            (["--backend=vulcan"], "--backend=vulcan: unknown backend"),
        ]:
            done = harness.gpurun(*args)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)

    def test_an_interval_that_stays_wide_is_noted(self):
        config = "[stream]\nop = copy\nsize = 1Mi\ntime = 1us\nnoise = 0.0001%"
        done = harness.gpurun("--backend=cpu", "--format=json", config=config)
        self.assertIn("unconverged", notes_of(json.loads(done.stdout)["results"][0]))

    def on_a_terminal(self, **env):
        ours, theirs = pty.openpty()
        process = subprocess.Popen(
            [harness.PROGRAM, "--backend=cpu", "--set", "global.idle=60ms", *harness.BRIEF, "-"],
            stdin=subprocess.PIPE,
            stdout=theirs,
            stderr=theirs,
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **env},
        )
        os.close(theirs)
        process.communicate(b"[dispatch]\nbatch = 1..6+1")
        shown = os.read(ours, 1 << 16).decode()
        os.close(ours)
        return shown

    def test_progress_and_colour_are_for_terminals_alone(self):
        self.assertRegex(self.on_a_terminal(), r"\x1b.* of 6 cases, about \d+ s left")
        self.assertNotIn("\x1b", self.on_a_terminal(NO_COLOR="1"))
        piped = harness.gpurun("--backend=cpu", *harness.BRIEF, config=ONE_CASE)
        self.assertNotIn("\x1b", piped.stdout)
        self.assertEqual(piped.stderr, "")


if __name__ == "__main__":
    harness.main()
