"""Spill code: keeps a register elsewhere, and brings it back for each instruction that names it.

A VGPR goes to scratch memory, each lane to its own. An SGPR goes to one lane of a VGPR. That lane
may be switched off, so `v_writelane` ignores exec, and such a VGPR is kept for the whole kernel.
A constant is not kept at all, but made again. None of this code touches SCC or vcc.

The scratch frame holds the private arrays, then the slots.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from heapq import heappop, heappush

from tinygcn.errors import ProgramError
from tinygcn.gcn.abi import SCRATCH_DESCRIPTOR, SCRATCH_OFFSET, scratch_prologue
from tinygcn.gcn.machine import MachineInstruction, MachineKernel, Register
from tinygcn.gcn.ranges import Range
from tinygcn.gcn.target import SCRATCH_BYTES, WAVE_SIZE

WORKING_VGPRS = 5  # what the code needs when everything else is spilled, v0 among them


@dataclass
class Spiller:
    kernel: MachineKernel
    slots: dict[str, int] = field(default_factory=lambda: {"s": 0, "v": 0})  # how many are used

    def lane_vgprs(self) -> list[int]:
        """The VGPRs that hold spilled SGPRs. They start at v1, as v0 arrives with the lane's id."""
        return [1 + slot // WAVE_SIZE for slot in range(0, self.slots["s"], WAVE_SIZE)]

    def spill(self, registers: list[Register], ranges: dict[int, Range]) -> None:
        """Rewrite the kernel so that it names none of these registers."""
        constants = self.find_constants(registers)
        parts = [part for each in registers if each not in constants for part in each.parts()]
        slots = self.choose_slots(parts, ranges)
        for block in self.kernel.blocks:
            old, block.instructions = block.instructions, []
            for instruction in old:
                block.instructions += self.rewrite(instruction, slots, constants)

    def rewrite(
        self, user: MachineInstruction, slots: dict[Register, int], constants: dict[Register, int]
    ) -> list[MachineInstruction]:
        """The instruction on short-lived stand-ins, with loads before it and stores after."""
        reads, writes = user.reads, user.writes
        if writes and writes[0] in constants:
            return []
        before, after = [], []
        for register in dict.fromkeys(reads + writes):
            if register not in constants and register.part(0) not in slots:
                continue
            stand_in = self.kernel.new_register(register.file, register.size)
            user.operands = [stand_in if each == register else each for each in user.operands]
            if register in constants:
                before.append(
                    user.beside(f"{register.file}_mov_b32", stand_in, constants[register])
                )
                continue
            for part, temporary in zip(register.parts(), stand_in.parts()):
                if register in reads:
                    before += self.move(user, temporary, slots[part], store=False)
                if register in writes and user.op != "implicit_def":
                    after += self.move(user, temporary, slots[part], store=True)
        return [*before, user, *after]

    def find_constants(self, registers: list[Register]) -> dict[Register, int]:
        """Those whose only write is of a constant."""
        writers: dict[Register, list[MachineInstruction]] = defaultdict(list)
        for instruction in self.kernel.instructions():
            for register in instruction.writes:
                writers[register].append(instruction)
        only = {r: writers[r][0] for r in registers if r.size == 1 and len(writers[r]) == 1}
        moved = {r: i.operands[1] for r, i in only.items() if i.op.endswith("_mov_b32")}
        return {register: value for register, value in moved.items() if isinstance(value, int)}

    def choose_slots(self, parts: list[Register], ranges: dict[int, Range]) -> dict[Register, int]:
        """A slot is used again once the last moment of its previous owner has passed."""
        slot: dict[Register, int] = {}
        taken: list[tuple[int, int]] = []  # a heap of (until when, slot)
        for part in sorted(parts, key=lambda part: ranges[part.first][0]):
            live = ranges[part.first]
            if taken and taken[0][0] < live[0]:
                slot[part] = heappop(taken)[1]
            else:
                slot[part] = self.slots[part.file]
                self.slots[part.file] += 1
            heappush(taken, (live[-1], slot[part]))
        if len(self.lane_vgprs()) > self.kernel.max_vgprs - WORKING_VGPRS:
            message = f"spills {self.slots['s']} SGPRs, too many for {self.kernel.max_vgprs} VGPRs"
            raise ProgramError(self.kernel.line, f"the kernel {message}: allow more registers")
        return slot

    def move(
        self, origin: MachineInstruction, register: Register, slot: int, store: bool
    ) -> list[MachineInstruction]:
        if register.file == "s":
            vgpr, lane = Register("v", 1 + slot // WAVE_SIZE), slot % WAVE_SIZE
            if store:
                return [origin.beside("v_writelane_b32", vgpr, register, lane)]
            return [origin.beside("v_readlane_b32", register, vgpr, lane)]
        # The offset field reaches 4 KiB. Whole pages go in s7, in which a byte counts 64 times.
        start = self.kernel.descriptor["private_segment_fixed_size"]
        pages, offset = divmod(start + 4 * slot, 4096)
        op = "buffer_store_dword" if store else "buffer_load_dword"
        base = SCRATCH_OFFSET if pages else 0
        access = origin.beside(op, register, "off", SCRATCH_DESCRIPTOR, base, offset=offset)
        reach = origin.beside("s_mov_b32", SCRATCH_OFFSET, pages * 4096 * WAVE_SIZE)
        return [reach, access] if pages else [access]

    def finish(self) -> None:
        """Add the slots to the scratch frame."""
        kernel = self.kernel
        if self.slots["v"] and not kernel.descriptor["private_segment_fixed_size"]:
            kernel.blocks[0].instructions[:0] = scratch_prologue()
        kernel.descriptor["private_segment_fixed_size"] += 4 * self.slots["v"]
        if kernel.descriptor["private_segment_fixed_size"] > SCRATCH_BYTES:
            raise ProgramError(kernel.line, "the kernel needs more scratch memory than there is")
