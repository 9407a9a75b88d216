#!/usr/bin/env python3
"""Reads the GPU kernels' machine code in a build folder, and fails if any is not as intended.

Each kernel for tensor cores must have the instruction for its number format in a loop, and no other
of that family. No kernel may use local memory, which is where registers spill to. None but the
general ones may load two bytes at a time from global memory within a loop.

It needs NVIDIA's cuobjdump and nvdisasm, as from the wheels nvidia-cuda-cuobjdump and -nvdisasm.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

TURING = 75
AMPERE = 80
# Formulas and training's sums take any format and alignment, and the heads pick single numbers.
GENERAL_KERNELS = re.compile("Row|Columns|Heads")
INSTRUCTION = re.compile(r"\s+/\*([0-9a-f]+)\*/\s+(?:@!?U?P\w+\s+)?([\w.]+)([^;]*);")
TWO_BYTE_LOAD = re.compile(r"LDG?\.(.*\.)?[US]16\b")


@dataclass
class Kernel:
    name: str
    capability: int
    opcodes: dict[int, str] = field(default_factory=dict)  # By address.
    loops: list[range] = field(default_factory=list)

    def opcodes_in_loops(self) -> set[str]:
        return {code for at, code in self.opcodes.items() if any(at in loop for loop in self.loops)}

    def tensor_instruction(self) -> str | None:
        """How the one that it should have begins."""
        if "Int8" in self.name:
            return "IMMA.16832.S8.S8" if self.capability >= AMPERE else "IMMA.8816.S8.S8"
        half = "HMMA.16816." if self.capability >= AMPERE else "HMMA.1688."
        if "Fp16Sums" in self.name:
            return half + "F16"
        return half + "F32" if "Fp32Sums" in self.name or self.name == "MmaAttention" else None

    def faults(self) -> Iterator[str]:
        everywhere, in_loops = set(self.opcodes.values()), self.opcodes_in_loops()
        if any(code.startswith(("STL", "LDL")) for code in everywhere):
            yield "uses local memory"
        if not GENERAL_KERNELS.match(self.name) and any(map(TWO_BYTE_LOAD.match, in_loops)):
            yield "loads two bytes at a time in a loop"
        wanted = self.tensor_instruction()
        if not wanted or self.capability < TURING:
            return
        needed = [wanted, "LDSM"]
        if self.capability >= AMPERE and self.name != "MmaAttention":
            needed.append("LDGSTS")
        for prefix in needed:
            if not any(code.startswith(prefix) for code in in_loops):
                yield f"has no {prefix} in a loop"
        for code in everywhere:
            if code[1:].startswith("MMA") and not code.startswith(wanted):
                yield f"has {code}"


def kernels_in(listing: str) -> list[Kernel]:
    kernels: list[Kernel] = []
    capability = 0
    for line in listing.splitlines():
        if found := re.search(r"code for sm_(\d+)", line):
            capability = int(found[1])
        elif found := re.search(r"Function : (\w+)", line):
            kernels.append(Kernel(found[1], capability))
        elif found := INSTRUCTION.match(line):
            address = int(found[1], 16)
            kernels[-1].opcodes[address] = found[2]
            target = re.search(r"0x([0-9a-f]+)\s*$", found[3])
            if found[2].startswith("BRA") and target:
                kernels[-1].loops.append(range(int(target[1], 16), address))
    return kernels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder in which the kernels have been built")
    fatbins = sorted(parser.parse_args().build.rglob("*.fatbin"))
    kernels = []
    for fatbin in fatbins:
        command = ["cuobjdump", "--dump-sass", str(fatbin)]
        kernels += kernels_in(
            subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        )
    if not kernels:
        sys.exit("That folder has no kernels")
    for capability in sorted({kernel.capability for kernel in kernels}):
        some = [kernel for kernel in kernels if kernel.capability == capability]
        tensor = sum(kernel.tensor_instruction() is not None for kernel in some)
        print(f"sm_{capability}: {len(some)} kernels, {tensor} of them for tensor cores")
    faults = [f"{k.name} for sm_{k.capability} {fault}" for k in kernels for fault in k.faults()]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
