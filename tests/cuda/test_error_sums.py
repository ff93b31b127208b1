"""`compare` gives the same report on the CUDA stand-in as on the CPU."""

import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type

from tests.cuda.stand_in import needs_stand_in, on_stand_in
from tests.support import numpy_compare
from tests.support.comparing import compare
from tests.support.gguf_file import GgufFile, Tensor, changed, load
from tests.support.models import IMATRIX, Layout, random_weights, write_sample
from tests.support.programs import quantize, read_report

pytestmark = needs_stand_in


def assert_same_report(*words, device="cuda", status=2):
    expected = compare(*words, status=status).report
    outcome = on_stand_in(
        "compare", "--device", device, "--report", "gpu.json", "model.gguf", *words, status=status, devices=2
    )
    report = read_report("gpu.json")
    assert report["device"].endswith(" (stand-in)")
    assert outcome.counts("kernel")["sum_errors"] > 0
    assert report | {"device": ""} == expected | {"device": ""}
    return report


@pytest.mark.parametrize(
    ("source", "mix", "device"), [(Type.F16, "Q4_K_M", "cuda"), (Type.BF16, "IQ3_M", "cuda:0,1")]
)
def test_every_figure_is_the_cpus_and_numpys(source, mix, device):
    write_sample(Layout(layers=1, rows=11, experts=2, source=source))
    quantize(*IMATRIX, "model.gguf", "candidate.gguf", mix)
    quantize("model.gguf", "theirs.gguf", mix)
    report = assert_same_report("candidate.gguf", "--reference", "theirs.gguf", *IMATRIX, device=device)
    expected = numpy_compare.compare("model.gguf", "candidate.gguf", "theirs.gguf", "imatrix.gguf")
    assert numpy_compare.disagreements(expected, report) == []


def test_values_that_are_not_finite_with_a_sampled_reference():
    write_sample(Layout(layers=1, rows=11))
    quantize("model.gguf", "candidate.gguf", "Q8_0")
    model = load("candidate.gguf")
    for name, value in [("output.weight", np.float16(np.nan)), ("output_norm.weight", np.float32(np.inf))]:
        model.tensors[name] = changed(model.tensors[name], [20], 0, value.tobytes())
    model.write("candidate.gguf")
    report = assert_same_report("candidate.gguf", "--reference", "builtin", "--mem", "1")
    assert [row["non_finite"] for row in report["tensors"] if row["non_finite"]] == [32, 1]


def test_float_rows_of_any_length():
    weights = {f"w{length}": random_weights((length, 3)) for length in (1, 7, 33, 1001)}
    for path, kind in [("model.gguf", Type.F32), ("candidate.gguf", Type.F16)]:
        GgufFile({}, {name: Tensor.of(values, kind) for name, values in weights.items()}).write(path)
    assert all(row["mse"] for row in assert_same_report("candidate.gguf", status=0)["tensors"])
