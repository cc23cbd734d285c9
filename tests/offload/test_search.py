"""The search, the model and `predict`, against two scripted devices whose costs are known."""

import json
import re

import harness
import schema
from priced import BYTES_AN_ELEMENT, HOST, SEARCH, Priced


class Search(Priced):
    def test_a_comparison_shows_each_files_crossing_and_no_probe(self):
        for name, launches in (("a", ""), ("b", "[dispatch]\nbatch = 1\nbaseline = none\n")):
            self.run_config(f"{launches}[offload]\n{SEARCH}")
            self.output.rename(self.folder / f"{name}.json")
        for files in (["a.json", "--label=a.json=one"], ["a.json", "b.json"]):
            done = harness.gpurun("compare", *files, cwd=self.folder)
            self.assertEqual(done.returncode, 0, done.stderr)
            both = "b.json" in files
            self.assertEqual(done.stdout.count("the device wins from about"), 1 + both)
            self.assertEqual(len(re.findall(r"±\d", done.stdout)), both, done.stdout)

    def test_an_earlier_section_with_other_settings_does_not_decide_the_model(self):
        call = "op = matvec\nsize = 64x64\ndata = vectors\nsamples = 3\n"
        other = f"[offload a]\n{call}memory = pinned\ncache = warm\nmodel = off\n"
        # Slow devices keep the ladders short, with a timeout that no busy host reaches.
        _, results = self.run_config(
            f"{other}[offload b]\n{call}cache = warm\ntimeout = 2s\n",
            card="600 400 200 0.05 0.01",
            host="0 1 0 0 0.1",
        )
        (model,) = (each for each in results["models"] if each["device"] == "card:0")
        self.assertEqual((model["memory"], model["tested_shapes"]), ("pageable", 20))

    def test_a_device_that_never_wins(self):
        table, results = self.run_config(f"[offload]\n{SEARCH}", card="5 0 0 0 0.0012")
        (crossover,) = results["crossovers"]
        self.assertEqual((crossover["outcome"], crossover["crossings"]), ("cpu", []))
        self.assertIn("the CPU wins at every size up to 65536", table)

    def test_a_size_of_add_is_a_number_and_a_shape_is_text(self):
        config = "[offload]\nop = add, matvec\nsize = 100\ndata = resident\nmodel = off"
        _, results = self.run_config(config, card="5 0 0 0 0.0012")
        calls = [row for row in results["results"] if row["suite"] == "offload"]
        self.assertEqual({row["params"]["size"] for row in calls}, {100, "100x100"})

    def test_equal_devices_are_too_close_to_call(self):
        _, results = self.run_config(f"[offload]\n{SEARCH}", card=HOST)
        self.assertEqual(results["crossovers"][0]["outcome"], "too_close")

    def test_a_cache_that_runs_out_makes_two_crossings(self):
        table, results = self.run_config(f"[offload]\n{SEARCH}", card="3 0 0 0 0.0001 60000 0.002")
        first, second = results["crossovers"][0]["crossings"]
        for band, to, truth in (
            (first, "device", 2.99 / 0.0009),
            (second, "cpu", (0.0019 * 60000 - 2.99) / 0.001),
        ):
            self.assertEqual(band["to"], to)
            self.assertTrue(band["low"] <= truth / BYTES_AN_ELEMENT <= band["high"], band)
        self.assertIn("then the CPU from about", table)

    def test_a_question_mark_searches_one_side(self):
        config = "[offload]\nop = gemm\nsize = ?x16x8\ndata = resident\ncache = warm\nmodel = off"
        _, results = self.run_config(config)
        (band,) = results["crossovers"][0]["crossings"]
        rows = (9.99 / 0.0009 / 4 - 16 * 8) / (16 + 8)
        self.assertTrue(band["low"] <= rows <= band["high"], band)

    def test_resume_measures_no_point_again(self):
        _, whole = self.run_config(f"[offload]\n{SEARCH}")
        cut = {**whole, "complete": False, "results": whole["results"][:10], "crossovers": []}
        self.output.write_text(json.dumps(cut))
        _, resumed = self.run_config(f"[offload]\n{SEARCH}", "--resume", seed=2)
        times = [[row["host_us"] for row in each["results"][:10]] for each in (whole, resumed)]
        self.assertEqual(times[0], times[1])
        self.assertEqual(resumed["crossovers"][0]["points"][0], whole["crossovers"][0]["points"][0])


