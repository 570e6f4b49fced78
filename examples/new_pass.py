"""A new pass, put into the list. Run it with `python -m examples.new_pass`."""

from pathlib import Path

import tinygcn
from tinygcn.ir.data import constant
from tinygcn.ir.edit import Builder


def shift_and_add(kernel):
    """x * (2^k + 1) becomes (x << k) + x: a 32-bit multiply takes as long as four of those."""
    shifts = {constant(2**k + 1): k for k in range(1, 31)}
    for block in kernel.blocks:
        builder = Builder(kernel, block.terminator)
        for instruction in block.instructions:
            if instruction.op == "mul" and instruction.operands[1] in shifts:
                x, factor = instruction.operands
                builder.origin = instruction
                shifted = builder.emit("shl", x, shifts[factor])
                instruction.op, instruction.operands = "add", [shifted, x]
            builder.instructions.append(instruction)
        block.instructions = builder.instructions


if __name__ == "__main__":
    text = (Path(__file__).parent / "kernels/collatz.tir").read_text()
    passes = list(tinygcn.PIPELINE)
    passes.insert([each.__name__ for each in passes].index("cse"), shift_and_add)
    print(tinygcn.check(text, passes=passes).message)
    for chosen in (tinygcn.PIPELINE, passes):
        print("multiplies:", tinygcn.compile(text, passes=chosen).count("v_mul_lo_u32"))
