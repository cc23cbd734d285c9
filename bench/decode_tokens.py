#!/usr/bin/env python3
"""Shows that with real weights decode is the real model: llama.cpp's greedy tokens in f16, and its
logits, to within the format's own error, when quantised. Get the model first:

    hf download HuggingFaceTB/SmolLM2-135M-Instruct config.json model.safetensors tokenizer.json \\
        --local-dir smollm
"""

from __future__ import annotations

import argparse
import contextlib
import http.client
import json
import math
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gguf_writer
from gguf_writer import Shape, Tensor, Value
from running import SOURCE, CannotRun, Json, execute, table

PROMPTS = (
    "The capital of France is",
    "def fibonacci(n):\n    if n <",
    "Once upon a time, in a village by the sea, there lived an old fisherman who",
)
TYPES = ("F16", "Q8_0", "Q4_0", "Q5_0", "Q4_K_M", "Q5_K", "Q6_K")
# Most of this model's rows are too short for K blocks, and Q5_K_M would give them q5_1.
RECIPES = {"Q5_K": (["--tensor-type", "ffn_down=q5_k"], "Q5_0")}
LISTED = 400  # tokens whose logits llama.cpp is asked for; ours must be among them
F16_ERROR = 0.02  # of a logit: llama.cpp also rounds its activations to halves
NAMES = {
    "token_embd": "model.embed_tokens",
    "output_norm": "model.norm",
    "output": "lm_head",
    "attn_norm": "input_layernorm",
    "attn_q": "self_attn.q_proj",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_output": "self_attn.o_proj",
    "ffn_norm": "post_attention_layernorm",
    "ffn_gate": "mlp.gate_proj",
    "ffn_up": "mlp.up_proj",
    "ffn_down": "mlp.down_proj",
}


def vocabulary(folder: Path) -> dict[str, Value]:
    model = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["model"]
    merges = [pair if isinstance(pair, str) else " ".join(pair) for pair in model["merges"]]
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "smollm",
        "tokenizer.ggml.tokens": sorted(model["vocab"], key=model["vocab"].get),
        "tokenizer.ggml.merges": merges,
    }


