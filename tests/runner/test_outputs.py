"""Nothing lost: outputs, signals and --resume."""

import json
import resource
import signal
import socket
import subprocess
from pathlib import Path

import harness
import interrupted
from interrupted import ON_SCRIPTED, wait_until
from scripted import PLUGIN


class Outputs(interrupted.TestCase):
    def test_a_signal_leaves_a_valid_file_with_the_finished_rows(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            with self.subTest(number):
                process = self.start_and_reach_the_hang()
                process.send_signal(number)
                self.assertEqual(process.wait(20), -number)
                self.assertFalse(self.saved()["complete"])
                self.assertEqual([row["status"] for row in self.saved()["results"]], ["ok", "ok"])
                self.assert_no_worker_is_left()
        self.assert_resume_measures_only_the_rest(PLUGIN, f"--resume={self.output}")

    def test_the_journal_keeps_what_sigkill_takes_from_the_snapshot(self):
        process = self.start_and_reach_the_hang()
        process.kill()
        process.wait()
        self.assertFalse(self.saved()["complete"])
        self.assert_no_worker_is_left()
        with open(f"{self.output}.journal", "a") as journal:
            journal.write('{"device": "scripted:0", "sec')
        self.assert_resume_measures_only_the_rest(
            *ON_SCRIPTED, "--resume", f"--output={self.output}", self.config
        )

    def test_snapshots_come_while_a_case_hangs(self):
        self.start_and_reach_the_hang()
        wait_until(lambda: len(self.saved()["results"]) == 2)
        self.assertFalse(self.saved()["complete"])

    def test_resume_refuses_another_config_and_leaves_the_file(self):
        harness.gpurun(*ON_SCRIPTED, f"--output={self.output}", self.config)
        before = self.output.read_text()
        done = harness.gpurun(*ON_SCRIPTED, f"--resume={self.output}", config="[dispatch]")
        self.assertEqual(done.returncode, 2)
        self.assertIn("another config", done.stderr)
        self.assertEqual(self.output.read_text(), before)

    def test_a_saved_run_is_resumed_and_repeated_with_its_own_count(self):
        harness.gpurun(*ON_SCRIPTED, "--repeat=2", f"--output={self.output}", self.config)
        saved = self.saved()
        unfinished = json.dumps({**saved, "complete": False, "results": saved["results"][:1]})
        self.output.write_text(unfinished, encoding="utf-8-sig")
        done = harness.gpurun(PLUGIN, f"--resume={self.output}", "--repeat=3")
        self.assertEqual(done.returncode, 2)
        self.assertIn("started with 2", done.stderr)
        for how in (self.output, f"--resume={self.output}"):
            done = harness.gpurun(PLUGIN, "--format=json", how)
            self.assertEqual(done.returncode, 0, done.stderr)
            rows = json.loads(done.stdout)["results"]
            self.assertEqual([len(row["host_us"]["runs"]) for row in rows], [2, 2, 2])

    def test_a_closed_pipe_ends_the_run_quietly(self):
        process = self.start_and_reach_the_hang(stdout=subprocess.PIPE)
        process.stdout.close()
        self.assertEqual(process.wait(20), -signal.SIGPIPE)
        self.assertEqual(process.stderr.read(), b"")
        self.assertEqual(len(self.saved()["results"]), 2)

    def test_an_unwritable_output_is_refused_before_a_driver_loads(self):
        (self.folder / "folder.json").mkdir()
        for name, cause in (("missing/x.json", "No such file"), ("folder.json", "Is a directory")):
            with self.subTest(name):
                arguments = (*ON_SCRIPTED, f"--output={self.folder / name}", self.config)
                done = harness.gpurun(*arguments, env={"SCRIPT_LOG": str(self.log)})
                self.assertEqual(done.returncode, 1)
                self.assertIn(cause, done.stderr)
                self.assertEqual(self.logged("open"), [])

    def run_with_room_for(self, most_bytes, output):
        return subprocess.run(
            [harness.PROGRAM, *ON_SCRIPTED, f"--output={output}", self.config],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
            capture_output=True,
            text=True,
            check=False,
        )

    def test_a_full_disk_leaves_the_old_file_whole(self):
        for name in ("results.json", "results.csv"):
            with self.subTest(name):
                old = self.folder / name
                old.write_text("the old results")
                done = self.run_with_room_for(100, old)
                self.assertEqual(done.returncode, 1)
                self.assertIn(f"cannot write {old}", done.stderr)
                self.assertEqual(old.read_text(), "the old results")
                self.assertEqual(list(self.folder.glob(".gpurun-*")), [])

    def test_a_disk_that_fills_in_mid_run_gives_the_old_file_back_and_keeps_the_new_rows(self):
        self.output.write_text("the old results")
        Path(f"{self.output}.gpurun-old").write_text("left by a killed run")
        self.config.write_text("[stream]\nop = copy\nsize = 1..12+1\n")
        done = self.run_with_room_for(6000, self.output)
        self.assertEqual(done.returncode, 1)
        self.assertEqual(self.output.read_text(), "the old results")
        self.assertIn(f"--resume={self.output}.partial", done.stderr)
        done = harness.gpurun(PLUGIN, f"--resume={self.output}.partial", "--format=json")
        self.assertEqual(len(json.loads(done.stdout)["results"]), 12, done.stderr)
        kept = [path.read_text() for path in self.folder.glob("*.gpurun-old*")]
        self.assertEqual(kept, ["left by a killed run"])
        finished = Path(f"{self.output}.partial").read_text()
        done = self.run_with_room_for(6000, self.output)
        self.assertIn(f"--resume={self.output}.partial.2", done.stderr)
        self.assertEqual(Path(f"{self.output}.partial").read_text(), finished)

    def test_a_full_standard_output_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run(
                [harness.PROGRAM, *ON_SCRIPTED, f"--output={self.output}", self.config],
                stdout=full,
                stderr=subprocess.PIPE,
                text=True,
                check=False,
            )
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot write standard output", done.stderr)
        self.assertTrue(self.saved()["complete"])

    def test_an_output_is_written_through_a_link_and_keeps_its_mode(self):
        self.output.write_text("old")
        self.output.chmod(0o600)
        link = self.folder / "link.json"
        link.symlink_to(self.output)
        harness.gpurun(*ON_SCRIPTED, f"--output={link}", self.config)
        self.assertTrue(link.is_symlink())
        self.assertTrue(self.saved()["complete"])
        self.assertEqual(self.output.stat().st_mode & 0o777, 0o600)

    def test_paths_take_the_host_and_the_rank(self):
        pattern = f"--output={self.folder}/%h-%r-100%%.md"
        harness.gpurun(*ON_SCRIPTED, pattern, self.config, env={"SLURM_PROCID": "7"})
        self.assertTrue((self.folder / f"{socket.gethostname()}-7-100%.md").exists())

    def test_a_results_file_repeats_its_run_with_the_same_tiles(self):
        config = "[matvec]\nsize = 512\nvariant = tuned"
        arguments = ("--backend=cpu", *harness.BRIEF, f"--output={self.output}")
        harness.gpurun(*arguments, config=config)
        saved = self.saved()
        refusal = self.results(config + "\ntile = none", "--backend=cpu", status=1)["results"][0]
        tiles = refusal["reason"].split("it has: ")[1].split(", ")
        for tile in tiles:
            saved["results"][0]["chosen"]["tile"] = tile
            self.output.write_text(json.dumps(saved))
            again = json.loads(harness.gpurun("--format=json", self.output).stdout)
            self.assertEqual([row["chosen"]["tile"] for row in again["results"]], [tile])

    def test_an_output_never_overwrites_the_config(self):
        harness.gpurun(*ON_SCRIPTED, f"--output={self.output}", self.config)
        before = self.output.read_text()
        done = harness.gpurun(PLUGIN, f"--output={self.output}", self.output)
        self.assertEqual(done.returncode, 2)
        self.assertEqual(self.output.read_text(), before)


if __name__ == "__main__":
    harness.main()
