"""Writes the corpus of fuzz_model.c into a folder: files that are mostly header."""

import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
from gguf_writer import Shape, Tensor, random_tensors, write

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)

llama = Shape("llama", 1, 8, 8, 1, 1, 2)
divisors = Tensor("rope_freqs.weight", 1, 4, "f16", [b"\0\x3c" * 4])
more = {"tokenizer.ggml.tokens": ["a", "bc"], "types": [1, 3], "llama.rope.scaling.factor": 2.0}
write(folder / "llama.gguf", llama.metadata() | more, [*random_tensors(llama, "f16"), divisors])

qwen = Shape("qwen2", 1, 32, 32, 4, 1, 2, tied=True)
more = {"general.alignment": 32, "flag": True, "qwen2.attention.key_length": 8}
write(folder / "qwen2.gguf", qwen.metadata() | more, random_tensors(qwen, "q4_0"))

scaling = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
config = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 100,
    "tie_word_embeddings": True,
    "rope_scaling": scaling | {"original_max_position_embeddings": 64},
}
(folder / "config.json").write_text(json.dumps(config))
