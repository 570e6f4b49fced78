"""What each form of instruction does to a wave. gcn/opcodes.py has the arithmetic."""

import re
from collections.abc import Callable
from functools import reduce
from operator import or_

from tinygcn.gcn.machine import M0, VCC, reads_m0
from tinygcn.gcn.opcodes import COUNTERS
from tinygcn.gcn.tables.row import same
from tinygcn.gcn.target import WAVE_SIZE
from tinygcn.numeric import SIGN, WORD, signed
from tinygcn.sim.state import EXEC_PAIR, JUNK, Fault, Memory, Slot, Step, Wave, lanes_of

PAIR = 2**64 - 1


def scalar_alu(wave: Wave, step: Step) -> None:
    scalars, opcode = wave.scalars, step.opcode
    values = [scalars[kind][index] for _, kind, index in step.sources]
    result = exact = step.compute(*values, wave.scc) if opcode.reads_scc else step.compute(*values)
    for _, kind, index in step.results:
        scalars[kind][index] = result = exact & (WORD if kind == "u" else PAIR)
    if opcode.scc == "nonzero":
        wave.scc = result != 0
    elif opcode.scc == "carry":
        wave.scc = result != exact
    elif opcode.scc == "overflow":
        wave.scc = not -SIGN <= exact < SIGN
    elif opcode.scc == "first":
        wave.scc = exact != values[1]


def saveexec(wave: Wave, step: Step) -> None:
    pairs = wave.scalars["q"]
    narrowed = step.compute(pairs[step.sources[0].place], pairs[EXEC_PAIR]) & PAIR
    pairs[step.results[0].place], pairs[EXEC_PAIR] = pairs[EXEC_PAIR], narrowed
    wave.scc = narrowed != 0


def vector_alu(wave: Wave, step: Step) -> None:
    wave.write(step.results[0], map(step.compute, *map(wave.read, step.sources)))


def vector_alu_with_carry(wave: Wave, step: Step) -> None:
    values = list(map(step.compute, *map(wave.read, step.sources)))
    wave.write(step.results[0], values)
    bits = 32 if step.results[0].kind == "u" else 64
    wave.write(step.results[1], [value >> bits for value in values])


def count_below(wave: Wave, step: Step) -> None:
    first = 32 if "_hi_" in step.instruction.op else 0
    rows = zip(wave.lanes.numbers, *map(wave.read, step.sources))
    counts = [(mask << first & (1 << lane) - 1).bit_count() + more for lane, mask, more in rows]
    wave.write(step.results[0], counts)


def lane_access(wave: Wave, step: Step) -> None:
    """These ignore exec, except that v_readfirstlane looks for the first active lane."""
    scalars, vectors = wave.scalars["u"], wave.vectors["u"]
    result, source = step.results[0], step.sources[0]
    first_active = wave.lanes.numbers[0] if wave.lanes.numbers else 0
    lane = scalars[step.sources[1].place] % WAVE_SIZE if step.sources[1:] else first_active
    if result.is_vector:
        vectors[result.place][lane] = scalars[source.place]
    else:
        scalars[result.place] = vectors[source.place][lane]


