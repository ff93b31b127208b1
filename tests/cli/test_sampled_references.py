"""A libggml-base.so and `builtin` as references, and libraries that go wrong."""

import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type

from tests.support.comparing import compare
from tests.support.files import assert_same_file
from tests.support.gguf_file import GgufFile, Tensor, changed, decode, load, read_tensors
from tests.support.models import IMATRIX, Layout, random_weights, write_sample
from tests.support.needs import exhaustive, lacking
from tests.support.places import BITLATHE, LLAMA
from tests.support.programs import LONGEST_WAIT_SECONDS, quantize, read_report, run, wait_until
from tests.support.tables import QUICK_TYPES, REFERENCE_TYPES, TYPE_NUMBERS

LIBRARY = LLAMA.parent / "lib" / "libggml-base.so"
MATRIX, NORM = "blk.0.attn_output.weight", "blk.0.attn_norm.weight"


@pytest.fixture(autouse=True)
def needs_library():
    if not LIBRARY.exists():
        lacking(f"{LIBRARY} is absent; ./dev test installs it with micromamba")


@pytest.fixture
def candidate():
    write_sample(Layout(layers=1, rows=160, experts=2))
    quantize(*IMATRIX, "model.gguf", "candidate.gguf", "Q4_K_M")
    return load("candidate.gguf")


@pytest.fixture(scope="module")
def faulty_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "libggml-base.so"
    run("cc", "-shared", "-fPIC", "-o", path, Path(__file__).with_name("faulty_ggml.c"), "-ldl")
    return path


@pytest.fixture
def faulty(faulty_library, monkeypatch):
    def with_fault(fault):
        monkeypatch.setenv("FAULT", fault)
        monkeypatch.setenv("REAL_GGML", str(LIBRARY))
        return faulty_library

    return with_fault


@pytest.mark.parametrize(
    "types",
    [
        pytest.param([name for name in QUICK_TYPES if name not in ("BF16", "IQ3_XXS")], id="quick"),
        pytest.param(REFERENCE_TYPES, id="all", marks=exhaustive),
    ],
)
def test_the_library_agrees_on_every_type(types):
    write_sample(Layout(layers=len(types), source=Type.BF16))
    rules = [f"--tensor-type=blk.{layer}.ffn_up={name}" for layer, name in enumerate(types)]
    quantize(*IMATRIX, *rules, "model.gguf", "candidate.gguf", "Q8_0")
    result = compare(
        "candidate.gguf", "--reference", LIBRARY, *IMATRIX, "--min-agreement", "1", "--threads", 1
    )
    assert {row["type"] for row in result.rows.values() if row["block_agreement"] == 1} == set(types) - {
        "BF16"
    }
    described = [result.report[f"reference{end}"] for end in ("", "_kind", "_version", "_sampled")]
    assert described == [str(LIBRARY), "library", "0.12.0", True]
    assert "(ggml 0.12.0 on sampled rows): 100.00%" in result.stdout


@pytest.mark.parametrize("reference", [LIBRARY, "builtin"], ids=["library", "builtin"])
def test_the_gate_on_a_sample(candidate, reference):
    original = decode(read_tensors("candidate.gguf")[MATRIX])
    # Of 160 rows, every tenth is sampled.
    candidate.tensors[MATRIX] = changed(
        candidate.tensors[MATRIX], [10, 11, 12, 150], 16, b"\x88" * 32, flip=True
    )
    candidate.tensors[NORM] = changed(candidate.tensors[NORM], [200], 0, b"\x01", flip=True)
    unsampled_nan = changed(candidate.tensors["blk.0.attn_q.weight"], [3], 0, np.float16(np.nan).tobytes())
    candidate.tensors["blk.0.attn_q.weight"] = unsampled_nan
    candidate.write("spoiled.gguf")

    result = compare("spoiled.gguf", "--reference", reference, *IMATRIX, status=2)
    assert result.failures == [
        (NORM, "identical"),
        *[(MATRIX, rule) for rule in ("agreement", "mse_ratio", "weighted_mse_ratio")],
        ("blk.0.attn_q.weight", "finite"),
    ]
    assert "87.50% of 16 sampled blocks" in result.stdout
    source, spoiled = (decode(read_tensors(path)[MATRIX]) for path in ("model.gguf", "spoiled.gguf"))
    ratio = ((spoiled - source)[::10] ** 2).sum() / ((original - source)[::10] ** 2).sum()
    assert result.rows[MATRIX]["mse_ratio"] == pytest.approx(ratio, rel=1e-5)
    assert result.rows[MATRIX]["worst_block"]["differing_bits"] == 64


def test_a_sample_needs_the_imatrix(candidate):
    assert "was made with the imatrix" in compare("candidate.gguf", "--reference", LIBRARY, status=2).stderr
    quantize(*IMATRIX, "--tensor-type", "attn_q=iq2_xxs", "model.gguf", "candidate.gguf", "Q8_0")
    said = compare("candidate.gguf", "--reference", "builtin", status=1).stderr
    assert "blk.0.attn_q.weight: the reference needs importance to encode IQ2_XXS" in said


