"""Turns the structurizer's plan into instructions that update exec and the lane masks.

Until now a branch has said where each lane goes. The hardware has one program counter for the
wave, and exec, with a bit for each lane that is switched on. To *park* lanes is to move their
bits from exec to the mask of the block that they wait for; there they *rejoin*.

    before                                                 after
    entry:  !lanes(yes join)  !parks(join)  !then(join)      v_cmp_gt_i32 vcc, 9, v0
      v_cmp_gt_i32 vcc, 9, v0                                s_mov_b64 %s[0:1], exec
      branch_lanes vcc, yes, join                            s_and_b64 exec, exec, vcc
    yes:  !lanes(join)                                       s_cbranch_execz join
      v_mov_b32 v0, 0                                      yes:
      jump join                                              v_mov_b32 v0, 0
    join:  !parent(entry)  !waits(all)                     join:
                                                             s_mov_b64 exec, %s[0:1]

With exec empty, vector instructions do nothing but scalar ones still run: they could load from a
junk address, send a message or loop for ever. So the wave then skips to where lanes may wait.

Expects: machine IR from isel, with the structurizer's marks. Leaves: real branches.
In LLVM: SILowerControlFlow and SILowerI1Copies. They lower only ifs, elses and loops.
"""

from dataclasses import dataclass, field

from tinygcn.gcn.machine import (
    EXEC,
    VCC,
    MachineBlock,
    MachineInstruction,
    MachineKernel,
    Operand,
    Register,
)
from tinygcn.gcn.opcodes import OPCODES


@dataclass
class Lowering:
    kernel: MachineKernel
    origin: MachineInstruction  # lends its source line to what we emit
    masks: dict[str, Register] = field(default_factory=dict)  # by the label of their block
    restores: set[str] = field(default_factory=set)  # these masks hold a saved exec
    prepared_in: dict[str, list[str]] = field(default_factory=dict)
    carried_to: set[str] = field(default_factory=set)  # lanes can arrive at these in exec
    blocks: list[MachineBlock] = field(default_factory=list)

    def add(self, instruction: MachineInstruction) -> None:
        """An instruction that follows a branch starts a block of its own, named with a `$`."""
        last = self.blocks[-1]
        if last.body_size < len(last.instructions) and instruction.op != "s_branch":
            self.blocks.append(MachineBlock(f"{last.label}$", marks=last.marks))
            last.marks = {"lanes": self.blocks[-1].label}
        self.blocks[-1].instructions.append(instruction)

    def emit(self, op: str, *operands: Operand) -> None:
        self.add(self.origin.beside(op, *operands))


def control_flow(kernel: MachineKernel) -> None:
    state = plan_masks(kernel)
    labels = [block.label for block in kernel.blocks]
    for block, following in zip(kernel.blocks, [*labels[1:], ""]):
        *body, state.origin = block.instructions
        lanes = block.marks.get("lanes", "")
        state.blocks.append(MachineBlock(block.label, marks={"lanes": lanes}))
        rejoin(state, block)
        for instruction in body:
            if instruction.op == "merge_mask":
                merge_mask(state, *instruction.operands)
            else:
                state.add(instruction)
        for label in state.prepared_in.get(block.label, []):
            state.emit("s_mov_b64", state.masks[label], EXEC if label in state.restores else 0)
        leave(state, block, following)
    kernel.blocks = state.blocks


def plan_masks(kernel: MachineKernel) -> Lowering:
    state = Lowering(kernel, kernel.blocks[0].instructions[-1])
    for block in kernel.blocks:
        parked = block.marks.get("parks", "").split()
        state.carried_to.update(set(block.marks.get("lanes", "").split()) - set(parked))
        if "waits" in block.marks:
            state.masks[block.label] = kernel.new_register("s", 2)
            state.prepared_in.setdefault(block.marks["parent"], []).append(block.label)
            if block.marks["waits"] == "all":
                state.restores.add(block.label)
    return state


def overwrites_exec(state: Lowering, label: str) -> bool:
    """Does the block set exec without reading it? Then no one need empty exec for it."""
    return label in state.restores or label not in state.carried_to


