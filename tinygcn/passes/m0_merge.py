"""Sets m0 rarely, outside loops, and well ahead of its readers.

m0 is one register with several jobs: on gfx803 it bounds every LDS access, and it holds the
payload of `s_sendmsg`. isel simply sets it before each user. Most of those writes are needless,
and one right before `s_sendmsg` needs an idle instruction, `s_nop`, between them as well.

    before                                after
    entry:                                entry:
      s_cmp_eq_i32 s6, 0                    s_mov_b32 m0, 7
      s_cbranch_scc0 no                     s_cmp_eq_i32 s6, 0
    yes:                                    s_cbranch_scc0 no
      s_mov_b32 m0, 7                     yes:
      s_sendmsg sendmsg(MSG_INTERRUPT)      s_sendmsg sendmsg(MSG_INTERRUPT)
      s_branch join                         s_branch join
    no:                                   no:
      s_mov_b32 m0, 7                       s_sendmsg sendmsg(MSG_INTERRUPT)
      s_sendmsg sendmsg(MSG_INTERRUPT)    join:
    join:                                   s_endpgm
      s_endpgm

We take one constant at a time. For it, a *clobber* is a write of anything else to m0.

1. Cut the dominator tree into *zones*. Within a zone, no path from a block down to another crosses
   a clobber, so a write anywhere in the zone still holds in all of the zone below it.
2. Replace each zone's writes by one, in their nearest common dominator. Lift that one out of any
   loop that lies wholly in the zone.

Above, the whole kernel is one zone for 7. Now let `no` write 9 instead, and `join` write 7 again.
A path from `entry` down to `join` then crosses a clobber, so `join` starts a zone of its own and
keeps its write. Such blocks are found as phis are: they are where a clobber meets other paths.

Last, each write that is left moves up within its block, away from its reader. m0 belongs to the
wave, not to a lane, so the graph here is the wave's: it runs through both sides of a divergent if.

Expects: machine IR with real branches. Leaves: the same, with fewer writes of m0.
In LLVM: hoistAndMergeSGPRInits, in SIFixSGPRCopies. It compares writes in pairs, and leaves a
lone write in its loop.
"""

from collections import Counter
from dataclasses import dataclass, field

from tinygcn import graph
from tinygcn.gcn.flow import Graph, loop_depths, wave_graph
from tinygcn.gcn.machine import (
    M0,
    MachineBlock,
    MachineInstruction,
    MachineKernel,
    Register,
    parts_of,
    reads_m0,
)

MAX_CONSTANTS = 16  # each takes a walk over the kernel, so only the most used are merged
MAX_CLIMB = 50  # instructions that a write moves up within its block
Tree = dict[MachineBlock, MachineBlock]
Depths = dict[MachineBlock, int]  # how many loops hold each block


@dataclass(eq=False)
class Zone:
    top: MachineBlock
    after: MachineInstruction | None = None  # the clobber that it starts after, if not at the top
    # Its writes of the constant, each with its block. One comes before any that it dominates.
    writes: dict[MachineInstruction, MachineBlock] = field(default_factory=dict)

    def __repr__(self) -> str:
        start = f"'{self.after}' in {self.top!r}" if self.after else repr(self.top)
        return f"zone from {start}, with writes in {list(self.writes.values())}"


def m0_merge(kernel: MachineKernel) -> None:
    if not any(M0 in instruction.writes for instruction in kernel.instructions()):
        return
    successors = wave_graph(kernel)
    dominator = graph.dominators(successors)
    frontier = graph.frontiers(successors, dominator)
    depths = loop_depths(kernel)

    for value in constants_by_weight(kernel, depths):
        for zone in find_zones(kernel, value, dominator, frontier):
            if zone.writes:
                merge(zone, dominator, depths)

    for block in kernel.blocks:
        for write in [each for each in block.instructions if M0 in each.writes]:
            move_up(write, block, kernel)


def constants_by_weight(kernel: MachineKernel, depths: Depths) -> list[int]:
    """The constants that m0 is set to. The first to be merged has the most room to move."""
    weights = Counter[int]()
    for block in kernel.blocks:
        for instruction in block.instructions:
            value = constant_written(instruction)
            if value is not None:
                weights[value] += 1 + depths[block]
    return [value for value, _ in weights.most_common(MAX_CONSTANTS)]


