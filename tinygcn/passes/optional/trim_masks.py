"""Shortens control_flow's mask code, and drops the barriers of a group that is one wave.

    before                         after
      v_cmp_gt_i32 vcc, 9, v0        v_cmp_gt_i32 vcc, 9, v0
      s_mov_b64 %s[0:1], exec        s_and_saveexec_b64 %s[0:1], vcc
      s_and_b64 exec, exec, vcc    then:
      s_cbranch_execz join           v_add_f32 v0, 1.0, v0
    then:                          join:
      v_add_f32 v0, 1.0, v0          s_mov_b64 exec, %s[0:1]
    join:                            v_mul_f32 v0, v0, v0
      s_mov_b64 exec, %s[0:1]
      v_mul_f32 v0, v0, v0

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

MAX_UNSKIPPED = 3  # instructions


def trim_masks(kernel: MachineKernel) -> None:
    for block, following, after in zip(kernel.blocks, kernel.blocks[1:], kernel.blocks[2:]):
        ending = [(each.op, each.operands) for each in block.instructions[-1:]]
        skips = ending == [("s_cbranch_execz", [after.label])]
        skipped = following.instructions
        if skips and len(skipped) <= MAX_UNSKIPPED and all(map(needs_lanes, skipped)):
            block.instructions.pop()
    for block in kernel.blocks:
        if kernel.group_size <= WAVE_SIZE:
            block.instructions = [each for each in block.instructions if each.op != "s_barrier"]
        match block.instructions:
            case [restore, end] if restore.writes_exec and end.op == "s_endpgm":
                block.instructions = [end]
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
    earlier = block.instructions[: block.body_size]
    if not earlier or earlier[-1].op != "s_and_b64" or earlier[-1].operands[:2] != [EXEC, EXEC]:
        return
    narrow = earlier.pop()
    named = set(narrow.operands)
    for save in reversed(earlier):
        if save.op == "s_mov_b64" and save.operands[1] == EXEC and save.operands[0] not in named:
            narrow.op = "s_and_saveexec_b64"
            narrow.operands[:2] = save.operands[:1]
            block.instructions.remove(save)
            return
        if save.writes_exec:
            return
        named.update(save.operands)