def rejoin(state: Lowering, block: MachineBlock) -> None:
    if mask := state.masks.get(block.label):
        if overwrites_exec(state, block.label):
            state.emit("s_mov_b64", EXEC, mask)
        else:
            state.emit("s_or_b64", EXEC, EXEC, mask)
    if "if_empty" in block.marks:
        state.emit("s_cbranch_execz", block.marks["if_empty"])


def merge_mask(state: Lowering, result: Operand, old: Operand, new: Operand) -> None:
    """Take the active lanes' bits from `new`, and keep the other lanes' bits from `old`."""
    if isinstance(new, int):
        state.emit("s_or_b64" if new else "s_andn2_b64", result, old, EXEC)
        return
    active = state.kernel.new_register("s", 2)
    state.emit("s_and_b64", active, new, EXEC)
    state.emit("s_andn2_b64", result, old, EXEC)
    state.emit("s_or_b64", result, result, active)


def leave(state: Lowering, block: MachineBlock, following: str) -> None:
    """Lower the branch that ends a block. `following` is the next block in the layout."""
    branch = block.instructions[-1]
    targets = [operand for operand in branch.operands if isinstance(operand, str)]
    parked = block.marks.get("parks", "").split()
    onward = block.marks.get("then", "") if parked else ""  # the next block where lanes may wait
    if branch.op == "s_endpgm":
        state.add(branch)
    elif branch.op == "jump":
        send_all(state, targets[0], onward, following)
    elif branch.op == "branch_scc" and len(parked) < 2:
        # Jump along an edge that does not park. Else go on, as if the other edge were alone.
        side = 1 if targets[0] in (parked or [following]) else 0
        state.emit(("s_cbranch_scc1", "s_cbranch_scc0")[side], targets.pop(side))
        send_all(state, targets[0], onward, following)
    else:
        if branch.op == "branch_scc":  # both sides park, so treat it as divergent
            state.emit("s_cselect_b64", VCC, EXEC, 0)
        condition = VCC if branch.op == "branch_scc" else branch.operands[0]
        staying = split_lanes(state, condition, targets, parked)
        if not staying:
            move_on(state, onward, following, empty_exec=True)
        elif staying != following:  # the back edge of a loop
            state.emit("s_cbranch_execnz", staying)
            move_on(state, onward, following, empty_exec=False)
        elif following not in state.masks:
            state.emit("s_cbranch_execz", onward)


def send_all(state: Lowering, target: str, onward: str, following: str) -> None:
    """All active lanes go to `target`. If they park there, the wave goes `onward`."""
    if onward and target not in state.restores:
        state.emit("s_or_b64", state.masks[target], state.masks[target], EXEC)
    move_on(state, onward or target, following, empty_exec=bool(onward))


def move_on(state: Lowering, destination: str, following: str, empty_exec: bool) -> None:
    if empty_exec and not overwrites_exec(state, destination):
        state.emit("s_mov_b64", EXEC, 0)
    if destination != following:
        state.emit("s_branch", destination)


def split_lanes(state: Lowering, condition: Operand, targets: list[str], parked: list[str]) -> str:
    """Park the lanes of one side or both. Return the side whose lanes stay in exec, if any."""
    staying = [target for target in targets if target not in parked]
    recorded = [target for target in parked if target not in state.restores]
    true_for = targets[0]  # the side whose lanes are set in `condition`
    # A compare that was made just now is 0 for inactive lanes, so it can go straight into a mask.
    # It can as well make the opposite test, if that is the side we need.
    writers = [each for each in state.blocks[-1].instructions if condition in each.writes]
    compare = writers[-1] if condition == VCC and writers and writers[-1].form == "vopc" else None
    if compare and (recorded or staying) == targets[1:]:  # only the false side is needed
        compare.op, true_for = OPCODES[compare.op].opposite, targets[1]
        compare.name = compare.name and f"!{compare.name}"
    for target in recorded:
        lanes = condition
        if not (compare and target == true_for):
            lanes = state.kernel.new_register("s", 2)
            state.emit("s_and_b64" if target == true_for else "s_andn2_b64", lanes, EXEC, condition)
        state.emit("s_or_b64", state.masks[target], state.masks[target], lanes)
    for target in staying:
        state.emit("s_and_b64" if target == true_for else "s_andn2_b64", EXEC, EXEC, condition)
    return staying[0] if staying else ""
