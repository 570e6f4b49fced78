"""Fuses pairs of vector instructions into one, and drops repeats that isel left within a block.

isel looks at one operation at a time. So it forms the same address twice, and it cannot know that
gfx906 has single instructions for a few common pairs. On gfx906:

    before                          after
    v_not_b32 %v0, v0               v_not_b32 %v0, v0
    v_add_u32 %v1, 1, %v0           v_add_lshl_u32 %v2, 1, %v0, 2
    v_lshlrev_b32 %v2, 2, %v1       v_mov_b32 %v3, 0
    v_mov_b32 %v3, 0                v_fma_f32 %v5, %v2, %v3, %v3
    v_mov_b32 %v4, 0
    v_fma_f32 %v5, %v2, %v3, %v4

Expects: real branches, and virtual registers. Leaves: the same.
In LLVM: patterns in VOP3Instructions.td, and MachineCSE.
"""

from collections import Counter

from tinygcn.gcn.encoding import encoding_fault
from tinygcn.gcn.machine import MachineBlock, MachineInstruction, MachineKernel, Operand, Register
from tinygcn.gcn.opcodes import OPCODES, exists

# (first, second): the fused opcode, and its sources. `a` and `b` are the first's sources, and `c`
# is the second's other one. A shift's amount is its first source.
FUSIONS = {
    ("v_add_u32", "v_add_u32"): ("v_add3_u32", "abc"),
    ("v_add_u32", "v_lshlrev_b32"): ("v_add_lshl_u32", "abc"),
    ("v_lshlrev_b32", "v_add_u32"): ("v_lshl_add_u32", "bac"),
}
REPEATED = ("v_mov_b32", "v_mad_u64_u32")
MAX_DISTANCE = 16  # instructions; a value that is kept longer costs a register for too long


def peephole(kernel: MachineKernel) -> None:
    instructions = kernel.instructions()
    writes = Counter(part for i in instructions for r in i.writes for part in r.parts())
    reads = Counter(register for i in instructions for register in i.reads)
    # Registers with a single write hold one value. Phi carriers, masks and vcc do not.
    varying = {part for part in writes if writes[part] > 1 or not part.virtual}
    for block in kernel.blocks:
        fuse(block, kernel, reads, varying)
    whole = {register for i in instructions for register in i.writes}
    # Half of a pair cannot be replaced by some other register.
    pairs = [each for each in reads if each.file == "v" and each.size > 1 and each not in whole]
    varying.update(part for pair in pairs for part in pair.parts())
    same: dict[Operand, Register] = {}
    for block in kernel.blocks:
        drop_repeats(block, same, varying)
    for instruction in instructions:
        instruction.operands = [same.get(each, each) for each in instruction.operands]


def is_steady(instruction: MachineInstruction, varying: set[Register]) -> bool:
    registers = [instruction.writes[0], *instruction.reads]
    return not any(part in varying for register in registers for part in register.parts())


def fuse(
    block: MachineBlock, kernel: MachineKernel, reads: Counter[Register], varying: set[Register]
) -> None:
    candidates: dict[Operand, MachineInstruction] = {}  # by their result, which is read just once
    fused = set()
    for second in block.instructions:
        for k, source in enumerate(second.sources):
            first = candidates.get(source)
            op, order = FUSIONS.get((first.op, second.op), ("", "")) if first else ("", "")
            if first and exists(op, kernel.target) and (k or OPCODES[second.op].swapped):
                named = dict(zip("abc", [*first.sources, second.sources[1 - k]]))
                both = second.beside(op, second.operands[0], *(named[each] for each in order))
                if not encoding_fault(both):
                    second.op, second.operands = both.op, both.operands
                    fused.add(first)
                    break
        if second.form == "vop2" and reads[second.writes[0]] == 1 and is_steady(second, varying):
            candidates[second.writes[0]] = second
    block.instructions = [each for each in block.instructions if each not in fused]


def drop_repeats(
    block: MachineBlock, same: dict[Operand, Register], varying: set[Register]
) -> None:
    seen: dict[tuple[Operand, ...], tuple[Register, int]] = {}
    kept: list[MachineInstruction] = []
    for instruction in block.instructions:
        if instruction.op in REPEATED and is_steady(instruction, varying):
            key, result = (instruction.op, *instruction.sources), instruction.writes[0]
            if key in seen and len(kept) - seen[key][1] <= MAX_DISTANCE:
                same[result] = seen[key][0]
                continue
            seen[key] = result, len(kept)
        kept.append(instruction)
    block.instructions = kept
