"""Files that are not language models, and files that are damaged or past the limits."""

import json
import resource
import struct
from pathlib import Path

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type
from gguf import GGUFValueType as ValueType

from tests.support.gguf_file import GgufFile, Tensor, Value, array, read_tensors, read_types, text, u32
from tests.support.models import Layout, imatrix_file, make_model, random_weights, write_sample
from tests.support.programs import BITLATHE, assert_same_as_reference, llama_quantize, quantize, refusal, run

FILES = ("model.gguf", "out.gguf")
MATRIX = Tensor.zeros((32, 2))


def test_an_image_model_without_metadata() -> None:
    long_name = "model.diffusion_model.output_blocks.2.1.transformer_blocks.9.attn2.to_out.0.weight"
    integers = np.arange(64, dtype=np.int32).tobytes()
    tensors = {
        long_name: Tensor.of(random_weights((320, 5))),
        "conv.weight": Tensor.of(random_weights((3, 3, 40, 50))),
        "scale": Tensor((), Type.F32, struct.pack("<f", 2)),
        "ids.weight": Tensor((32, 2), Type.I32, integers),
        "wide.weight": Tensor((16, 2), Type.F64, integers),
    }
    GgufFile({}, tensors).write("model.gguf")
    quantize("--report", "report.json", *FILES, "Q8_0")

    ours = read_tensors("out.gguf")
    assert ours[long_name].data.tobytes() == gguf.quantize(random_weights((320, 5)), Type.Q8_0).tobytes()
    assert np.array_equal(ours["conv.weight"].data, random_weights((3, 3, 40, 50)).astype(np.float16))
    assert ours["scale"].data.tolist() == [2]
    assert ours["ids.weight"].data.tobytes() == ours["wide.weight"].data.tobytes() == integers
    assert [ours[name].tensor_type for name in ("ids.weight", "wide.weight")] == [Type.I32, Type.F64]


def test_a_vision_projector() -> None:
    tensors = {f"v.blk.{i}.ffn_down.weight": Tensor.zeros((256, 2)) for i in range(8)}
    tensors |= {"v.patch_embd.weight": Tensor.zeros((256, 2)), "mm.0.weight": Tensor.zeros((256, 2))}
    GgufFile({"general.architecture": text("clip")}, tensors).write("model.gguf")
    quantize(*FILES, "Q4_K_M")
    types = read_types("out.gguf")
    assert [types[name] for name in tensors] == [
        *["Q6_K", "Q4_K", "Q4_K", "Q6_K", "Q4_K", "Q4_K", "Q6_K", "Q6_K"],
        *["F16", "Q4_K"],
    ]


def test_four_dimensions_with_importance_equal_a_stack_of_experts() -> None:
    model = make_model(Layout(layers=1))
    imatrix_file({"x.weight": np.abs(random_weights((256, 6)))}).write("imatrix.gguf")
    for shape, program, output in [
        ((256, 2, 6), llama_quantize, "theirs.gguf"),
        ((256, 2, 3, 2), quantize, "out.gguf"),
    ]:
        model.tensors["x.weight"] = Tensor.of(random_weights(shape))
        model.write("model.gguf")
        program("--imatrix", "imatrix.gguf", "model.gguf", output, "Q4_K_M")
    assert (
        read_tensors("out.gguf")["x.weight"].data.tobytes()
        == read_tensors("theirs.gguf")["x.weight"].data.tobytes()
    )


def test_rows_too_long_for_the_budget() -> None:
    model = make_model(Layout(layers=1))
    model.tensors["long.weight"] = Tensor.of(random_weights((600_064, 2)), Type.F16)
    model.tensors["long.bias"] = Tensor.of(random_weights((700_001,)))
    model.write("model.gguf")
    assert_same_as_reference("Q4_0")
    assert "100.00%" in quantize("--mem", "1M", "--reference", "theirs.gguf", *FILES, "Q4_0").stdout


def test_a_file_without_tensors() -> None:
    Path("model.gguf").write_bytes(GgufFile(Layout().metadata()).header())
    assert_same_as_reference("Q4_K_M")


def test_nested_arrays_are_copied() -> None:
    nested = array([array([u32(1), u32(2)]), array([text("x")])])
    GgufFile({"nested": nested}, {"a.weight": MATRIX}).write("model.gguf")
    quantize(*FILES, "Q8_0")
    assert nested.encoded in Path("out.gguf").read_bytes()
    assert json.loads(run(BITLATHE, "inspect", "--json", "out.gguf").stdout)["metadata"][0]["value"] == [
        [1, 2],
        ["x"],
    ]


def test_an_earlier_output_keeps_its_permissions_and_a_link_is_followed() -> None:
    write_sample(Layout(layers=1))
    Path("real.gguf").touch(0o640)
    Path("out.gguf").symlink_to("real.gguf")
    quantize(*FILES, "Q8_0")
    assert Path("out.gguf").is_symlink()
    assert Path("real.gguf").stat().st_mode & 0o777 == 0o640
    assert read_types("real.gguf")["output.weight"] == "Q8_0"


def nested_arrays(depth: int) -> Value:
    return u32(0) if depth == 0 else array([nested_arrays(depth - 1)])


def counts(tensors: int, keys: int) -> bytes:
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)


def with_value(kind: int, encoded: bytes) -> bytes:
    return GgufFile({"k": Value(kind, encoded)}).header()


def with_tensor(tensor: Tensor, name: str = "t.weight") -> bytes:
    return GgufFile({}, {name: tensor}).header()


