"""Writes GGUF files, also ones that the gguf package refuses to write, and reads them with that package."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from gguf import GGUFValueType as ValueType
from numpy.typing import NDArray

STRUCT_CODES = {
    ValueType.UINT8: "B",
    ValueType.INT8: "b",
    ValueType.UINT16: "H",
    ValueType.INT16: "h",
    ValueType.UINT32: "I",
    ValueType.INT32: "i",
    ValueType.FLOAT32: "f",
    ValueType.BOOL: "B",
    ValueType.UINT64: "Q",
    ValueType.INT64: "q",
    ValueType.FLOAT64: "d",
}


def encode_string(content: str | bytes) -> bytes:
    raw = content.encode() if isinstance(content, str) else content
    return struct.pack("<Q", len(raw)) + raw


@dataclass(frozen=True)
class Value:
    type: int
    encoded: bytes


def number(kind: ValueType, value: float) -> Value:
    return Value(kind, struct.pack("<" + STRUCT_CODES[kind], value))


def u32(value: int) -> Value:
    return number(ValueType.UINT32, value)


def f32(value: float) -> Value:
    return number(ValueType.FLOAT32, value)


def text(content: str | bytes) -> Value:
    return Value(ValueType.STRING, encode_string(content))


def array(items: Sequence[Value], kind: int | None = None) -> Value:
    prefix = struct.pack("<IQ", items[0].type if kind is None else kind, len(items))
    return Value(ValueType.ARRAY, prefix + b"".join(item.encoded for item in items))


@dataclass
class Tensor:
    # In GGUF order: the row length first.
    shape: tuple[int, ...]
    type: int
    # A number stands for that many zeros, which take no room on disk.
    data: bytes | int

    @staticmethod
    def of(values: NDArray[Any], kind: Type = Type.F32) -> "Tensor":
        return Tensor(values.shape[::-1], kind, gguf.quantize(values.astype(np.float32), kind).tobytes())

    @staticmethod
    def zeros(shape: tuple[int, ...], kind: Type = Type.F16) -> "Tensor":
        block_weights, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        return Tensor(shape, kind, int(np.prod(shape)) // block_weights * block_bytes)

    @property
    def size(self) -> int:
        return self.data if isinstance(self.data, int) else len(self.data)


def changed(tensor: Tensor, blocks: Iterable[int], offset: int, content: bytes, flip: bool = False) -> Tensor:
    """Puts `content` at `offset` of each block, or flips the bits that it has set."""
    assert isinstance(tensor.data, bytes)
    block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType(tensor.type)][1]
    data = np.frombuffer(tensor.data, np.uint8).reshape(-1, block_bytes).copy()
    place = (list(blocks), slice(offset, offset + len(content)))
    data[place] = np.frombuffer(content, np.uint8) ^ (data[place] if flip else 0)
    return Tensor(tensor.shape, tensor.type, data.tobytes())


@dataclass
class GgufFile:
    metadata: dict[str, Value] = field(default_factory=dict)
    tensors: dict[str, Tensor] = field(default_factory=dict)
    version: int = 3
    # Of the layout. Set general.alignment to match.
    alignment: int = 32

    def padded(self, size: int) -> int:
        return size + -size % self.alignment

    def header(self) -> bytes:
        parts = [b"GGUF", struct.pack("<IQQ", self.version, len(self.tensors), len(self.metadata))]
        for key, value in self.metadata.items():
            parts += [encode_string(key), struct.pack("<I", value.type), value.encoded]
        offset = 0
        for name, tensor in self.tensors.items():
            dimensions = len(tensor.shape)
            fields = struct.pack(f"<I{dimensions}QIQ", dimensions, *tensor.shape, tensor.type, offset)
            parts += [encode_string(name), fields]
            offset += self.padded(tensor.size)
        return b"".join(parts)

    def write(self, path: Path | str) -> Path:
        with Path(path).open("wb") as file:
            end = self.padded(file.write(self.header()))
            for tensor in self.tensors.values():
                if isinstance(tensor.data, bytes):
                    file.seek(end)
                    file.write(tensor.data)
                end += self.padded(tensor.size)
            file.truncate(end)
        return Path(path)

    def write_split(self, prefix: Path | str, tensor_counts: Sequence[int]) -> list[Path]:
        """Writes a shard for each count, and a last one for the remaining tensors."""
        names = list(self.tensors)
        paths = []
        total = len(tensor_counts) + 1
        for index, count in enumerate([*tensor_counts, len(names)]):
            metadata = (self.metadata if index == 0 else {}) | {
                "split.no": number(ValueType.UINT16, index),
                "split.count": number(ValueType.UINT16, total),
                "split.tensors.count": number(ValueType.INT32, len(self.tensors)),
            }
            shard = GgufFile(metadata, {name: self.tensors[name] for name in names[:count]})
            paths.append(shard.write(f"{prefix}-{index + 1:05}-of-{total:05}.gguf"))
            del names[:count]
        return paths


def load(path: Path | str) -> GgufFile:
    """A file that can be changed and written again."""
    reader = gguf.GGUFReader(path)
    metadata = {
        # The parts are the key's length, the key, the type and the value.
        key: Value(field.types[0], b"".join(part.tobytes() for part in field.parts[3:]))
        for key, field in reader.fields.items()
        if not key.startswith("GGUF.")
    }
    tensors = {
        tensor.name: Tensor(tuple(map(int, tensor.shape)), tensor.tensor_type, tensor.data.tobytes())
        for tensor in reader.tensors
    }
    return GgufFile(metadata, tensors)


def read_metadata(path: Path | str) -> dict[str, Any]:
    fields = gguf.GGUFReader(path).fields
    return {key: entry.contents() for key, entry in fields.items() if not key.startswith("GGUF.")}


def read_tensors(path: Path | str) -> dict[str, gguf.ReaderTensor]:
    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


def read_types(path: Path | str) -> dict[str, str]:
    return {name: tensor.tensor_type.name for name, tensor in read_tensors(path).items()}


def decode(tensor: gguf.ReaderTensor) -> NDArray[np.float64]:
    """The weights, in NumPy's order: the row length last."""
    return gguf.dequantize(tensor.data, tensor.tensor_type).astype(np.float64)
