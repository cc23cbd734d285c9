"""Decoding, as a user sees it."""

import json

import harness
import models
from harness import gpurun

PROMPT = [3, 41, 7, 7, 20]
ONCE = ("--set", "global.samples=1")


def value(row, metric):
    return row["metrics"][metric]["value"]


class Runs(harness.TestCase):
    def rows(self, backend, keys, *args):
        self.need(backend)
        rows = self.results(f"[decode]\n{keys}\n", f"--backend={backend}", *args)["results"]
        ran = [row for row in rows if row.get("reason_code") != "unsupported"]
        self.assertEqual({(row["status"], row["check"]) for row in ran}, {("ok", "reference")})
        return ran

    def assert_is_the_model(self, backend, shape, tensors):
        path = models.write(self.folder / "model.gguf", shape, tensors)
        prompt = " ".join(map(str, PROMPT))
        keys = f'model = {path}\nprompt = "{prompt}"\ncontext = 9\nvariant = eager, fused'
        rows = self.rows(backend, keys, *ONCE)
        self.assertEqual(len(rows), 2)
        model = models.Model(shape, tensors)
        logits = [model.logits(token) for token in PROMPT][-1]
        for step in range(16):
            best = logits.index(max(logits))
            for row in rows:
                self.assertEqual(len(row["chosen"]["tokens"]), 16)
                self.assertEqual(row["chosen"]["tokens"][step], best)
                for token, logit in row["chosen"]["logits"][step]:
                    self.assertAlmostEqual(logit, logits[token], delta=2e-3)
            logits = model.logits(best)

    def test_a_llama_file_with_scaled_rotations_is_that_model(self):
        tensors = models.tensors_of(models.LLAMA)
        tensors["rope_freqs.weight"] = models.floats("rope_freqs.weight", [1, 2.5, 8, 8])
        self.assert_is_the_model("cpu", models.LLAMA, tensors)

    def test_a_qwen2_file_with_biases_and_a_tied_embedding_is_that_model(self):
        for backend in ("cpu", "vulkan", "cuda"):
            if backend in harness.available_backends():
                self.assert_is_the_model(backend, models.QWEN, models.tensors_of(models.QWEN))

    def test_a_file_may_mix_types_within_a_layer(self):
        tensors, other = (models.tensors_of(models.LLAMA, name) for name in ("q4_0", "q8_0"))
        for name in ("blk.0.attn_v.weight", "blk.1.ffn_up.weight"):
            tensors[name] = other[name]
        path = models.write(self.folder / "mixed.gguf", models.LLAMA, tensors)
        (row,) = self.rows("cpu", f"model = {path}")
        self.assertEqual(value(row, "launches"), 12 + 1 + 2)
        self.assertNotIn("type", row["params"])

    def check_variants(self, backend):
        keys = "model = tiny\ncontext = 70\nvariant = eager, fused\nmode = direct, replay"
        launches = {}
        for row in self.rows(backend, keys, *ONCE):
            launches[row["params"]["variant"]] = value(row, "launches")
            parts = [value(row, part) for part in ("weights", "attention", "launch_and_wait")]
            self.assertAlmostEqual(sum(parts) / row["host_us"]["median"], 1, places=4)
            self.assertGreaterEqual(min(parts), 0)
        self.assertEqual(launches["eager"] - launches["fused"], 2 * 10 + 1)
        self.assertIn(launches["fused"], (2 * 5 + 2, 2 * 6 + 2))

    def test_cpu(self):
        self.check_variants("cpu")

    def test_vulkan(self):
        self.check_variants("vulkan")

    def test_opencl(self):
        self.check_variants("opencl")

    def test_cuda(self):
        self.check_variants("cuda")

    def test_every_type_runs(self):
        types = "f32, f16, bf16, q8_0, q4_0, q5_0, q4_k, q5_k, q6_k"
        self.assertEqual(len(self.rows("cpu", f"model = tiny\ntype = {types}", *ONCE)), 9)

    def test_a_row_accounts_for_its_time_and_its_bytes(self):
        (row,) = self.rows("cpu", "model = tiny\ntype = q8_0\ncontext = 99")
        time = row["host_us"]["median"]
        matrices = 2 * (2 * 256 + 2 * 128 + 3 * 512) * 256 + 512 * 256
        norms, cache = 5 * 256 * 4, 2 * 100 * 2 * 128 * 2
        self.assertEqual(row["work"]["bytes"], (matrices + 256) * 34 // 32 + norms + cache)
        self.assertAlmostEqual(value(row, "token_rate") * time / 1e6, 1, places=4)
        self.assertAlmostEqual(value(row, "bandwidth") * time * 1e3 / row["work"]["bytes"], 1, 4)
        parts = [value(row, part) for part in ("weights", "attention", "launch_and_wait")]
        self.assertAlmostEqual(sum(parts) / time, 1, places=4)
        self.assertGreaterEqual(min(parts), 0)

    def test_bandwidth_is_rated_against_a_stream_that_is_no_caches(self):
        for size in ("1k", "20Mi"):
            config = f"[decode]\nmodel = tiny\n[stream]\nsize = {size}\nop = copy\n"
            decode, stream = self.results(config, "--backend=cpu", *ONCE)["results"]
            if any(note["code"] == "in_cache" for note in stream["notes"]):
                self.assertNotIn("bandwidth_share", decode["metrics"])
            else:
                share = value(decode, "bandwidth") / value(stream, "bandwidth")
                self.assertAlmostEqual(value(decode, "bandwidth_share") / share, 100, places=2)

    def test_the_finding_names_the_largest_part(self):
        saved = self.folder / "run.json"
        (row,) = self.rows("cpu", "model = tiny\ncontext = 0", f"--output={saved}")
        renamed = saved.read_text().replace("tiny", "real")
        page = harness.gpurun("compare", "--format=html", config=renamed).stdout
        parts = {"weights": "the weights", "attention": "attention"}
        parts["launch_and_wait"] = "12 launches and the wait"
        largest = max(parts, key=lambda part: value(row, part))
        share = 100 * value(row, largest) / row["host_us"]["median"]
        sentence = f"(context 0, fused, direct), limited by {parts[largest]}, at {share:.0f}%"
        self.assertIn(sentence, page)

    def test_rows_that_a_type_does_not_divide_fall_back_with_a_note(self):
        config = {
            "model_type": "mistral",
            "num_hidden_layers": 1,
            "hidden_size": 96,
            "intermediate_size": 256,
            "num_attention_heads": 3,
            "head_dim": 24,
            "vocab_size": 33,
        }
        (self.folder / "config.json").write_text(json.dumps(config))
        rows = self.rows("cpu", f"model = {self.folder}\ntype = q4_k, q6_k, f16")
        notes = [{n["code"]: n["text"] for n in row["notes"]}.get("fallback") for row in rows]
        sentence = (
            "rows of 96 are {} and rows of 72 are f16, since {}'s blocks of 256 don't divide them"
        )
        self.assertEqual(
            notes, [sentence.format("q5_0", "q4_k"), sentence.format("q8_0", "q6_k"), None]
        )

    def test_a_model_too_slow_for_a_watchdog_is_skipped_however_few_its_layers(self):
        config = {"model_type": "llama", "num_hidden_layers": 1, "hidden_size": 32}
        config |= {"intermediate_size": 32, "num_attention_heads": 32, "vocab_size": 9}
        config |= {"head_dim": 64, "num_key_value_heads": 1}
        (self.folder / "config.json").write_text(json.dumps(config))
        # Half a billion products a token, which no processor does in a millisecond.
        keys = f"[backend cpu]\nwatchdog_ms = 1\nthreads = 1\n[decode]\nmodel = {self.folder}\n"
        rows = self.results(f"{keys}context = 128Ki\n[dispatch]\nbatch = 1\n", "--backend=cpu")[
            "results"
        ]
        self.assertEqual((rows[0]["status"], rows[0]["reason_code"]), ("skipped", "watchdog"))
        self.assertIn("its first layer predicts", rows[0]["reason"])

    def test_anonymous_results_have_no_folder(self):
        folder = self.folder / "alice" / "secret plans"
        folder.mkdir(parents=True)
        models.write(folder / "m.gguf", models.LLAMA, models.tensors_of(models.LLAMA))
        config = {"model_type": "llama", "num_hidden_layers": 1, "hidden_size": 32}
        config |= {"intermediate_size": 32, "num_attention_heads": 1, "vocab_size": 9}
        (folder.parent / "lr=3").mkdir()
        for place in (folder, folder.parent, folder.parent / "lr=3"):
            (place / "config.json").write_text(json.dumps(config))
        relative = "alice/secret plans"
        for given in (
            folder / "m.gguf",
            folder,
            f"{relative}/m.gguf",
            f"tiny, {relative}",
            "alice/",
            "alice",
            f"alice/lr=3, {relative}",
        ):
            with self.subTest(given):
                args = ("--backend=cpu", "--anonymous", "--format=json", *harness.BRIEF)
                done = gpurun(*args, config=f"[decode]\nmodel = {given}\n", cwd=self.folder)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertNotRegex(done.stdout, f"alice|secret|plans|{self.folder.name}")


harness.main()
