"""Sets m0 as rarely, and as early, as is safe.

m0 is one register with several jobs: on gfx803 it bounds every LDS access, and it holds the
payload of `s_sendmsg`. isel simply sets it before each user. Most of those writes are needless,
and one right before `s_sendmsg` costs an `s_nop` as well.

    before                                after
      s_cbranch_scc0 no                     s_mov_b32 m0, 7
    yes:                                    s_cbranch_scc0 no
      s_mov_b32 m0, 7                     yes:
      s_sendmsg sendmsg(MSG_INTERRUPT)      s_sendmsg sendmsg(MSG_INTERRUPT)
      s_branch join                         s_branch join
    no:                                   no:
      s_mov_b32 m0, 7                       s_sendmsg sendmsg(MSG_INTERRUPT)
      s_sendmsg sendmsg(MSG_INTERRUPT)    join:
    join:

For one constant, a *clobber* is a write of anything else. A *zone* is a part of the dominator
tree inside which no path crosses a clobber. All of a zone's writes become one, in their nearest
common dominator, and that one leaves any loop that lies wholly in the zone. m0 belongs to the
wave, so all this is on the wave's graph. Last, each survivor moves up within its block.

Expects: machine IR with real branches. Leaves: the same, with fewer writes of m0.
In LLVM: hoistAndMergeSGPRInits, in SIFixSGPRCopies. It compares writes in pairs, and leaves a
lone write in its loop.
"""

from collections import Counter

from tinygcn import graph
from tinygcn.gcn.flow import Graph, loop_depths, m0_live_out, wave_graph
from tinygcn.gcn.machine import M0, MachineBlock, MachineInstruction, MachineKernel, reads_m0

MAX_CONSTANTS = 16  # each takes a walk over the kernel, so only the most used are merged
MAX_CLIMB = 50  # instructions that a write moves up within its block
Tree = dict[MachineBlock, MachineBlock]
Write = tuple[MachineBlock, MachineInstruction]


def m0_merge(kernel: MachineKernel) -> None:
    writes = [(b, i) for b in kernel.blocks for i in b.instructions if M0 in i.writes]
    if not writes:
        return
    successors, depth = wave_graph(kernel), loop_depths(kernel)
    dominator = graph.dominators(successors)
    frontier = graph.frontiers(successors, dominator)
    weight = Counter[int]()
    for block, write in writes:
        if write.op == "s_mov_b32" and isinstance(write.operands[1], int):
            weight[write.operands[1]] += 1 + depth[block]
    for value, _ in weight.most_common(MAX_CONSTANTS):
        for top, zone in find_zones(kernel, value, dominator, frontier):
            merge(top, zone, dominator, depth)
    for block in kernel.blocks:
        move_up(block, kernel)


def find_zones(
    kernel: MachineKernel, value: int, dominator: Tree, frontier: Graph
) -> list[tuple[MachineBlock, list[Write]]]:
    """Group the writes of `value` by zone. Each zone comes with the block in which it starts."""
    carries_m0 = m0_live_out(kernel)
    clobbers = [b for b in dominator if any(is_clobber(i, value) for i in b.instructions)]
    # As with phis, a clobber's effect meets other paths in its iterated dominance frontier.
    tainted = set(graph.reachable([f for b in clobbers for f in frontier[b]], frontier.__getitem__))
    zones = []
    zone_at_end: dict[MachineBlock, tuple[MachineBlock, list[Write]]] = {}
    for block, parent in dominator.items():
        # If m0 leaves the parent with a value that someone reads, no write may be put there.
        if block is parent or block in tainted or parent in carries_m0:
            zones.append((block, list[Write]()))
            zone = zones[-1]
        else:
            zone = zone_at_end[parent]
        for instruction in block.instructions:
            if is_clobber(instruction, value):
                zones.append(zone := (block, []))
            elif M0 in instruction.writes:
                zone[1].append((block, instruction))
        zone_at_end[block] = zone
    return [(top, writes) for top, writes in zones if writes]


def is_clobber(instruction: MachineInstruction, value: int) -> bool:
    return M0 in instruction.writes and instruction.operands != [M0, value]


def merge(
    top: MachineBlock, writes: list[Write], dominator: Tree, depth: dict[MachineBlock, int]
) -> None:
    """Replace a zone's writes by one that dominates them all, in as few loops as can be."""
    first_block, survivor = writes[0]
    chain = [first_block]  # its dominators within the zone, nearest first
    while chain[-1] is not top:
        chain.append(dominator[chain[-1]])
    meets_chain_at = {block: position for position, block in enumerate(chain)}
    for block, _ in writes:
        path = [block]
        while path[-1] not in meets_chain_at:
            path.append(dominator[path[-1]])
        meets_chain_at |= dict.fromkeys(path, meets_chain_at[path[-1]])
    common = max(meets_chain_at[block] for block, _ in writes)
    home = min(chain[common:], key=depth.__getitem__)
    doomed = {write for _, write in (writes[1:] if home is first_block else writes)}
    for block in dict.fromkeys(block for block, _ in writes):
        block.instructions = [each for each in block.instructions if each not in doomed]
    if home is not first_block:
        home.instructions.insert(home.body_size, survivor)


def move_up(block: MachineBlock, kernel: MachineKernel) -> None:
    """Put some distance between each write and its reader."""
    instructions = block.instructions
    for start in [k for k, instruction in enumerate(instructions) if M0 in instruction.writes]:
        write, position = instructions[start], start
        while position > max(0, start - MAX_CLIMB):
            if holds_back(instructions[position - 1], write, kernel):
                break
            position -= 1
        instructions[position : start + 1] = [write, *instructions[position:start]]


def holds_back(above: MachineInstruction, write: MachineInstruction, kernel: MachineKernel) -> bool:
    """A write of exec, such as the one that opens a block, is a boundary; so is a barrier."""
    written = [part for register in above.writes for part in register.parts()]
    is_boundary = above.writes_exec or above.op == "s_barrier"
    needs_it = any(register in written for register in [M0, *write.reads])
    return is_boundary or needs_it or reads_m0(above, kernel.target)
