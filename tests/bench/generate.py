"""Writes llama models of any size, and an importance matrix for each, without holding them in memory."""

import math
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np

WIDTH = 768
HEADS = 12
KV_HEADS = 4
FEED_FORWARD = 2048
# Tensors are cut from one pool of random weights, which is too large for a branch predictor to learn.
POOL_WEIGHTS = 1 << 23

# By tensor name, in NumPy's order: rows, then row length.
Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Sample:
    name: str
    weights: Path
    imatrix: Path


def llama_shapes(scale: int = 1) -> Shapes:
    """About 125 million weights times `scale`, divided among the kinds of tensor in the same proportions."""
    vocabulary = 32_000 * scale
    kv_width = WIDTH // HEADS * KV_HEADS
    layer: Shapes = {
        "attn_norm": (WIDTH,),
        "attn_q": (WIDTH, WIDTH),
        "attn_k": (kv_width, WIDTH),
        "attn_v": (kv_width, WIDTH),
        "attn_output": (WIDTH, WIDTH),
        "ffn_norm": (WIDTH,),
        "ffn_gate": (FEED_FORWARD, WIDTH),
        "ffn_up": (FEED_FORWARD, WIDTH),
        "ffn_down": (WIDTH, FEED_FORWARD),
    }
    shapes: Shapes = {
        "token_embd": (vocabulary, WIDTH),
        "output_norm": (WIDTH,),
        "output": (vocabulary, WIDTH),
    }
    shapes |= {f"blk.{index}.{role}": shape for index in range(12 * scale) for role, shape in layer.items()}
    return {f"{name}.weight": shape for name, shape in shapes.items()}


def count_weights(shapes: Shapes) -> int:
    return sum(math.prod(shape) for shape in shapes.values())


def write_header(path: Path, shapes: Shapes) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(len({name.split(".")[1] for name in shapes if name.startswith("blk.")}))
    writer.add_context_length(2048)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(FEED_FORWARD)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    for name, shape in shapes.items():
        stored = np.dtype(np.float32 if len(shape) == 1 else np.float16)
        writer.add_tensor_info(name, shape, stored, math.prod(shape) * stored.itemsize)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()


def append_weights(path: Path, shapes: Shapes, random: np.random.Generator) -> None:
    pool = (0.02 * random.standard_t(5, POOL_WEIGHTS)).astype(np.float16)
    with path.open("ab") as file:
        for shape in shapes.values():
            file.write(bytes(-file.tell() % gguf.GGUF_DEFAULT_ALIGNMENT))
            if len(shape) == 1:
                file.write(np.ones(shape, np.float32).tobytes())
                continue
            left = math.prod(shape)
            while left > 0:
                piece = pool[random.integers(POOL_WEIGHTS) :][:left]
                file.write(piece.tobytes())
                left -= len(piece)


def write_imatrix(path: Path, shapes: Shapes, random: np.random.Generator) -> None:
    tokens = 512
    writer = gguf.GGUFWriter(path, "imatrix")
    writer.add_array("imatrix.datasets", ["generated"])
    writer.add_uint32("imatrix.chunk_count", 1)
    writer.add_uint32("imatrix.chunk_size", tokens)
    for name, shape in shapes.items():
        if name.startswith("blk.") and len(shape) == 2:
            writer.add_tensor(
                f"{name}.in_sum2", (tokens * random.lognormal(0, 1, shape[1])).astype(np.float32)
            )
            writer.add_tensor(f"{name}.counts", np.array([tokens], np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def generate(folder: Path, name: str, shapes: Shapes) -> Sample:
    sample = Sample(name, folder / f"{name}.gguf", folder / f"{name}.imatrix.gguf")
    random = np.random.default_rng(1)
    write_header(sample.weights, shapes)
    append_weights(sample.weights, shapes, random)
    write_imatrix(sample.imatrix, shapes, random)
    return sample
