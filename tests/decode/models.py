"""Small GGUF files for the tests, and a plain forward pass to hold them to."""

import math
import struct
import sys

from harness import SOURCE

sys.path.append(str(SOURCE / "bench"))
import gguf_writer
from gguf_writer import Shape, Tensor

LLAMA = Shape("llama", layers=2, hidden=32, inner=64, heads=4, kv_heads=2, vocabulary=50)
QWEN = Shape("qwen2", 2, 32, 64, 2, 1, 50, tied=True, rotary_base=100.0)


def tensors_of(shape, type_name="f32"):
    """By name, each with its contents in one piece."""
    tensors = gguf_writer.random_tensors(shape, type_name)
    for tensor in tensors:
        tensor.pieces = [b"".join(tensor.pieces)]
    return {tensor.name: tensor for tensor in tensors}


def floats(name, values):
    return Tensor(name, 1, len(values), "f32", [struct.pack(f"<{len(values)}f", *values)])


def write(path, shape, tensors, **metadata):
    """A key whose value is None is left out."""
    merged = {key: v for key, v in {**shape.metadata(), **metadata}.items() if v is not None}
    gguf_writer.write(path, merged, list(tensors.values()))
    return path


class Model:
    """Of f32 tensors."""

    def __init__(self, shape, tensors):
        self.shape, self.size = shape, shape.hidden // shape.heads
        self.rows = {
            name: list(struct.iter_unpack(f"<{tensor.columns}f", tensor.pieces[0]))
            for name, tensor in tensors.items()
        }
        self.caches = [[] for _ in range(shape.layers)]

    def linear(self, name, x):
        rows = self.rows[f"{name}.weight"]
        (bias,) = self.rows.get(f"{name}.bias", [[0] * len(rows)])
        return [dot(row, x) + b for row, b in zip(rows, bias)]

    def norm(self, name, x):
        size = math.sqrt(dot(x, x) / len(x) + self.shape.epsilon)
        return [gain * v / size for gain, v in zip(self.rows[f"{name}.weight"][0], x)]

    def heads(self, x):
        return [x[at : at + self.size] for at in range(0, len(x), self.size)]

    def turned(self, head, position):
        half = self.size // 2
        (divisors,) = self.rows.get("rope_freqs.weight", [[1] * half])
        out = list(head)
        for pair, divisor in enumerate(divisors):
            i, j = (pair, pair + half) if self.shape.family == "qwen2" else (2 * pair, 2 * pair + 1)
            angle = position * self.shape.rotary_base ** (-pair / half) / divisor
            z = complex(head[i], head[j]) * complex(math.cos(angle), math.sin(angle))
            out[i], out[j] = z.real, z.imag
        return out

    def attention(self, layer, x, cache):
        q, k, v = (self.heads(self.linear(f"{layer}.attn_{name}", x)) for name in "qkv")
        position = len(cache)
        cache.append(([halves(self.turned(h, position)) for h in k], [halves(h) for h in v]))
        out = []
        for index, query in enumerate(self.turned(head, position) for head in q):
            own = index * len(k) // len(q)
            weights = [math.exp(dot(query, keys[own]) / self.size**0.5) for keys, _ in cache]
            columns = zip(*(values[own] for _, values in cache))
            out += [dot(weights, column) / sum(weights) for column in columns]
        return self.linear(f"{layer}.attn_output", out)

    def feed_forward(self, layer, x):
        pairs = zip(self.linear(f"{layer}.ffn_gate", x), self.linear(f"{layer}.ffn_up", x))
        return self.linear(f"{layer}.ffn_down", [g / (1 + math.exp(-g)) * u for g, u in pairs])

    def logits(self, token):
        x = self.rows["token_embd.weight"][token]
        for index, cache in enumerate(self.caches):
            layer = f"blk.{index}"
            x = add(x, self.attention(layer, self.norm(f"{layer}.attn_norm", x), cache))
            x = add(x, self.feed_forward(layer, self.norm(f"{layer}.ffn_norm", x)))
        return self.linear(
            "token_embd" if self.shape.tied else "output", self.norm("output_norm", x)
        )


def dot(a, b):
    return sum(x * y for x, y in zip(a, b))


def add(a, b):
    return [x + y for x, y in zip(a, b)]


def halves(values):
    return struct.unpack(f"{len(values)}e", struct.pack(f"{len(values)}e", *values))