TWO_TENSORS = GgufFile({}, {"a": MATRIX, "b": MATRIX}).header()
LARGEST_ARRAY = Value(ValueType.ARRAY, struct.pack("<IQ", ValueType.UINT64, 2**24))
DAMAGED = {
    "not a GGUF file": b"PK\3\4",
    "big-endian": b"GGUF" + struct.pack(">IQQ", 3, 0, 0),
    "GGUF version 1 is not supported": b"GGUF" + struct.pack("<III", 1, 0, 0),
    "GGUF version 4 is not supported": b"GGUF" + struct.pack("<IQQ", 4, 0, 0),
    "tensors is over the limit": counts(2**60, 0),
    "metadata keys is over the limit": counts(0, 2**20),
    "bytes in a key is over the limit": counts(0, 1) + struct.pack("<Q", 2**30),
    "bytes in a string is over the limit": with_value(ValueType.STRING, struct.pack("<Q", 2**30)),
    "items in an array is over the limit": with_value(
        ValueType.ARRAY, struct.pack("<IQ", ValueType.STRING, 2**61)
    ),
    "levels of nested arrays is over the limit": GgufFile({"k": nested_arrays(9)}).header(),
    "metadata key 'k': unknown value type 13": with_value(13, b""),
    "it appears twice": GgufFile({"k": u32(1), "j": u32(1)}).header().replace(b"j", b"k"),
    "general.alignment must be a power of two": GgufFile({"general.alignment": u32(0)}).header(),
    "bytes in a name is over the limit": with_tensor(MATRIX, "n" * 513),
    "tensor 't.weight': it has type 31, which is unknown": with_tensor(Tensor((32, 2), 31, 0)),
    "tensor 't.weight': 5 dimensions is over the limit": with_tensor(Tensor((1,) * 5, Type.F32, 0)),
    "tensor 't.weight': its shape": with_tensor(Tensor((2**32, 2**32, 0), Type.F32, 0)),
    "rows of 33 are not whole blocks of Q8_0": with_tensor(Tensor((33,), Type.Q8_0, 0)),
    "tensor 't.weight': the file is cut short": with_tensor(Tensor((2**20, 2**20), Type.F32, 0)),
    "tensor 'a' appears twice": TWO_TENSORS.replace(b"b", b"a"),
    "overlaps": TWO_TENSORS[:-8] + struct.pack("<Q", 32),
    "not a multiple of the alignment": TWO_TENSORS[:-8] + struct.pack("<Q", 129),
}


def refusal_in_little_memory() -> str:
    Path("out.gguf").write_text("earlier")
    said = run(BITLATHE, "quantize", *FILES, "Q8_0", status=1, limits={resource.RLIMIT_AS: 100 << 20}).stderr
    assert said.startswith("error: model.gguf: ")
    assert said.count("\n") == 1
    assert Path("out.gguf").read_text() == "earlier"
    return said


@pytest.mark.parametrize("message", DAMAGED)
def test_a_damaged_file_gets_one_clear_line(message: str) -> None:
    with Path("model.gguf").open("wb") as file:
        file.write(DAMAGED[message])
        # Large enough that the file's size alone does not rule out the counts.
        file.truncate(2**31)
    assert message in refusal_in_little_memory()


def test_a_header_past_the_limit_is_refused_in_little_memory() -> None:
    with Path("model.gguf").open("wb") as file:
        file.write(counts(0, 3))
        for key in "abc":
            file.write(GgufFile({key: LARGEST_ARRAY}).header()[len(counts(0, 0)) :])
            file.seek(8 * 2**24, 1)
        file.truncate()
    assert "the header is over the limit of 256.0 MiB" in refusal_in_little_memory()


def test_a_missing_empty_or_cut_file_gets_one_clear_line() -> None:
    assert "cannot open: No such file or directory" in refusal_in_little_memory()
    whole = make_model(Layout(layers=1)).write("model.gguf").read_bytes()
    for size in (0, 10, 30, 300, 800, len(whole) - 40):
        Path("model.gguf").write_bytes(whole[:size])
        assert ("cut short" if size else "it is empty") in refusal_in_little_memory()
    assert refusal(".", "out.gguf", "Q8_0") == "error: .: this is a directory, not a file\n"


def test_control_characters_do_not_reach_the_terminal() -> None:
    name = "\x1b[2J\x07\x9b\u202eé.weight"
    shown = r"\x1b[2J\x07\xc2\x9b\xe2\x80\xaeé.weight"
    tensors = {name: Tensor.of(random_weights((33, 2))), "z\r" + name: Tensor.of(random_weights((32, 2)))}
    model = GgufFile({name: text(name), "general.architecture": text(name)}, tensors)
    model.write("model.gguf")
    results = [
        run(BITLATHE, "inspect", "model.gguf"),
        quantize("--dry-run", *FILES, "Q8_0"),
        quantize("--reference", "builtin", *FILES, "Q8_0"),
    ]
    assert name in read_tensors("out.gguf")
    model.tensors[name] = Tensor.of(np.full((2, 32), np.nan))
    model.write("model.gguf")
    results.append(quantize(*FILES, "Q8_0", status=1))

    for result in results:
        assert shown in result.stdout + result.stderr
        assert (result.stdout + result.stderr).replace("\n", "").isprintable()
    assert run(BITLATHE, "inspect", "--json", "model.gguf").stdout.replace("\n", "").isprintable()
