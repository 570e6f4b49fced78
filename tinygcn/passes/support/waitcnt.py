"""Waits for each load before its register is touched.

A load returns at once and fills its register later. The hardware does not check: an instruction
that comes too early sees stale data. It only counts what is under way, vector memory in `vmcnt`
and LDS and scalar loads in `lgkmcnt`, and `s_waitcnt` stalls until a counter has fallen.

    before                        after
    flat_load_dword v2, v[0:1]    flat_load_dword v2, v[0:1]
    flat_load_dword v3, v[4:5]    flat_load_dword v3, v[4:5]
    v_mov_b32 v6, 0               v_mov_b32 v6, 0
    v_xor_b32 v2, v2, v3          s_waitcnt vmcnt(0)
                                  v_xor_b32 v2, v2, v3

A barrier waits for no memory by itself, so stores must finish before it too.

Expects: physical registers. Leaves: an `s_waitcnt` wherever some path of the wave needs one.
In LLVM: SIInsertWaitcnts. It also waits for counts above zero, to let younger loads stay under
way. We always wait for zero: one wait then covers a whole batch of loads.
"""

from tinygcn.gcn.flow import loop_depths, rewrite_forward
from tinygcn.gcn.machine import MachineBlock, MachineInstruction, MachineKernel, Register
from tinygcn.gcn.opcodes import COUNTERS

Pending = tuple[str, Register | None]  # a counter, and a register it will fill; None for a store


def waitcnt(kernel: MachineKernel) -> None:
    depth = loop_depths(kernel)
    preheaders = {a for a, b in zip(kernel.blocks, kernel.blocks[1:]) if depth[b] > depth[a]}

    def add_waits(block: MachineBlock, pending: set[Pending]) -> list[MachineInstruction]:
        result: list[MachineInstruction] = []
        for instruction in block.instructions:
            if instruction.op == "s_barrier":
                wait(result, pending, {counter for counter, _ in pending})
            elif pending:
                loading = {register for _, register in pending if register}
                touched = [p for r in instruction.reads + instruction.writes for p in r.parts()]
                # A store could overtake an earlier scalar load of the same address.
                is_store = instruction.form in ("flat", "global") and "load" not in instruction.op
                overtakes = is_store and any(register.file == "s" for register in loading)
                if overtakes or not loading.isdisjoint(touched):
                    wait(result, pending, {counter for counter, register in pending if register})
            result.append(instruction)
            if counter := COUNTERS.get(instruction.form):
                filled = [part for register in instruction.writes for part in register.parts()]
                pending.update([(counter, part) for part in filled] or [(counter, None)])
        if block in preheaders and block.body_size == len(block.instructions):
            # Better once here than in every iteration.
            wait(result, pending, {counter for counter, register in pending if register})
        return result

    rewrite_forward(kernel, add_waits)


def wait(result: list[MachineInstruction], pending: set[Pending], counters: set[str]) -> None:
    if counters:
        result.append(MachineInstruction("s_waitcnt", [], dict.fromkeys(sorted(counters), 0)))
        pending -= {each for each in pending if each[0] in counters}
