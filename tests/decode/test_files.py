"""Which files are models, and which case each one makes. No driver loads."""

import dataclasses
import json
import os
import struct

import harness
import models
from harness import gpurun
from models import LLAMA

CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 4,
    "vocab_size": 100,
    "rope_scaling": None,
}
LLAMA_3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


class Files(harness.TestCase):
    def plan(self, model, keys=""):
        return gpurun("--dry-run", config=f"[decode]\nmodel = {model}\n{keys}\n")

    def case(self, model, keys=""):
        done = self.plan(model, keys)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def assert_refused(self, model, cause, keys=""):
        done = self.plan(model, keys)
        self.assertEqual(done.returncode, 2, cause)
        self.assertIn(cause, done.stderr)

    def gguf(self, tensors=None, name="m.gguf", **metadata):
        tensors = tensors or models.tensors_of(LLAMA)
        return models.write(self.folder / name, LLAMA, tensors, **metadata)

    def config(self, **changes):
        path = self.folder / "config.json"
        path.write_text(json.dumps({**CONFIG, **changes}))
        return path

    def test_a_case_follows_a_files_contents_and_not_its_folder(self):
        (self.folder / "other").mkdir()
        first = self.case(self.gguf())
        self.assertEqual(self.case(self.gguf(name="other/m.gguf")), first)
        tensors = models.tensors_of(LLAMA)
        tensors["output_norm.weight"] = models.floats("output_norm.weight", [1] * 32)
        self.assertNotEqual(self.case(self.gguf(tensors)), first)

    def test_a_config_is_the_same_however_it_is_saved_or_named(self):
        first = self.case(self.config())
        text = json.dumps({"torch_dtype": "float16", **CONFIG}, indent=2).replace("\n", "\r\n")
        (self.folder / "config.json").write_text(text, encoding="utf-8-sig")
        self.assertEqual(self.case(self.folder), first)
        scaled = self.case(self.config(rope_scaling=LLAMA_3, rope_theta=5e5))
        self.assertEqual(
            self.case(self.config(rope_parameters={**LLAMA_3, "rope_theta": 5e5})), scaled
        )
        self.assertNotEqual(self.case(self.config(rope_theta=5e5)), scaled)

    def test_presets_and_prompts_have_one_spelling(self):
        self.assertEqual(self.case("TINY", 'prompt = "01,  2"'), self.case("tiny", "prompt = 1 2"))

    def test_a_cut_file_is_refused_wherever_it_ends(self):
        path = self.gguf()
        whole = path.read_bytes()
        for length, part in ((10, "header"), (100, "metadata"), (900, "list of tensors")):
            path.write_bytes(whole[:length])
            self.assert_refused(path, f"cut short, in its {part}")
        path.write_bytes(whole[:-1])
        self.assert_refused(path, f"blk.1.ffn_down.weight ends at byte {len(whole)} of")

    def test_a_wrong_header_is_refused(self):
        path = self.gguf()
        whole = path.read_bytes()
        entry = whole.index(b"output_norm.weight") + len("output_norm.weight") + 4 + 8
        for at, patch, cause in (
            (0, b"GGML", "doesn't begin with GGUF"),
            (4, struct.pack("<I", 9), "version 9"),
            (4, struct.pack(">I", 3), "big-endian"),
            (8, struct.pack("<Q", 1 << 60), "tensors; the limit is 4096"),
            (16, struct.pack("<Q", 1 << 60), "keys; the limit is 4096"),
            (24, struct.pack("<Q", (1 << 64) - 1), "cut short"),
            (entry, struct.pack("<I", 99), "unknown type 99"),
            (entry, struct.pack("<I", 11), "has the type q3_k"),
            (entry, struct.pack("<I", 12), "q4_k's blocks of 256 don't divide"),
            (entry + 4, struct.pack("<Q", 0), "token_embd.weight and output_norm.weight overlap"),
            (entry + 4, struct.pack("<Q", 6401), "not aligned"),
            (entry + 4, struct.pack("<Q", (1 << 64) - 32), "cut short"),
        ):
            path.write_bytes(whole[:at] + patch + whole[at + len(patch) :])
            self.assert_refused(path, cause)

    def test_metadata_that_make_another_model_are_refused(self):
        for key, value, cause in (
            ("general.architecture", "gemma2", "architecture is 'gemma2'"),
            ("general.alignment", 24, "not a power of two"),
            ("split.count", 3, "split model"),
            ("llama.block_count", None, "no llama.block_count"),
            ("llama.block_count", 129, "129 layers; the limits are 1 and 128"),
            ("llama.block_count", 3, "no tensor blk.2.attn_norm.weight"),
            ("llama.block_count", 1, "blk.1.attn_norm.weight has no place"),
            ("llama.block_count", "2", "block_count is not a count"),
            ("llama.feed_forward_length", 96, "is 64x32, but the metadata make it 96x32"),
            ("llama.attention.head_count", 0, "0 heads"),
            ("llama.attention.head_count_kv", 3, "3 key-value heads don't divide its 4"),
            ("llama.expert_count", 8, "8 experts"),
            ("llama.rope.dimension_count", 4, "dimension_count is 4"),
            ("llama.rope.scaling.type", "yarn", "'yarn'"),
            ("llama.rope.freq_base", float("nan"), "freq_base is not a number"),
        ):
            self.assert_refused(self.gguf(**{key: value}), cause)
        tensors = models.tensors_of(LLAMA)
        tensors["again"] = dataclasses.replace(tensors["output_norm.weight"])
        self.assert_refused(self.gguf(tensors), "output_norm.weight twice")

    def test_a_config_of_another_model_is_refused(self):
        for changes, cause in (
            ({"model_type": "gpt2"}, "architecture is 'gpt2'"),
            ({"hidden_size": None}, "no hidden_size"),
            ({"hidden_size": -1}, "hidden_size is not a count"),
            ({"vocab_size": 1 << 40}, "the limits are 1 and 1048576"),
            ({"head_dim": 100}, "multiple of 8"),
            ({"hidden_act": "gelu"}, "hidden_act"),
            ({"mlp_bias": True}, "mlp_bias"),
            ({"rope_scaling": {"type": "yarn"}}, "'yarn'"),
            ({"rope_scaling": {**LLAMA_3, "factor": None}}, "no factor"),
        ):
            self.assert_refused(self.config(**changes), cause)
        sliding = self.config(model_type="mistral", sliding_window=16)
        self.case(sliding, "context = 15")
        self.assert_refused(sliding, "sliding window of 16", "context = 16")

    def test_what_is_no_model_is_refused(self):
        self.assert_refused("llama-2-70b", "the presets are tiny")
        self.assert_refused(self.folder, "no config.json")
        os.mkfifo(self.folder / "pipe")
        self.assert_refused(self.folder / "pipe", "not a regular file")
        (self.folder / "notes").write_text("hello")
        self.assert_refused(self.folder / "notes", "neither GGUF nor JSON")

    def test_a_bad_prompt_is_refused(self):
        self.assert_refused("tiny", "tiny has no token 512", 'prompt = "1 512"')
        for text in ("hello", "1 -2", "1.5", " ", "1 " * 513):
            self.assert_refused("tiny", "1 to 512 token ids", f'prompt = "{text}"')


harness.main()
