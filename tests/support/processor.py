"""What this machine's processor can run. Bitlathe is not asked, so that it cannot leave a device untested."""

import platform
import re
from pathlib import Path

X86_64_V3 = {"avx2", "bmi1", "bmi2", "fma", "f16c"}
X86_64_V4 = X86_64_V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
# In the order of `bitlathe devices`, each with the flags in /proc/cpuinfo that it needs.
VECTOR_DEVICES: dict[str, dict[str, set[str]]] = {
    "x86_64": {"cpu:avx512": X86_64_V4, "cpu:avx2": X86_64_V3},
    "aarch64": {"cpu:neon": set()},
}
BUILT_CPU_DEVICES: dict[str, set[str]] = VECTOR_DEVICES.get(platform.machine(), {}) | {"cpu:scalar": set()}


def processor_field(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else "unknown"


def cpu_devices() -> list[str]:
    """Those that this machine can run, fastest first."""
    flags = set(processor_field("flags").split())
    return [device for device, needed in BUILT_CPU_DEVICES.items() if needed <= flags]
