"""bitlathe devices, selftest and bench."""

import re

import pytest

from tests.cuda.stand_in import needs_stand_in, on_stand_in
from tests.support.places import BITLATHE
from tests.support.processor import BUILT_CPU_DEVICES, cpu_devices
from tests.support.programs import run
from tests.support.tables import ALL_TYPES


def table_of(text):
    return [re.split(r"  +", line.strip()) for line in text.splitlines()]


@needs_stand_in
def test_devices_lists_each_gpu_and_then_each_instruction_set():
    listed = table_of(on_stand_in("devices", devices=2).stdout)[1:]
    assert [row[0] for row in listed] == ["cuda:0", "cuda:1", *BUILT_CPU_DEVICES]
    assert {row[0] for row in listed if row[1] == "available"} == {"cuda:0", "cuda:1", *cpu_devices()}
    assert "stand-in" in listed[0][2]


def test_devices_knows_which_instruction_sets_this_processor_has():
    listed = {
        row[0]: row[1] for row in table_of(run(BITLATHE, "devices").stdout) if row[0].startswith("cpu:")
    }
    assert list(listed) == list(BUILT_CPU_DEVICES)
    assert [device for device, status in listed.items() if status == "available"] == cpu_devices()


def test_an_instruction_set_of_another_architecture_is_refused():
    foreign = "cpu:avx2" if "cpu:neon" in BUILT_CPU_DEVICES else "cpu:neon"
    assert "this processor lacks" in run(BITLATHE, "selftest", "--device", foreign, status=1).stderr


@needs_stand_in
def test_devices_says_why_one_is_unavailable():
    name, status, why = table_of(on_stand_in("devices", devices=0).stdout)[1]
    assert (name, status) == ("cuda", "unavailable")
    assert why.startswith("the NVIDIA driver found no GPU")


def test_selftest_passes_on_each_instruction_set():
    flags = [word for device in cpu_devices() for word in ("--device", device)]
    table = table_of(run(BITLATHE, "selftest", *flags).stdout)[1:-2]
    assert len(table) == len(ALL_TYPES) * len(cpu_devices())
    assert all(re.fullmatch(r"([1-9]\d*)/\1", row[2]) and row[6] == "ok" for row in table)

    psnr = {row[1]: row[5] for row in table}
    assert psnr["F32"] == "lossless"
    # Each bit is worth about 6 dB.
    assert float(psnr["Q5_0"]) - float(psnr["Q4_0"]) == pytest.approx(6, abs=1)


@needs_stand_in
def test_selftest_tries_every_available_device():
    table = table_of(on_stand_in("selftest", "--type", "q8_0", devices=2).stdout)[1:-2]
    assert {row[0] for row in table} == {"cuda:0 (stand-in)", "cuda:1 (stand-in)", *cpu_devices()}


@needs_stand_in
def test_selftest_exits_2_on_a_difference():
    outcome = on_stand_in("selftest", "--device", "cuda", "--type", "Q8_0", status=2, corrupt=1)
    assert "FAILED: blocks differ" in outcome.stdout
    assert outcome.stdout.endswith("\n0 of 1 checks passed\n")


def test_bench_prints_a_speed_for_each_type():
    table = table_of(
        run(BITLATHE, "bench", "--device", "cpu", "--type", "Q4_K", "--type", "F16", "--threads", 1).stdout
    )
    assert [row[1] for row in table[3:]] == ["Q4_K", "F16"]
    assert all(float(row[2]) > 0 for row in table[3:])


def test_bench_measures_products_of_one_and_eight_columns():
    words = ["bench", "--matvec", "--device", "cpu", "--type", "Q4_K", "--threads", 1]
    table = table_of(run(BITLATHE, *words).stdout)[3:]
    assert [row[1:3] for row in table] == [["Q4_K", "1"], ["Q4_K", "8"]]
    assert all(float(row[3]) > 0 for row in table)
    assert "cannot be used with --matvec" in run(BITLATHE, *words, "--effort", "best", status=1).stderr


@needs_stand_in
def test_bench_shows_no_speed_for_the_stand_in():
    outcome = on_stand_in("bench", "--device", "cuda")
    assert "cuda" not in outcome.stdout
    assert "say nothing about a GPU" in outcome.stderr


@pytest.mark.parametrize(
    "device", ["gpu", "cuda:", "cuda:0,", "cuda:0,0", "cuda:-1", "cuda:0x", "cpu:mmx", ""]
)
def test_an_unknown_device_is_refused(device):
    assert "error: " in run(BITLATHE, "selftest", "--device", device, status=1).stderr


@pytest.mark.parametrize(
    "words", [["--type", "I32"], ["--type", "Q4_K_M"], ["--threads", "0"], ["--effort", "most"]], ids=str
)
def test_bench_refuses_bad_values(words):
    assert words[1] in run(BITLATHE, "bench", *words, status=1).stderr
