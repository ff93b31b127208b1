"""Tiny generated models that llama-quantize accepts, and importance matrices for them."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

from tests.support.gguf_file import GgufFile, Tensor, Value, array, f32, text, u32

# For command lines, with the names that write_sample() gives its files.
IMATRIX = ("--imatrix", "imatrix.gguf")
FILES = ("model.gguf", "out.gguf")

# By tensor name: a row of values for each expert.
Importance = dict[str, NDArray[np.float32]]


@dataclass(frozen=True)
class Layout:
    """The mixes go by names, row lengths and metadata, so a matrix needs only a few rows."""

    architecture: str = "llama"
    layers: int = 8
    width: int = 256
    feed_forward: int = 512
    rows: int = 3
    heads: int = 8
    kv_heads: int = 8
    experts: int = 0
    tied: bool = False
    fused_qkv: bool = False
    source: Type = Type.F16

    def metadata(self) -> dict[str, Value]:
        numbers = {
            "block_count": u32(self.layers),
            "context_length": u32(512),
            "embedding_length": u32(self.width),
            "feed_forward_length": u32(self.feed_forward),
            "attention.head_count": u32(self.heads),
            "attention.head_count_kv": u32(self.kv_heads),
            "attention.layer_norm_rms_epsilon": f32(1e-5),
            "attention.layer_norm_epsilon": f32(1e-5),
        }
        if self.experts:
            numbers |= {"expert_count": u32(self.experts), "expert_used_count": u32(min(2, self.experts))}
        prefixed = {f"{self.architecture}.{key}": value for key, value in numbers.items()}
        return {"general.architecture": text(self.architecture), "general.file_type": u32(1)} | prefixed

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """In GGUF order, and with the output last, as converters write them."""
        matrix = (self.width, self.rows)
        stack, suffix = ((self.experts,), "_exps") if self.experts else ((), "")
        layer: dict[str, tuple[int, ...]] = {"attn_norm": (self.width,)}
        layer |= dict.fromkeys(["attn_qkv"] if self.fused_qkv else ["attn_q", "attn_k", "attn_v"], matrix)
        layer |= {
            "attn_output": matrix,
            f"ffn_gate{suffix}": matrix + stack,
            f"ffn_up{suffix}": matrix + stack,
            f"ffn_down{suffix}": (self.feed_forward, self.rows, *stack),
        }
        if self.experts:
            layer |= {"ffn_gate_inp": (self.width, self.experts), "ffn_down_shexp": matrix}

        shapes: dict[str, tuple[int, ...]] = {"token_embd": matrix}
        shapes |= {f"blk.{i}.{role}": shape for i in range(self.layers) for role, shape in layer.items()}
        shapes |= {"output_norm": (self.width,)} | ({} if self.tied else {"output": matrix})
        return {f"{name}.weight": shape for name, shape in shapes.items()}


def random_weights(shape: tuple[int, ...], seed: int = 0) -> NDArray[np.float32]:
    """Heavy-tailed. The shape is in GGUF order, and the result in NumPy's."""
    return (0.02 * np.random.default_rng(seed).standard_t(4, shape[::-1])).astype(np.float32)


def make_model(layout: Layout | None = None) -> GgufFile:
    layout = layout or Layout()
    tensors = {
        name: Tensor.of(random_weights(shape, seed), layout.source if len(shape) > 1 else Type.F32)
        for seed, (name, shape) in enumerate(layout.shapes().items())
    }
    return GgufFile(layout.metadata(), tensors)


def make_importance(model: GgufFile) -> Importance:
    """For the matrices inside layers, which are those that llama-imatrix records."""
    random = np.random.default_rng(1)
    return {
        name: random.lognormal(0, 1, (int(np.prod(tensor.shape[2:])), tensor.shape[0])).astype(np.float32)
        for name, tensor in model.tensors.items()
        if name.startswith("blk.") and len(tensor.shape) > 1
    }


def imatrix_file(importance: Importance, tokens: float = 1536) -> GgufFile:
    """Stores sums over `tokens`, which by default is no power of two, so that dividing by it rounds."""
    metadata = {
        "general.type": text("imatrix"),
        "imatrix.datasets": array([text("calibration.txt"), text("more.txt")]),
        "imatrix.chunk_count": u32(3),
        "imatrix.chunk_size": u32(512),
    }
    tensors = {}
    for name, values in importance.items():
        tensors[f"{name}.in_sum2"] = Tensor.of(values * np.float32(tokens))
        tensors[f"{name}.counts"] = Tensor.of(np.full((len(values), 1), tokens))
    return GgufFile(metadata, tensors)


def legacy_imatrix(importance: Importance, calls: int = 3, dataset: str | None = "calibration.txt") -> bytes:
    parts = [struct.pack("<i", len(importance))]
    for name, values in importance.items():
        parts += [struct.pack("<i", len(name)), name.encode(), struct.pack("<ii", calls, values.size)]
        parts.append((values * np.float32(max(calls, 1))).tobytes())
    if dataset is not None:
        parts += [struct.pack("<ii", calls, len(dataset)), dataset.encode()]
    return b"".join(parts)


def write_with_imatrix(model: GgufFile, folder: Path = Path()) -> GgufFile:
    """Writes model.gguf and imatrix.gguf."""
    model.write(folder / "model.gguf")
    imatrix_file(make_importance(model)).write(folder / "imatrix.gguf")
    return model


def write_sample(layout: Layout | None = None, folder: Path = Path()) -> GgufFile:
    return write_with_imatrix(make_model(layout), folder)


def write_model_with(tensors: dict[str, Tensor]) -> GgufFile:
    """Writes model.gguf: one layer, with these tensors added or put in the place of its own."""
    model = make_model(Layout(layers=1))
    model.tensors |= tensors
    model.write("model.gguf")
    return model


def rules_by_layer(types: Sequence[str]) -> list[str]:
    """The flags that give layer i the type `types[i]`."""
    return [
        word for layer, name in enumerate(types) for word in ("--tensor-type", rf"^blk\.{layer}\.={name}")
    ]
