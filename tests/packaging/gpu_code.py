"""Fails unless every CUDA module in a program has PTX, and machine code for the named GPUs.

Usage: python3 -m tests.packaging.gpu_code PROGRAM 75 80 ...
"""

import re
import struct
import sys
from pathlib import Path

# NVIDIA does not document the container. These are its fields as nvcc writes them.
MODULE_START = re.compile(re.escape(struct.pack("<IHH", 0xBA55ED50, 1, 16)))
ENTRY = struct.Struct("<H2xIQ12xI")
KINDS = {1: "compute", 2: "sm"}


def targets_of_module(program: bytes, start: int) -> set[str]:
    (size,) = struct.unpack_from("<Q", program, start)
    position = start + 8
    end = position + size
    targets = set()
    while position < end:
        kind, header_bytes, payload_bytes, architecture = ENTRY.unpack_from(program, position)
        targets.add(f"{KINDS[kind]}_{architecture}")
        position += header_bytes + payload_bytes
    return targets


def main(path: str, *architectures: str) -> None:
    program = Path(path).read_bytes()
    modules = [targets_of_module(program, match.end()) for match in MODULE_START.finditer(program)]
    if not modules:
        sys.exit(f"{path} has no CUDA modules")
    wanted = ["compute_75", *(f"sm_{number}" for number in architectures)]
    if missing := [target for target in wanted if any(target not in module for module in modules)]:
        sys.exit(f"some of the CUDA modules in {path} lack {', '.join(missing)}")
    print(f"each of {len(modules)} modules has {', '.join(wanted)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
