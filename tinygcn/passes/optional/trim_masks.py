"""Shortens the mask code that control_flow writes without looking at its neighbours.

    before                                   after
    c = lt i, n                              s_and_saveexec_b64 %s[8:9], vcc
    br c, then, join                         s_mov_b64 exec, %s[8:9]
    then:                                    s_endpgm
    store out[i], 1
    br join
    join:
    store out[i], 2

- Saving exec and then narrowing it is one instruction.
- Lanes added to a mask that was just cleared are simply put there.
- Skipping a few vector instructions is not worth a branch: with exec empty they do nothing.
- The wave need not restore exec in order to end, nor wait at a barrier if it is its whole group.

Expects: real branches, and virtual registers. Leaves: the same.
In LLVM: SIOptimizeExecMasking and SIPreEmitPeephole.
"""

from tinygcn.gcn.machine import EXEC, VCC, MachineBlock, MachineInstruction, MachineKernel
from tinygcn.gcn.opcodes import VECTOR_MEMORY
from tinygcn.gcn.target import WAVE_SIZE

MAX_UNSKIPPED = 6  # instructions


def trim_masks(kernel: MachineKernel) -> None:
    for block, following, after in zip(kernel.blocks, kernel.blocks[1:], kernel.blocks[2:]):
        last = block.instructions[-1] if block.instructions else None
        if last and last.op == "s_cbranch_execz" and last.operands == [after.label]:
            if len(following.instructions) <= MAX_UNSKIPPED and all(
                map(needs_lanes, following.instructions)
            ):
                block.instructions.pop()
    for block in kernel.blocks:
        if kernel.group_size <= WAVE_SIZE:
            block.instructions = [each for each in block.instructions if each.op != "s_barrier"]
        if [each.op for each in block.instructions[1:]] == ["s_endpgm"] and block.instructions[
            0
        ].writes_exec:
            del block.instructions[0]
        fill_cleared_masks(block)
        save_and_narrow(block)


def needs_lanes(instruction: MachineInstruction) -> bool:
    """Does it do nothing when exec is empty?"""
    writes_scalar = any(each.file == "s" and each != VCC for each in instruction.writes)
    is_vector = instruction.form.startswith("vop") or instruction.form in (*VECTOR_MEMORY, "ds")
    return is_vector and not writes_scalar


def fill_cleared_masks(block: MachineBlock) -> None:
    cleared = {}
    for instruction in list(block.instructions):
        mask = instruction.operands[0] if instruction.operands else ""
        if instruction.op == "s_mov_b64" and instruction.operands[1] == 0 and mask != EXEC:
            cleared[mask] = instruction
        elif instruction.op == "s_or_b64" and mask in cleared and instruction.operands[1] == mask:
            block.instructions.remove(cleared.pop(mask))
            instruction.op, instruction.operands = "s_mov_b64", [mask, instruction.operands[2]]
        else:
            cleared = {m: i for m, i in cleared.items() if m not in instruction.operands}


def save_and_narrow(block: MachineBlock) -> None:
    """The two need not be neighbours, as long as nothing between them uses the saved mask."""
    end = block.body_size
    if not end or block.instructions[end - 1].operands[:2] != [EXEC, EXEC]:
        return
    narrow = block.instructions[end - 1]
    for position in reversed(range(end - 1)):
        save = block.instructions[position]
        if save.op == "s_mov_b64" and save.operands[1] == EXEC and narrow.op == "s_and_b64":
            if not any(
                save.operands[0] in each.operands for each in block.instructions[position + 1 : end]
            ):
                narrow.op, narrow.operands = (
                    "s_and_saveexec_b64",
                    [save.operands[0], narrow.operands[2]],
                )
                del block.instructions[position]
            return
        if save.writes_exec:
            return
