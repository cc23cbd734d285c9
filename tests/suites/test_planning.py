"""What the suites make of their keys, the shipped configs, and startup's own way of running."""

import json

import harness

CPU = "--backend=cpu"


class Keys(harness.TestCase):
    def params(self, config):
        return [row["params"] for row in self.results(config, CPU)["results"]]

    def assert_refused(self, config, words):
        done = harness.gpurun("--dry-run", config=config)
        self.assertEqual(done.returncode, 2, done.stdout)
        self.assertIn(words, done.stderr)

    def test_a_bare_chain_gives_each_operation_its_own_size(self):
        sizes = {(params["op"], params["size"]) for params in self.params("[chain]")}
        self.assertEqual(sizes, {("add", 1000), ("matmul", 100)})

    def test_a_matrix_may_be_written_as_a_shape(self):
        (params,) = self.params("[chain]\nop = matmul\nsize = 20x20\nlength = 1")
        self.assertEqual(params["size"], 20)

    def test_a_device_copy_is_one_case_whatever_the_host_memory(self):
        (params,) = self.params("[transfer]\nsize = 8\ndirection = copy")
        self.assertEqual(params["memory"], "device")

    def test_keys_that_make_no_sense_are_refused_with_the_cause(self):
        self.assert_refused("[chain]\nop = matmul\nsize = 2x3", ":3: a chain's matrices")
        self.assert_refused("[chain]\nop = add\nsize = 2x2", "not a shape")
        self.assert_refused("[chain]\nlength = 300\nchains = 300", "at most 65536")
        self.assert_refused("[chain]\noutput = fresh\nmode = replay", "mode = direct")
        self.assert_refused("[timer]\nsource = markr", "marker")

    def test_every_shipped_config_is_valid(self):
        paths = sorted((harness.SOURCE / "configs").glob("*.ini"))
        self.assertGreaterEqual(len(paths), 8)
        for path in paths:
            done = harness.gpurun("--dry-run", path)
            self.assertEqual(done.returncode, 0, done.stderr)


class Startup(harness.TestCase):
    def test_each_repeat_has_its_own_processes(self):
        (row,) = self.results("[startup]\nstep = open\ncache = cold", CPU, "--repeat=3")["results"]
        self.assertEqual((len(row["host_us"]["runs"]), row["host_us"]["samples"]), (3, 6))

    def test_a_spent_budget_still_gives_several_processes_and_says_so(self):
        config = "[startup]\nstep = open\ncache = cold\ntime = 1us\nnoise = 0.001%"
        done = harness.gpurun(CPU, "--format=json", config=config)
        (row,) = json.loads(done.stdout)["results"]
        self.assertGreaterEqual(row["host_us"]["workers"], 4)
        (note,) = (each for each in row["notes"] if each["code"] == "unconverged")
        self.assertEqual(note["clock"], "host")

    def test_resuming_measures_only_the_missing_steps(self):
        path = self.folder / "run.json"
        config = "[startup]\ncache = cold"
        record = self.results(config, CPU, f"--output={path}")
        kept = record["results"][:2]
        path.write_text(json.dumps({**record, "complete": False, "results": kept}))
        rows = self.results(config, CPU, f"--output={path}", "--resume")["results"]
        self.assertEqual(len(rows), 6)
        self.assertEqual(rows[:2], kept)

    def test_the_users_cache_is_left_alone_and_a_private_one_is_primed(self):
        self.need("opencl")
        mine = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "POCL_CACHE_DIR"), str(self.folder))
        config = "[startup]\nstep = compile\ncache = warm"
        (row,) = self.results(config, "--backend=opencl", env=mine)["results"]
        self.assertNotIn("no_disk_cache", [note["code"] for note in row["notes"]])
        written = [path for path in self.folder.rglob("*") if path.is_file()]
        self.assertEqual([path for path in written if path.stat().st_size], [])


if __name__ == "__main__":
    harness.main()
