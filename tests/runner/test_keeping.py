"""No way of naming an output costs the results that it held, or tells what --anonymous hides."""

import json
import re
import signal
import socket
import subprocess
from pathlib import Path

import harness
import interrupted
from interrupted import ON_SCRIPTED
from scripted import PLUGIN

KERNEL = "KERNEL(k)\nBUFFER0(OUT, float, y)\nBODY\ny[GLOBAL_X] = 1.0f;\nEND\n"
SECTION = "[kernel k]\nsource = k.kernel\nsize = 64\narg.y = out f32[size]\n"


class Keeping(interrupted.TestCase):
    def finish(self, *args, output=None, status=0):
        arguments = (*ON_SCRIPTED, f"--output={output or self.output}", *args, self.config)
        done = harness.gpurun(*arguments)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def interrupt(self, number, *args):
        process = self.start_and_reach_the_hang(*args)
        process.send_signal(number)
        process.wait(20)
        return process.stderr.read().decode()

    def kept_as(self, message, path=None):
        return Path(re.search(rf"{path or self.output} is kept as (\S+)", message)[1])

    def rows_in(self, path):
        return json.loads(harness.gpurun("compare", path, "--format=json").stdout)["results"]

    def names(self):
        return {path.name for path in self.folder.iterdir()} - {"log", "run.ini"}

    def test_every_output_survives_an_interrupted_run_until_one_finishes(self):
        paths = [self.output, self.folder / "r.html", self.folder / "r.csv"]
        more = [f"--output={path}" for path in paths[1:]]
        self.finish(*more)
        before = [path.read_text() for path in paths]
        message = self.interrupt(signal.SIGINT, *more)
        self.assertEqual([self.kept_as(message, path).read_text() for path in paths], before)
        self.finish("--resume", *more)
        self.assertEqual(self.names(), {path.name for path in paths})

    def test_two_kills_cost_neither_the_complete_file_nor_the_first_journal(self):
        self.finish()
        before = self.output.read_text()
        first = self.kept_as(self.interrupt(signal.SIGKILL))
        rows = self.rows_in(self.output)
        second = self.kept_as(self.interrupt(signal.SIGKILL))
        self.assertEqual(first.read_text(), before)
        self.assertEqual([row["params"]["size"] for row in rows], [100, 200])
        self.assertEqual(self.rows_in(second), rows)
        done = harness.gpurun(PLUGIN, first, f"--output={self.output}")
        self.assertIn("which is the config", done.stderr)
        self.finish()
        self.assertEqual(self.names(), {"results.json"})

    def test_runs_in_which_nothing_ran_cost_nothing(self):
        page = self.folder / "r.html"
        self.finish(f"--output={page}")
        before = [self.output.read_text(), page.read_text()]
        too_large = ("--set", "stream.size=1000Gi", f"--output={page}")
        message = self.finish(*too_large, status=1)
        self.assertIn("no case ran", message)
        self.finish(*too_large, status=1)
        kept = [self.kept_as(message, path).read_text() for path in (self.output, page)]
        self.assertEqual(kept, before)
        self.assertNotIn("results.json.gpurun-old.2", self.names())

    def test_a_resumed_run_keeps_what_its_other_outputs_held(self):
        other = self.folder / "other.json"
        self.finish(output=other)
        before = other.read_text()
        message = self.interrupt(signal.SIGKILL, "--resume", f"--output={other}")
        self.assertEqual(self.kept_as(message, other).read_text(), before)
        self.assertEqual(self.rows_in(other), self.rows_in(self.output))

    def test_a_second_writer_is_refused_by_any_name_and_the_first_is_unharmed(self):
        table, link = self.folder / "r.md", self.folder / "link.json"
        link.symlink_to(self.output)
        process = self.start_and_reach_the_hang(f"--output={table}")
        for path in (self.output, link, table):
            self.assertIn("another gpurun is writing", self.finish(output=path, status=1))
        done = harness.gpurun("compare", link, f"--output={table}")
        self.assertIn("another gpurun is writing", done.stderr)
        self.finish("--dry-run")
        process.kill()
        process.wait()
        self.assert_resume_measures_only_the_rest(PLUGIN, f"--resume={link}")

    def test_a_journal_is_read_through_a_link_or_standard_input(self):
        self.finish()
        saved = self.saved()
        self.output.write_text(json.dumps({**saved, "complete": False, "results": []}))
        lines = [{"started": saved["started"]}, *saved["results"]]
        Path(f"{self.output}.journal").write_text("".join(f"{json.dumps(x)}\n" for x in lines))
        link = self.folder / "link.json"
        link.symlink_to(self.output)
        for name in (link, self.folder / ".." / self.folder.name / "results.json"):
            self.assertEqual(self.rows_in(name), saved["results"])
        self.assertIn("is incomplete", harness.gpurun("compare", link, "--format=csv").stderr)
        done = self.with_input("compare", "-", "--format=json")
        self.assertEqual(json.loads(done.stdout)["results"], saved["results"])

    def with_input(self, *args):
        with open(self.output) as source:
            command = [harness.PROGRAM, *args]
            return subprocess.run(
                command, stdin=source, capture_output=True, text=True, check=False
            )

    def test_standard_input_is_never_overwritten(self):
        other, to = self.folder / "b.json", f"--output={self.output}"
        self.finish()
        self.finish(output=other)
        before = self.output.read_text()
        for done in (
            self.with_input("compare", "--baseline=-", other, to),
            self.with_input(PLUGIN, "-", to),
            harness.gpurun(PLUGIN, to, config=before),
            harness.gpurun(PLUGIN, f"--resume={other}", to, self.output),
        ):
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertRegex(done.stderr, "would (replace|overwrite)")
            self.assertEqual(self.output.read_text(), before)

    def test_compare_sets_aside_results_that_its_output_lacks_and_nothing_else(self):
        other = self.folder / "b.json"
        self.finish("--set", "stream.size=400,500,600,700", output=other)
        for mode in ([], [f"--baseline={other}"]):
            self.finish()
            before = self.output.read_text()
            done = harness.gpurun("compare", *mode, "--output", self.output, other)
            self.assertEqual(Path(done.stderr.split("now in ")[1].strip()).read_text(), before)
            self.assertEqual(harness.gpurun("compare", "--output", self.output, other).stderr, "")
        expected = {"b.json", "results.json", "results.json.replaced", "results.json.replaced.2"}
        self.assertEqual(self.names(), expected)

    def test_resume_refuses_another_driver_or_an_edited_kernel(self):
        (self.folder / "k.kernel").write_text(KERNEL)
        self.config.write_text(SECTION)
        run = ("--backend=cpu", *harness.BRIEF, "--resume", f"--output={self.output}", self.config)
        self.assertEqual(harness.gpurun(*run).returncode, 0)
        saved = self.saved()
        saved["devices"][0]["driver"] = "older"
        self.output.write_text(json.dumps(saved))
        self.assertIn("the driver of cpu:0 was older", harness.gpurun(*run).stderr)
        (self.folder / "k.kernel").write_text(KERNEL.replace("1.0f", "2.0f"))
        self.assertIn("the source of [kernel k] has changed", harness.gpurun(*run).stderr)
        self.assertEqual(self.saved(), saved)

    def test_a_hidden_path_is_never_passed_to_a_backend(self):
        self.finish("--anonymous")
        saved = self.saved()
        saved["config"] += "[backend opencl]\nbuild_options = -I<path>\n"
        self.output.write_text(json.dumps(saved))
        done = harness.gpurun(PLUGIN, self.output)
        self.assertEqual(done.returncode, 2)
        self.assertIn("name the config", done.stderr)

    def test_an_anonymous_run_stays_so_in_its_journal_and_when_resumed(self):
        host = socket.gethostname()
        text = self.config.read_text().replace("[stream]", f"[stream on {host} in /home/ann/x]")
        self.config.write_text(f"; -I/home/ann/include\n{text}")
        self.output.touch(0o600)
        self.interrupt(signal.SIGKILL, "--anonymous")
        left = list(self.folder.glob("results.json*"))
        self.assertEqual([path.stat().st_mode & 0o777 for path in left], [0o600, 0o600])
        texts = [path.read_text() for path in left]
        self.assertIn("stream on <host> in <path>", "".join(texts))
        endings = ("txt", "md", "html", "csv", "gbench")
        more = [f"--output={self.folder}/r.{ending}" for ending in endings]
        self.assert_resume_measures_only_the_rest(
            *ON_SCRIPTED, f"--resume={self.output}", *more, self.config
        )
        texts += [path.read_text() for path in (self.output, *self.folder.glob("r.*"))]
        for text in texts:
            self.assertNotRegex(text, rf'/ann|on {host}|"{host}"')


if __name__ == "__main__":
    harness.main()