def test_quantize_gives_the_same_figures_with_a_library(candidate):
    words = ["--reference", LIBRARY, *IMATRIX]
    quantize(*words, "--min-agreement", "1", "--report", "own.json", "model.gguf", "own.gguf", "Q4_K_M")
    own, compared = read_report("own.json"), compare("candidate.gguf", *words).report
    for field in ("tensors", "reference_kind", "reference_version", "verdict"):
        assert own[field] == compared[field]


def test_a_type_that_the_library_lacks():
    GgufFile({}, {"w": Tensor.of(random_weights((64, 2)))}).write("model.gguf")
    GgufFile({}, {"w": Tensor((64, 2), TYPE_NUMBERS["Q2_0"], bytes(36))}).write("candidate.gguf")
    result = compare("candidate.gguf", "--reference", LIBRARY, status=1)
    assert "cannot encode Q2_0: it does not have this type (at tensor w)" in result.stderr


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("abort", "(SIGABRT): GGML_ASSERT(grid_index >= 0) failed"),
        ("crash", "(SIGSEGV)"),
        ("exit", "exited with status 0"),
        ("short", "it wrote 1 bytes instead of 210"),
    ],
)
def test_a_failing_library_is_an_error_for_its_tensors_alone(candidate, faulty, fault, message):
    result = compare("candidate.gguf", "--reference", faulty(fault), *IMATRIX, "--junit", "j.xml", status=1)
    assert "libggml-base.so: cannot encode Q6_K: " in result.stderr
    assert message in result.stderr
    q6_k = [name for name, row in result.rows.items() if row["type"] == "Q6_K"]
    assert (result.report["verdict"], result.failures) == ("error", [(name, "reference") for name in q6_k])
    assert {row["block_agreement"] for row in result.rows.values() if row["type"] == "Q4_K"} == {1}
    assert Path("j.xml").read_text().count("<error ") == len(q6_k) > 0


def test_quantize_outlives_its_library(candidate, faulty):
    words = ["--reference", faulty("abort"), *IMATRIX, "model.gguf", "own.gguf", "Q4_K_M"]
    assert "not compared: " in quantize(*words).stderr
    assert_same_file("own.gguf", "candidate.gguf")
    quantize(*words, "--min-agreement", "0.9", status=1)


def hanging_process_has_ended():
    try:
        return Path("/proc", Path("hanging").read_text(), "stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_library_that_hangs_is_given_up(candidate, faulty):
    words = ["candidate.gguf", "--reference", faulty("hang"), *IMATRIX, "--threads", 1]
    result = compare(*words, status=1, BITLATHE_REFERENCE_TIMEOUT="3")
    assert "cannot encode Q6_K: it gave no answer in 3 s" in result.stderr
    assert hanging_process_has_ended()
    assert "is not a number of seconds" in compare(*words, status=1, BITLATHE_REFERENCE_TIMEOUT="soon").stderr


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_hanging_library_ends_with_the_command(candidate, faulty, sent, status):
    flags = ["--device", "cpu", "--threads", "1", "--reference", faulty("hang"), "--report", "report.json"]
    with subprocess.Popen([BITLATHE, "compare", "model.gguf", "candidate.gguf", *flags]) as process:
        wait_until(Path("hanging").exists)
        process.send_signal(sent)
        assert process.wait(LONGEST_WAIT_SECONDS) == status
    wait_until(hanging_process_has_ended)
    assert not Path("report.json").exists()


def test_what_is_not_a_ggml_library_is_refused_at_once(candidate, faulty):
    Path("cut.so").write_bytes(LIBRARY.read_bytes()[:100])
    run("cc", "-shared", "-x", "c", "-o", "empty.so", "/dev/null")
    for library, message in [
        ("cut.so", "cut.so: cannot load it: "),
        ("empty.so", "empty.so: cannot load it: it lacks ggml_quantize_chunk"),
        (faulty("abort on load"), "cannot load it: its process was ended by signal 6"),
    ]:
        result = compare("candidate.gguf", "--reference", library, status=1)
        assert message in result.stderr
        assert result.report == {}


def test_a_report_never_replaces_the_library(candidate, faulty):
    shutil.copy(faulty("none"), "mine.so")
    words = ["--reference", "mine.so", *IMATRIX]
    compare("candidate.gguf", *words)
    assert (
        "same file as the input" in compare("candidate.gguf", *words, "--report", "mine.so", status=1).stderr
    )
    assert "same file as the input" in quantize(*words, "model.gguf", "mine.so", "Q8_0", status=1).stderr


def test_the_host_is_found_beside_a_moved_program(candidate):
    Path("moved here").mkdir()
    Path("link").symlink_to(shutil.copy(BITLATHE, "moved here"))
    words = [
        "./link",
        "compare",
        "--device",
        "cpu",
        "model.gguf",
        "candidate.gguf",
        "--reference",
        LIBRARY,
        *IMATRIX,
    ]
    assert "moved here/bitlathe-ggml-host" in run(*words, status=1).stderr
    shutil.copy(BITLATHE.with_name("bitlathe-ggml-host"), "moved here")
    run(*words)
