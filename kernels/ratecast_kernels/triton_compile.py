"""Compile the kernel for a card that need not be present, and read what it would use.

`python -m ratecast_kernels.triton_compile` prints one JSON line for each card and configuration.
"""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

from ratecast_kernels.triton_conv import gated_conv_kernel, launch_arguments
from ratecast_kernels.triton_plan import CANDIDATES, Tile, prepare_filter

ARCHITECTURES = (80, 90)  # A100, H100


@dataclass(frozen=True)
class Footprint:
    architecture: int
    tile: Tile
    length: int
    registers: int  # for each thread
    spilled_bytes: int
    shared_bytes: int
    tensor_core_instructions: int
    instructions: int


def footprint(architecture: int, tile: Tile, length: int) -> Footprint:
    kernel = compile_kernel(architecture, tile, length)
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        cubin.write(kernel.asm["cubin"])
        cubin.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", "-sass", cubin.name]
        dump = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    usage = {name: int(value) for name, value in re.findall(r"(REG|STACK):(\d+)", dump)}
    opcodes = re.findall(r"/\*[0-9a-f]{4}\*/\s+(?:@\S+ )?(\w+)", dump)
    return Footprint(
        architecture,
        tile,
        length,
        registers=usage["REG"],
        spilled_bytes=usage["STACK"],
        shared_bytes=kernel.metadata.shared,
        tensor_core_instructions=sum(opcode in ("HMMA", "HGMMA") for opcode in opcodes),
        instructions=len(opcodes),
    )


def compile_kernel(architecture: int, tile: Tile, length: int) -> triton.compiler.CompiledKernel:
    """The kernel as a launch on float16 streams of this length would specialise it."""
    streams = torch.empty(3, 1, 1, length, dtype=torch.float16)
    spectrum = prepare_filter(torch.ones(length, 1), length, tile)
    given = launch_arguments(streams[0], streams[2], streams, torch.empty(3, 1, 4), spectrum, 0)
    signature, constants, hints = {}, {}, {}
    for index, parameter in enumerate(gated_conv_kernel.params):
        name, value = parameter.name, given[parameter.name]
        signature[name] = "constexpr" if parameter.is_constexpr else mangle_type(value)
        if parameter.is_constexpr:
            constants[name] = value
        elif not parameter.do_not_specialize and (torch.is_tensor(value) or length % 16 == 0):
            hints[index,] = [["tt.divisibility", 16]]
    return triton.compile(
        ASTSource(gated_conv_kernel, signature, constants, hints),
        target=GPUTarget("cuda", architecture, 32),
        options={name: value for name, value in given.items() if name not in signature},
    )


def configurations() -> Iterator[tuple[Tile, int]]:
    """Each tile with a length for each variant of it that an engine can launch."""
    for block, tiles in CANDIDATES.items():
        for tile in tiles:
            yield tile, block
            if block == max(CANDIDATES):
                yield tile, 2 * block


if __name__ == "__main__":
    for architecture in ARCHITECTURES:
        for tile, length in configurations():
            print(json.dumps(asdict(footprint(architecture, tile, length))), flush=True)