def branch(wave: Wave, step: Step) -> None:
    pairs = wave.scalars["q"]
    if step.compute(wave.scc, pairs[EXEC_PAIR], pairs[VCC.first // 2]):
        wave.pc = step.targets[0]


def control(wave: Wave, step: Step) -> None:
    instruction = step.instruction
    if instruction.op == "s_waitcnt":
        for counter, allowed in instruction.modifiers.items():
            # Each counter's instructions finish in order, except that scalar loads may overtake.
            others = [each for each in wave.pending if COUNTERS[each.opcode.form] != counter]
            counted = [each for each in wave.pending if COUNTERS[each.opcode.form] == counter]
            scalar = [each for each in counted if each.opcode.form == "smem"]
            ordered = [each for each in counted if each.opcode.form != "smem"]
            wave.pending = others + (scalar + ordered[-allowed:] if allowed > 0 else [])
        wave.filling = reduce(or_, [each.fills for each in wave.pending], 0)
    elif instruction.op == "s_nop":
        wave.clock += wave.scalars["u"][step.sources[0].place]
    elif instruction.op == "s_sendmsg":
        wave.messages.append(signed(wave.scalars["u"][M0.first]))
    elif instruction.op == "s_barrier":
        if any(each.opcode.form == "ds" and not each.results for each in wave.pending):
            raise Fault("the barrier is passed while an LDS write is pending: no s_waitcnt")
        wave.stopped = "barrier"
    else:
        wave.stopped = "end"


def pseudo(wave: Wave, step: Step) -> None:
    """Before control_flow, we keep the waiting lanes ourselves and run the earliest block."""
    op, pairs = step.instruction.op, wave.scalars["q"]
    active, masks = wave.exec, [pairs[source.place] for source in step.sources]
    if op == "implicit_def":
        register = step.instruction.writes[0]
        for number in register.numbers:
            if register.file == "s":
                wave.scalars["u"][number] = JUNK
            for lane in lanes_of(active).numbers if register.file == "v" else ():
                wave.vectors["u"][number][lane] = JUNK
        return
    if op == "merge_mask":
        pairs[step.results[0].place] = masks[0] & ~active | masks[1] & active
        wave.scc = not wave.scc  # the real instructions will overwrite it
        return
    taken = masks[0] if op == "branch_lanes" else PAIR if op == "jump" or wave.scc else 0
    for target, lanes in zip(step.targets, (active & taken, active & ~taken)):
        if lanes:
            wave.waiting[target] = wave.waiting.get(target, 0) | lanes
    if not wave.waiting:
        raise Fault("no lane is left to run")
    wave.pc = min(wave.waiting)
    pairs[EXEC_PAIR] = wave.waiting.pop(wave.pc)


def scalar_load(wave: Wave, step: Step) -> None:
    base, offset = (wave.scalars[kind][index] for _, kind, index in step.sources)
    address = base + offset + step.instruction.modifiers.get("offset", 0)
    places = wave.memory.locate([address + 4 * k for k in range(step.opcode.dwords)])
    if not wave.memory.written.isdisjoint(places):
        raise Fault("a scalar load of memory that this launch wrote: the scalar cache is stale")
    for k, place in enumerate(places):
        wave.scalars["u"][step.results[0].place + k] = wave.memory.words[place]


def global_access(wave: Wave, step: Step) -> None:
    offset = step.instruction.modifiers.get("offset", 0)
    if not step.sources[-1].is_vector:  # a scalar base; the VGPR is an unsigned 32-bit offset
        offset += wave.scalars["q"][step.sources[-1].place]
    starts = list(wave.read(step.sources[0]))
    offsets = range(offset, offset + 4 * step.opcode.dwords, 4)
    transfer(wave, step, wave.memory, [[start + each for start in starts] for each in offsets])


def lds_access(wave: Wave, step: Step) -> None:
    instruction, starts = step.instruction, list(wave.read(step.sources[0]))
    offset = instruction.modifiers.get("offset", 0)
    if instruction.op == "ds_bpermute_b32":
        data, lanes = wave.vectors["u"][step.sources[1].place], wave.lanes
        origins = [(start + offset) // 4 % WAVE_SIZE for start in starts]
        values = [data[lane] if lanes.mask >> lane & 1 else 0 for lane in origins]
        wave.write(step.results[0], values)
        return
    offsets = [offset + 4 * k for k in range(step.opcode.dwords)]
    if pair := re.match(r"ds_(?:read|write)2(st64)?_b32", instruction.op):  # two places at once
        stride = 256 if pair[1] else 4
        offsets = [stride * instruction.modifiers.get(key, 0) for key in ("offset0", "offset1")]
    addresses = [[start + offset & WORD for start in starts] for offset in offsets]
    bound = wave.scalars["u"][M0.first]
    if starts and reads_m0(instruction, wave.kernel.target) and max(map(max, addresses)) >= bound:
        raise Fault(f"m0 is {bound}, so this LDS access would be cut off: set it to -1 first")
    transfer(wave, step, wave.lds, addresses)


def transfer(wave: Wave, step: Step, memory: Memory, addresses: list[list[int]]) -> None:
    """Load, store or update. There is a list of the lanes' addresses for each dword."""
    words = memory.words
    data = [slot for slot in step.sources[1:] if slot.is_vector]
    for k, places in enumerate(map(memory.locate, addresses)):
        if data:
            old = []
            source = data[k].place if len(data) > 1 else data[0].place + k
            memory.written.update(places)
            for place, value in zip(places, wave.read(Slot(True, "u", source))):
                if step.compute is not same:
                    old.append(words[place])
                    value = step.compute(signed(words[place]), signed(value)) & WORD
                words[place] = value
        else:
            old = [words[place] for place in places]
        for result in step.results:
            wave.write(Slot(True, "u", result.place + k), old)


def scratch_access(wave: Wave, step: Step) -> None:
    *vectors, descriptor, scalar_offset = step.sources
    data = step.results[0] if step.results else vectors.pop(0)
    scalars, size = wave.scalars["u"], wave.kernel.descriptor.get("private_segment_fixed_size", 0)
    if wave.scalars["q"][descriptor.place // 2] % 2**48 != wave.scratch_base:
        raise Fault("the scratch descriptor does not point at this wave's scratch memory")
    offset = scalars[scalar_offset.place] // WAVE_SIZE + step.instruction.modifiers.get("offset", 0)
    register = wave.vectors["u"][data.place]
    starts = list(wave.read(vectors[0])) if vectors else [0] * WAVE_SIZE
    for lane, start in zip(wave.lanes.numbers, starts):
        # gfx803 checks the VGPR's range by itself, before it adds the offset.
        address = start + offset if wave.kernel.target.generation == 8 else start + offset & WORD
        if address >= size or address % 4:
            raise Fault(f"lane {lane}: {address:#x} is outside its {size} bytes of scratch")
        if step.results:
            register[lane] = wave.scratch.get((address, lane), JUNK)
        else:
            wave.scratch[address, lane] = register[lane]


BY_FORM: dict[str, Callable[[Wave, Step], None]] = {
    "salu": scalar_alu,
    "saveexec": saveexec,
    **dict.fromkeys(("vop1", "vop2", "vopc", "vop3"), vector_alu),
    "lane": lane_access,
    "branch": branch,
    "control": control,
    "pseudo": pseudo,
    "smem": scalar_load,
    "flat": global_access,
    "global": global_access,
    "ds": lds_access,
    "buffer": scratch_access,
}