class Model(Priced):
    SHAPES = """
        [dispatch]
        batch = 1..64*2
        baseline = none
        [offload]
        op = matvec
        size = 8 "small", 62 "even", 512 "large"
        data = vectors
        cache = warm
        timeout = 1s
    """

    def predict(self, *args):
        done = harness.gpurun("predict", self.output, "--format=json", *args)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)["ranking"]

    def test_shapes_get_winners_and_the_model_finds_the_prices(self):
        table, results = self.run_config(self.SHAPES, noise=0.01)
        shapes = {row["label"]: row for row in results["results"] if row["device"] == "card:0"}
        self.assertEqual(
            [shapes[label]["chosen"]["winner"] for label in ("small", "even", "large")],
            ["cpu", "too close to call", "device"],
        )
        self.assertEqual(shapes["small"]["chosen"]["dominant"], "launch")
        self.assertEqual(shapes["large"]["chosen"]["dominant"], "memory")
        # 532 µs to upload the weights, against 1055 - 122 µs saved by each call.
        self.assertEqual(shapes["large"]["metrics"]["repaid_after"]["value"], 1)
        self.assertNotIn("repaid_after", shapes["small"]["metrics"])
        # 4 + 6/16 is within 10% of 4 + 6/64, and 4 + 6/8 is not.
        self.assertIn("within 10% of its floor from a batch of 16 ", table)

        (model,) = (each for each in results["models"] if each["device"] == "card:0")
        for term, price in {
            "wait_us": 6,
            "launch_us": 4,
            "upload_us": 2,
            "download_us": 2,
            "upload_gb_per_s": 2,
            "download_gb_per_s": 2,
            "memory_gb_per_s": 10,
        }.items():
            self.assertAlmostEqual(model[term] / price, 1, delta=0.1, msg=term)
        self.assertEqual(model["tested_shapes"], 20)
        self.assertLess(model["median_error"], 0.02)

        card, host = self.predict("--op=matvec", "--size=300x120")
        self.assertEqual([card["device"], host["device"]], ["card:0", "host:0"])
        self.assertAlmostEqual(card["host_us"], 14 + 0.0005 * 1680 + 0.0001 * 146880, delta=1)
        self.assertFalse(card["extrapolated"])
        self.assertEqual(
            self.predict("--op=matvec", "--size=20", "--data=all")[0]["device"], "host:0"
        )
        self.assertTrue(self.predict("--op=gemm", "--size=100k")[0]["extrapolated"])

    def test_shapes_that_were_tested_on_are_not_fitted_on(self):
        _, results = self.run_config(self.SHAPES)
        tested = {
            (f"{row['params']['op']} {row['params']['data']}", row["params"]["size"])
            for row in results["results"]
            if row["chosen"].get("probe") == "test" and row["device"] == "card:0"
        }
        (model,) = (each for each in results["models"] if each["device"] == "card:0")
        fitted = {(key, each["size"]) for key, all in model["corrections"].items() for each in all}
        self.assertEqual((len(tested), tested & fitted), (20, set()))

    def test_crossovers_and_models_meet_the_schema(self):
        _, results = self.run_config(f"{self.SHAPES}\n[offload search]\n{SEARCH}")
        self.assertTrue(results["crossovers"][0]["crossings"] and results["models"])
        self.assertEqual(schema.errors(results), "")

    def test_predict_names_the_section_that_a_file_lacks(self):
        self.run_config("[dispatch]\nbaseline = none")
        for args, cause in (
            (["--op=add", "--size=8"], "[offload] section"),
            (["--op=matvec", "--size=8x8x8"], "matvec takes 2"),
            (["--op=sum", "--size=8"], "add, matvec, gemm"),
            (["--op=add"], "--size"),
        ):
            done = harness.gpurun("predict", self.output, *args)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)


class RealDrivers(harness.TestCase):
    def test_every_way_of_calling_gives_the_right_answer(self):
        config = """
            [global]
            model = off
            [offload]
            size = 37
            memory = pageable, pinned
            cache = warm
            [offload cold]
            op = matvec
            size = 100x300
            data = vectors, all
        """
        for backend in ("vulkan", "opencl", "cuda"):
            with self.subTest(backend):
                self.need(backend)
                rows = self.results(config, f"--backend={backend}")["results"]
                asked = [row for row in rows if "probe" not in row["chosen"]]
                self.assertEqual([row["status"] for row in asked], ["ok"] * 18)
                self.assertTrue(all(row["chosen"]["winner"] for row in asked))


if __name__ == "__main__":
    harness.main()
