"""The CUDA path gives the CPU's output errors, to the last bit."""

import pytest
from gguf import GGMLQuantizationType as Type

from tests.cuda.stand_in import needs_stand_in, on_stand_in
from tests.support.models import IMATRIX, Layout, write_sample
from tests.support.probe import PAIR, probe, saved_errors, write_one_of_each
from tests.support.programs import quantize, read_report
from tests.support.tables import ALL_TYPES

pytestmark = needs_stand_in


def on_gpu(*flags, device="cuda", **settings):
    return on_stand_in("probe", "--device", device, "--report", "report.json", *flags, *PAIR, **settings)


def cpu_errors(*flags):
    probe(*flags, *PAIR)
    errors = saved_errors()
    assert any(errors.values())
    return errors


@pytest.mark.parametrize("columns", [1, 5])
def test_every_type(columns):
    write_one_of_each(ALL_TYPES)
    expected = cpu_errors(*IMATRIX, "--columns", columns)
    launches = on_gpu(*IMATRIX, "--columns", columns).counts("kernel")
    assert saved_errors() == expected
    assert read_report()["device"] == "cuda:0 (stand-in)"
    assert {kernel for kernel, count in launches.items() if count} == {
        f"multiply_{name}" for name in ALL_TYPES
    }


@pytest.mark.parametrize("source", [Type.F16, Type.BF16], ids=lambda source: source.name)
def test_experts_and_odd_rows_on_two_gpus(source):
    write_sample(Layout(layers=1, width=576, feed_forward=77, rows=11, experts=3, source=source))
    quantize(*PAIR, "Q4_K_M")
    expected = cpu_errors(*IMATRIX)
    on_gpu(*IMATRIX, device="cuda:0,1", devices=2)
    assert saved_errors() == expected


def test_more_rows_than_one_launch_takes():
    write_one_of_each(["Q4_0"], shape=(32, 32_771))
    expected = cpu_errors("--columns", 1)
    assert on_gpu("--columns", 1).counts("kernel")["multiply_Q4_0"] == 2
    assert saved_errors() == expected


def test_little_memory_and_one_upload_of_the_activations():
    write_one_of_each(["Q6_K"], shape=(256, 300))
    expected = cpu_errors()
    calls = on_gpu(memory=1 << 20).counts("call")
    assert saved_errors() == expected
    # Each launch has its rows uploaded, and the activations follow only the memory that holds them.
    assert calls["cuLaunchKernel"] > 4
    assert calls["cuMemcpyHtoDAsync"] == calls["cuLaunchKernel"] + calls["cuMemAlloc"]


def test_auto_goes_on_whichever_call_fails():
    write_one_of_each(["Q4_K"], shape=(256, 3))
    expected = cpu_errors()
    for name, count in on_gpu(device="auto").counts("call").items():
        for number in range(1, count + 1):
            assert on_gpu(device="auto", fail=f"{name}:{number}").injected() == [name]
            assert saved_errors() == expected, (name, number)


def test_the_spot_check_stops_a_probe_with_wrong_outputs():
    write_one_of_each(["Q8_0"], shape=(256, 40))
    assert "a sample of its F32 products differs from the CPU's" in on_gpu(status=1, corrupt=1).stderr
