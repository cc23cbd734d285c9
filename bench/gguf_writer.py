"""Writes GGUF files of Llama-family models, for the decode scripts and their tests."""

from __future__ import annotations

import random
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Union

ALIGNMENT = 32
# The format's code, and a block's elements and bytes.
TYPES = {
    "f32": (0, 1, 4),
    "f16": (1, 1, 2),
    "q4_0": (2, 32, 18),
    "q8_0": (8, 32, 34),
    "bf16": (30, 1, 2),
}
Value = Union[bool, int, float, str, Sequence[int], Sequence[str]]


@dataclass(frozen=True)
class Shape:
    family: str
    layers: int
    hidden: int
    inner: int
    heads: int
    kv_heads: int
    vocabulary: int
    tied: bool = False
    rotary_base: float = 1e4
    epsilon: float = 1e-5

    def metadata(self) -> dict[str, Value]:
        own: dict[str, Value] = {
            "block_count": self.layers,
            "context_length": 8192,
            "embedding_length": self.hidden,
            "feed_forward_length": self.inner,
            "vocab_size": self.vocabulary,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.kv_heads,
            "attention.layer_norm_rms_epsilon": self.epsilon,
            "rope.freq_base": self.rotary_base,
        }
        return {
            "general.architecture": self.family,
            "tokenizer.ggml.model": "none",
            **{f"{self.family}.{key}": value for key, value in own.items()},
        }

    def tensors(self) -> Iterator[tuple[str, int, int]]:
        """Each one's name, rows and columns."""
        hidden, keys = self.hidden, self.hidden // self.heads * self.kv_heads
        yield "token_embd.weight", self.vocabulary, hidden
        yield "output_norm.weight", 1, hidden
        if not self.tied:
            yield "output.weight", self.vocabulary, hidden
        for layer in (f"blk.{index}" for index in range(self.layers)):
            yield f"{layer}.attn_norm.weight", 1, hidden
            for name, rows in (("q", hidden), ("k", keys), ("v", keys)):
                yield f"{layer}.attn_{name}.weight", rows, hidden
                if self.family == "qwen2":
                    yield f"{layer}.attn_{name}.bias", 1, rows
            yield f"{layer}.attn_output.weight", hidden, hidden
            yield f"{layer}.ffn_norm.weight", 1, hidden
            yield f"{layer}.ffn_gate.weight", self.inner, hidden
            yield f"{layer}.ffn_up.weight", self.inner, hidden
            yield f"{layer}.ffn_down.weight", hidden, self.inner


@dataclass
class Tensor:
    name: str
    rows: int
    columns: int
    type: str
    pieces: Iterable[bytes]  # its contents, in order


def size_of(type_name: str, elements: int) -> int:
    _, length, size = TYPES[type_name]
    return elements // length * size


def text(value: str) -> bytes:
    return struct.pack("<Q", len(value.encode())) + value.encode()


def typed(value: Value) -> bytes:
    if isinstance(value, bool):
        return struct.pack("<I?", 7, value)
    if isinstance(value, int):
        return struct.pack("<II", 4, value)
    if isinstance(value, float):
        return struct.pack("<If", 6, value)
    if isinstance(value, str):
        return struct.pack("<I", 8) + text(value)
    items = (text(item) if isinstance(item, str) else struct.pack("<i", item) for item in value)
    code = 8 if isinstance(value[0], str) else 5
    return struct.pack("<IIQ", 9, code, len(value)) + b"".join(items)


def write(path: Path, metadata: Mapping[str, Value], tensors: Sequence[Tensor]) -> None:
    with path.open("wb") as out:
        out.write(b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(metadata)))
        out.writelines(text(key) + typed(value) for key, value in metadata.items())
        offset = 0
        for tensor in tensors:
            sides = [tensor.columns, tensor.rows][: 1 + (tensor.rows > 1)]
            entry = (len(sides), *sides, TYPES[tensor.type][0], offset)
            out.write(text(tensor.name) + struct.pack(f"<I{len(sides)}QIQ", *entry))
            offset += size_of(tensor.type, tensor.rows * tensor.columns)
            offset += -offset % ALIGNMENT
        for tensor in tensors:
            out.write(bytes(-out.tell() % ALIGNMENT))
            out.writelines(tensor.pieces)
        out.write(bytes(-out.tell() % ALIGNMENT))


def random_blocks(type_name: str, size: float, elements: int, source: random.Random) -> bytes:
    """Weights between about -size and size."""
    if type_name in ("f32", "f16"):
        values = [source.uniform(-size, size) for _ in range(elements)]
        return struct.pack(f"<{elements}{'f' if type_name == 'f32' else 'e'}", *values)
    _, length, block_bytes = TYPES[type_name]
    step = size / {"q4_0": 8, "q8_0": 128}[type_name]
    return b"".join(
        struct.pack("<e", step * source.choice((-1, 1)) * source.uniform(0.5, 1.5))
        + source.randbytes(block_bytes - 2)
        for _ in range(elements // length)
    )


def random_tensors(shape: Shape, type_name: str, seed: int = 1) -> list[Tensor]:
    """Every matrix has that type. Its rows are windows on a pool, which is quick to make."""
    source = random.Random(seed)
    spare = min(1 << 18, 64 * shape.vocabulary)
    pools = {
        columns: random_blocks(type_name, (3 / columns) ** 0.5, columns + spare, source)
        for columns in (shape.hidden, shape.inner)
    }

    def windows(rows: int, columns: int) -> Iterator[bytes]:
        for _ in range(rows):
            start = size_of(type_name, source.randrange(spare))
            yield pools[columns][start : start + size_of(type_name, columns)]

    def vector(name: str, columns: int) -> bytes:
        middle = 1 if "norm" in name else 0
        values = [middle + source.uniform(-0.25, 0.25) for _ in range(columns)]
        return struct.pack(f"<{columns}f", *values)

    return [
        Tensor(name, rows, columns, type_name, windows(rows, columns))
        if rows > 1
        else Tensor(name, rows, columns, "f32", [vector(name, columns)])
        for name, rows, columns in shape.tensors()
    ]
