"""bitlathe probe, against NumPy."""

import csv
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type

from tests.support.files import no_file_changes
from tests.support.gguf_file import GgufFile, Tensor, read_tensors
from tests.support.models import (
    IMATRIX,
    Layout,
    imatrix_file,
    legacy_imatrix,
    make_importance,
    make_model,
    random_weights,
)
from tests.support.probe import PAIR, expected_errors, probe, random_numbers, saved_errors, write_one_of_each
from tests.support.processor import cpu_devices
from tests.support.programs import llama_quantize, quantize, read_report
from tests.support.tables import TYPE_NUMBERS, package_decodes

# The kernels add in single precision, which moves an output by less than this share of its size.
CLOSE = 1e-6
DECODABLE_TYPES = [name for name, number in TYPE_NUMBERS.items() if package_decodes(number)]


def write_quantized(layout=None, mix="Q4_K_M"):
    model = make_model(layout or Layout(layers=2, rows=19))
    model.write("model.gguf")
    importance = make_importance(model)
    imatrix_file(importance, tokens=1024).write("imatrix.gguf")
    quantize(*IMATRIX, *PAIR, mix)
    return importance


def write_pair(source, candidate):
    for path, tensors in zip(PAIR, (source, candidate), strict=True):
        GgufFile(Layout().metadata(), tensors).write(path)


def matrix(shape=(64, 5), kind=Type.F32):
    return Tensor.of(random_weights(shape), kind)


def test_the_numbers_are_splitmix64_and_have_unit_variance():
    # Its first output from seed 0 is e220a8397b1dcdaf.
    total = 0xE220 + 0xA839 + 0x7B1D + 0xCDAF
    assert random_numbers(0, 1, 1)[0, 0] == pytest.approx((total - 131070) * 3**0.5 / 65536)
    assert random_numbers(0, 8, 8192).var() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("flags", [[], IMATRIX], ids=["plain", "imatrix"])
def test_every_type_matches_numpy(flags):
    importance = write_one_of_each(DECODABLE_TYPES)
    probe(*flags, *PAIR)
    assert [tensor["type"] for tensor in read_report()["tensors"]] == DECODABLE_TYPES
    assert saved_errors() == pytest.approx(expected_errors(importance if flags else {}), abs=CLOSE)


@pytest.mark.parametrize(("columns", "seed"), [(1, 0), (3, 4_294_967_295)])
def test_columns_and_seed(columns, seed):
    importance = write_quantized()
    probe(*IMATRIX, "--columns", columns, "--seed", seed, *PAIR)
    assert read_report()["probe"] == {"columns": columns, "seed": seed}
    assert saved_errors() == pytest.approx(expected_errors(importance, columns, seed), abs=CLOSE)


@pytest.mark.parametrize("source", [Type.F32, Type.F16, Type.BF16], ids=lambda source: source.name)
def test_each_expert_has_its_own_scales_however_large_or_small(source):
    importance = write_quantized(Layout(layers=1, width=576, rows=7, experts=3, source=source))
    for factor, values in zip([1e30, 1e-30, 1, 1, 1, 1, 1, 1, 1], importance.values(), strict=True):
        values *= factor * 20.0 ** np.arange(len(values))[:, None]
    Path("old.dat").write_bytes(legacy_imatrix(importance, calls=4))
    probe("--imatrix", "old.dat", *PAIR)
    assert saved_errors() == pytest.approx(expected_errors(importance), abs=CLOSE)


def test_importance_shows_what_an_imatrix_gains():
    write_quantized(mix="Q2_K")
    llama_quantize("model.gguf", "plain.gguf", "Q2_K")
    means = []
    for candidate in ("candidate.gguf", "plain.gguf"):
        probe(*IMATRIX, "--tensor", "blk", "model.gguf", candidate)
        means.append(np.mean(list(saved_errors().values())))
    assert means[0] < 0.95 * means[1]


def test_a_known_error_and_a_copy():
    weights = random_weights((45, 6, 2))
    write_pair(
        {"scaled": Tensor.of(weights), "copied": matrix(kind=Type.Q4_1), "vector": matrix((64,))},
        {"scaled": Tensor.of(1.25 * weights), "copied": matrix(kind=Type.Q4_1), "vector": matrix((64,))},
    )
    printed = probe(*PAIR).stdout
    assert saved_errors() == {"scaled": pytest.approx(0.25, rel=1e-5), "copied": 0}
    assert re.search(r"^scaled +45x6x2 +F32 +F32 +2\.50+e-01$", printed, re.M)
    assert re.search(
        r"^Probed 2 tensors on cpu:\w+; the largest output error is .*, in scaled$", printed, re.M
    )


def test_the_figures_depend_on_neither_device_nor_threads_nor_memory():
    write_quantized(Layout(layers=1, rows=333, experts=2))
    probe(*IMATRIX, *PAIR)
    expected = read_report()["tensors"]
    devices = [["--device", device] for device in cpu_devices()]
    for flags in [*devices, ["--mem", "1"], ["--mem", "1M", "--threads", 1], ["--mem", "4M", "--threads", 5]]:
        probe(*IMATRIX, *flags, *PAIR)
        assert read_report()["tensors"] == expected, flags