def constant_written(instruction: MachineInstruction) -> int | None:
    if instruction.op != "s_mov_b32":
        return None
    result, source = instruction.operands
    return source if result == M0 and isinstance(source, int) else None


def is_clobber(instruction: MachineInstruction, value: int) -> bool:
    return M0 in instruction.writes and constant_written(instruction) != value


def find_zones(kernel: MachineKernel, value: int, dominator: Tree, frontier: Graph) -> list[Zone]:
    """Walk down the dominator tree. A block is in its parent's last zone, with two exceptions."""
    # A clobber may lie on some path from the parent to the block.
    behind_clobber = joins_behind_clobbers(value, frontier)
    # Or m0 is in use at the parent's end, as an earlier constant's write has been lifted above
    # it. A write of ours that was lifted to there would spoil that.
    in_use_at_end = blocks_with_m0_live_out(kernel)

    zones = []
    zone_at_end: dict[MachineBlock, Zone] = {}
    for block, parent in dominator.items():
        is_entry = block is parent
        if is_entry or block in behind_clobber or parent in in_use_at_end:
            zone = Zone(block)
            zones.append(zone)
        else:
            zone = zone_at_end[parent]

        for instruction in block.instructions:
            if is_clobber(instruction, value):
                zone = Zone(block, after=instruction)
                zones.append(zone)
            elif M0 in instruction.writes:
                zone.writes[instruction] = block
        zone_at_end[block] = zone
    return zones


def joins_behind_clobbers(value: int, frontier: Graph) -> set[MachineBlock]:
    """Where a path with a clobber meets other paths.

    If m0 were a variable, these blocks would get its phis: the iterated dominance frontier.
    """
    first_joins = []
    for block in frontier:
        if any(is_clobber(instruction, value) for instruction in block.instructions):
            first_joins += frontier[block]
    return set(graph.reachable(first_joins, lambda join: frontier[join]))


def blocks_with_m0_live_out(kernel: MachineKernel) -> set[MachineBlock]:
    """The blocks at whose end m0 holds a value that will be read."""
    uses = {}
    for block in kernel.blocks:
        uses[block] = block_uses = graph.Uses[Register](set(), set())
        for instruction in block.instructions:
            if reads_m0(instruction, kernel.target):
                block_uses.add(reads=[M0], writes=[])
            if M0 in instruction.writes:
                block_uses.add(reads=[], writes=[M0])

    _, live_out = graph.liveness(wave_graph(kernel), uses)
    return {block for block in kernel.blocks if M0 in live_out[block]}


def merge(zone: Zone, dominator: Tree, depths: Depths) -> None:
    """Replace a zone's writes by one that dominates them all, in as few loops as can be."""
    number = {block: position for position, block in enumerate(dominator)}
    survivor, *others = zone.writes
    old_home = zone.writes[survivor]

    common = old_home
    for write in others:
        common = graph.intersect(common, zone.writes[write], dominator, number)
        zone.writes[write].instructions.remove(write)

    # Any block from there up to the zone's top will do. Go higher only to get out of a loop.
    home = block = common
    while block is not zone.top:
        block = dominator[block]
        if depths[block] < depths[home]:
            home = block

    if home is not old_home:
        old_home.instructions.remove(survivor)
        home.instructions.insert(home.body_size, survivor)


def move_up(write: MachineInstruction, block: MachineBlock, kernel: MachineKernel) -> None:
    """Put some distance between a write and its reader."""
    position = block.instructions.index(write)
    del block.instructions[position]

    highest = max(0, position - MAX_CLIMB)
    while position > highest and may_pass(write, block.instructions[position - 1], kernel):
        position -= 1
    block.instructions.insert(position, write)


def may_pass(write: MachineInstruction, above: MachineInstruction, kernel: MachineKernel) -> bool:
    # Stay below the instruction that rejoins a block's lanes, and on this side of a barrier.
    if above.writes_exec or above.op == "s_barrier":
        return False
    if M0 in above.writes or reads_m0(above, kernel.target):
        return False
    written_above = parts_of(above.writes)
    return not any(source in written_above for source in write.reads)
