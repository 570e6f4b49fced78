"""Pads with `s_nop` where one instruction follows another too closely.

For a few pairs of instructions the pipeline has no interlock: the second would use a register
before the first has written it. gcn/hazard_rules.py lists them.

    before                              after
    s_mov_b32 m0, 7                     s_mov_b32 m0, 7
    s_sendmsg sendmsg(MSG_INTERRUPT)    s_nop 0
                                        s_sendmsg sendmsg(MSG_INTERRUPT)

Hazards cross blocks, back edges included, and the shortest path counts.

Expects: physical registers, and waits in place. Leaves: code that the hardware can run.
In LLVM: GCNHazardRecognizer. Its scheduler first tries to fill the gap with useful work.
"""

from tinygcn.gcn.flow import rewrite_forward
from tinygcn.gcn.hazard_rules import LONGEST_HAZARD, Event, caused, needed, wait_states
from tinygcn.gcn.machine import MachineBlock, MachineInstruction, MachineKernel

Recent = tuple[Event, int]  # an event, and the wait states since


def hazards(kernel: MachineKernel) -> None:
    rewrite_forward(kernel, add_nops)


def add_nops(block: MachineBlock, recent: set[Recent]) -> list[MachineInstruction]:
    result = []
    for position, instruction in enumerate(block.instructions):
        needs = needed(instruction) if recent else {}
        short = max((needs.get(event, 0) - age for event, age in recent), default=0)
        if short > 0:
            result.append(instruction.beside("s_nop", short - 1))
        result.append(instruction)
        if position and block.instructions[position - 1].form == "branch":
            continue  # the wave may have left already, so a second branch does not count
        passed = max(short, 0) + wait_states(instruction)
        older = [(event, age + passed) for event, age in recent if age + passed < LONGEST_HAZARD]
        recent.clear()
        recent.update(older, [(event, 0) for event in caused(instruction)])
    return result