def converted(name: str, rows: int, columns: int, data: bytes, head: int) -> Tensor:
    if rows == 1:
        floats = [b"\0\0" + data[at : at + 2] for at in range(0, len(data), 2)]
        return Tensor(name, rows, columns, "f32", floats)
    order: Sequence[int] = range(rows)
    if "attn_q" in name or "attn_k" in name:
        # From halves of a head that turn together to neighbours that do.
        order = [row - row % head + row % head // 2 + row % 2 * head // 2 for row in order]
    size = 2 * columns
    return Tensor(name, rows, columns, "bf16", (data[size * r : size * (r + 1)] for r in order))


def convert(folder: Path, path: Path) -> None:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    keys = "model_type num_hidden_layers hidden_size intermediate_size num_attention_heads"
    keys += " num_key_value_heads vocab_size tie_word_embeddings rope_theta rms_norm_eps"
    config["rope_theta"] = float(config["rope_theta"])
    shape = Shape(*(config[key] for key in keys.split()))
    tensors = []
    with (folder / "model.safetensors").open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_bytes))
        for name, rows, columns in shape.tensors():
            *layer, role, _ = name.replace("blk.", "model.layers.").split(".")
            entry = header[".".join([*layer, NAMES[role], "weight"])]
            if entry["dtype"] != "BF16" or shape.family != "llama":
                raise CannotRun("the model is not a Llama in bf16, as SmolLM2 is")
            start, end = entry["data_offsets"]
            file.seek(8 + header_bytes + start)
            data = file.read(end - start)
            tensors.append(converted(name, rows, columns, data, shape.hidden // shape.heads))
    gguf_writer.write(path, {**shape.metadata(), **vocabulary(folder)}, tensors)


class Server(http.client.HTTPConnection):
    """A llama-server of our own, on a socket in our own folder."""

    def __init__(self, address: Path) -> None:
        super().__init__("localhost")
        self.address = address

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(str(self.address))

    def ask(self, path: str, **request: Any) -> Json:
        with contextlib.closing(self):
            self.request("POST", path, json.dumps(request))
            reply: Json = json.load(self.getresponse())
        if "error" in reply:
            raise CannotRun(f"llama-server: {reply['error']['message']}")
        return reply

    def logits(self, tokens: list[int]) -> dict[int, float]:
        """Of the next token, less a constant, the largest first."""
        reply = self.ask("/completion", prompt=tokens, n_predict=1, n_probs=LISTED, temperature=0)
        if "completion_probabilities" not in reply:
            raise CannotRun("llama-server gives no logits for a token that is half a character")
        listed = reply["completion_probabilities"][0]["top_logprobs"]
        return {each["id"]: each["logprob"] for each in listed}


@contextlib.contextmanager
def serving(program: Path, path: Path) -> Iterator[Server]:
    server = Server(path.with_suffix(".sock"))
    command = [str(program), "-m", str(path), "--host", str(server.address), "--offline"]
    command += ["-dev", "none", "-c", "512", "-np", "1", "-t", "1", "-fa", "off"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 60
        while True:
            with contextlib.suppress(OSError, CannotRun):
                server.ask("/tokenize", content="")
                break
            if process.poll() is not None or time.monotonic() > deadline:
                raise CannotRun(f"llama-server did not load {path.name}")
            time.sleep(0.1)
        yield server
    finally:
        process.terminate()
        process.wait()
        server.address.unlink(missing_ok=True)


def our_rows(options: argparse.Namespace, path: Path, prompts: list[list[int]]) -> list[Json]:
    listed = ", ".join('"' + " ".join(map(str, prompt)) + '"' for prompt in prompts)
    config = (
        f'[decode]\nmodel = "{path}"\nprompt = {listed}\nvariant = {", ".join(options.variant)}\n'
        "samples = 1\nwarmup = 0\ntimeout = 600s\n"
    )
    command = [options.gpurun, f"--backend={','.join(options.on)}", "--format=json", "-"]
    rows: list[Json] = json.loads(execute(command, config, allowed=(0, 1)).output)["results"]
    for row in rows:
        if row["status"] != "ok":
            raise CannotRun(f"{path.name} on {row['device']}: {row['reason']}")
    return rows


def squares(first: dict[int, float], second: dict[int, float], tokens: list[int]) -> float:
    """The mean square of their difference at those tokens, apart from a constant."""
    if not all(token in first and token in second for token in tokens):
        return math.inf
    return statistics.variance(first[token] - second[token] for token in tokens)


def judge(type_name: str, rows: list[Json], same: Server, f16: Server) -> list[str]:
    """llama.cpp is fed our tokens, so one near tie doesn't spoil the rest."""
    agreed, ours_from_theirs, theirs_from_f16 = 0, [], []
    for row in rows:
        tokens = [int(word) for word in row["params"]["prompt"].split()]
        for chosen, leaders in zip(row["chosen"]["tokens"], row["chosen"]["logits"]):
            ours, theirs = dict(leaders), same.logits(tokens)
            agreed += chosen == next(iter(theirs))
            ours_from_theirs.append(squares(ours, theirs, list(ours)))
            theirs_from_f16.append(squares(theirs, f16.logits(tokens), list(ours)))
            tokens.append(chosen)
    count = len(ours_from_theirs)
    error = math.sqrt(statistics.fmean(ours_from_theirs))
    own = math.sqrt(statistics.fmean(theirs_from_f16))
    if type_name == "F16":
        met = agreed == count and error <= F16_ERROR
    else:
        met = error <= own < math.inf
    figures = [f"{agreed} of {count}", f"{error:.4f}", "" if type_name == "F16" else f"{own:.4f}"]
    where = [type_name, rows[0]["device"], rows[0]["params"]["variant"]]
    return [*where, *figures, "met" if met else "missed"]


def compare(options: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    def quantised(type_name: str, name: str) -> Path:
        flags, base = RECIPES.get(type_name, ([], type_name))
        files = [folder / "bf16.gguf", folder / name]
        execute([options.llama / "llama-quantize", *flags, *files, base])
        return folder / name

    convert(options.model, folder / "bf16.gguf")
    program = options.llama / "llama-server"
    with serving(program, quantised("F16", "reference.gguf")) as f16:
        prompts = [f16.ask("/tokenize", content=text)["tokens"] for text in PROMPTS]
        for type_name in options.type:
            path = quantised(type_name, "model.gguf")
            groups: dict[tuple[str, str], list[Json]] = {}
            for row in our_rows(options, path, prompts):
                groups.setdefault((row["device"], row["params"]["variant"]), []).append(row)
            with serving(program, path) as same:
                for rows in groups.values():
                    yield judge(type_name, rows, same, f16)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="The exit status is 1 unless every row is met.",
    )
    add = parser.add_argument
    add("model", type=Path, help="the folder of those three files")
    add("--llama", type=Path, default=Path(), help="llama.cpp's programs' folder, if not in PATH")
    add("--on", nargs="+", default=["cpu"], help="our backends (cpu)")
    add("--type", nargs="+", choices=TYPES, default=TYPES, help="only these")
    add("--variant", nargs="+", choices=("fused", "eager"), default=["fused"])
    add("--gpurun", type=Path, default=SOURCE / "build/gpurun", help="the program")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lines = list(compare(options, Path(folder)))
    header = ["file", "device", "variant", "same greedy token", "ours from llama.cpp"]
    header += ["llama.cpp from f16", "verdict"]
    table("Against llama.cpp", "Root mean squares, over our five largest logits.", header, lines)
    return 0 if all(line[-1] == "met" for line in lines) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (CannotRun, OSError) as error:
        sys.exit(f"decode_tokens.py: {error}")