def test_split_files():
    write_quantized()
    probe(*PAIR)
    expected = saved_errors()
    source = make_model(Layout(layers=2, rows=19)).write_split("source", [3, 7])[0]
    stored = {
        name: Tensor(tuple(map(int, tensor.shape)), tensor.tensor_type, tensor.data.tobytes())
        for name, tensor in read_tensors("candidate.gguf").items()
    }
    probe(source, GgufFile(Layout().metadata(), stored).write_split("ours", [11])[0])
    assert saved_errors() == expected


def test_a_very_long_row_is_one_output():
    shape = ((1 << 18) + 64, 2)
    write_pair({"long": matrix(shape)}, {"long": matrix(shape, Type.Q4_0)})
    probe("--mem", "1M", *PAIR)
    assert saved_errors() == pytest.approx(expected_errors({}), abs=CLOSE)


def test_patterns_choose_tensors_and_keep_their_case():
    write_quantized()
    probe(*PAIR)
    everything = saved_errors()
    probe("--tensor", r"^blk\.1\.attn_[qk]", "--tensor", r"^\D+$", *PAIR)
    chosen = ["token_embd.weight", "blk.1.attn_q.weight", "blk.1.attn_k.weight", "output.weight"]
    assert saved_errors() == {name: everything[name] for name in chosen}


def test_every_kind_of_report():
    write_quantized()
    names = ["r.csv", "r.html", "r.md"]
    probe(*(f"--report={name}" for name in names), "--junit", "r.xml", *PAIR)
    errors = saved_errors()
    assert read_report()["command"] == "probe"
    rows = csv.DictReader(Path("r.csv").read_text(encoding="utf-8-sig").splitlines())
    assert {row["name"]: float(row["output_error"]) for row in rows} == pytest.approx(errors)
    assert len(ElementTree.parse("r.xml").findall(".//testcase")) == len(errors)
    for name in names[1:]:
        assert "Output error" in Path(name).read_text()
        assert max(errors, key=errors.get) in Path(name).read_text()


def test_a_scale_that_is_not_finite_fails_its_tensor():
    spoiled = matrix(kind=Type.Q8_0)
    spoiled.data = spoiled.data[: 7 * 34] + np.float16("nan").tobytes() + spoiled.data[7 * 34 + 2 :]
    write_pair({"bad": matrix(), "good": matrix()}, {"bad": spoiled, "good": matrix(kind=Type.Q8_0)})
    printed = probe(*PAIR, status=2).stdout
    assert "FAILED bad: finite: NaN or infinity in 32 weights, the first at row 3, column 32" in printed
    assert saved_errors()["bad"] is None
    assert saved_errors()["good"] > 0


def test_missing_and_reshaped_tensors_fail_unless_they_are_left_out():
    write_pair({"a": matrix(), "b": matrix(), "c": matrix()}, {"a": matrix(), "b": matrix((32, 10))})
    failed = re.findall(r"^FAILED (\w+: \w+)", probe(*PAIR, status=2).stdout, re.M)
    assert sorted(failed) == ["b: shape", "c: missing"]
    assert "FAILED c" in probe("--tensor", "c", *PAIR, status=2).stdout
    probe("--tensor", "a", *PAIR)
    assert saved_errors() == {"a": 0}


def test_what_cannot_be_measured_is_explained():
    tensors = {
        "zeros": Tensor.zeros((64, 5)),
        "huge": Tensor.of(np.full((2, 64), 3e38)),
        "integers": Tensor.zeros((64, 5), Type.I32),
        "wide": Tensor.zeros(((1 << 20) + 1, 2)),
        "empty": Tensor.zeros((64, 0)),
    }
    write_pair(tensors, tensors)
    assert probe(*PAIR).stderr.splitlines() == [
        "warning: integers: not probed, since there is no kernel for I32",
        "warning: wide: not probed, since its rows are over the limit of 1048576 weights",
        "warning: zeros: output_error is undefined, since the source's outputs are all zero",
        "warning: huge: output_error is undefined, since an output is too large for single precision",
    ]
    assert saved_errors() == {"zeros": None, "huge": None}


def test_a_source_that_is_not_finite_is_an_error():
    weights = random_weights((64, 5, 2))
    weights[1, 2, 33] = np.inf
    write_pair({"w": Tensor.of(weights)}, {"w": matrix((64, 5, 2))})
    said = probe(*PAIR, status=1).stderr
    assert "model.gguf: tensor w: the weight at expert 1, row 2, column 33 is NaN or infinite" in said
    assert not Path("report.json").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--columns", "0"], "from 1 to 8"),
        (["--columns", "9"], "from 1 to 8"),
        (["--seed", "-1"], "from 0 to 4294967295"),
        (["--tensor", "("], "is not a regular expression"),
        (["--tensor", "nothing"], "matches no tensor"),
        (["--tensor", "(.*)*(.*)*(.*)*[!?]"], "takes too many steps"),
        (["--tensor", "norm"], "none of the chosen tensors is a matrix"),
        (["--junit", "candidate.gguf"], "candidate.gguf"),
        (["--imatrix", "absent.gguf"], "absent.gguf"),
    ],
    ids=str,
)
def test_bad_arguments_change_nothing(flags, message):
    write_quantized(Layout(layers=1))
    with no_file_changes():
        assert message in probe(*flags, *PAIR, status=1).stderr
