"""Makes kernels from a seed, rich in the shapes that one lab is about.

A kernel is a few *sections* in a row. A section is a random graph: its branches lead forward or
out of loops, and each loop has a counter, so it ends. A lab's Recipe says what stands in the
blocks. A lane writes only its own word of `out` and of `slots`, so there is no race.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

KERNELS = 10  # for a seed
LANES = 16
MAX_DEPTH = 2  # of loops


@dataclass
class Recipe:
    statement: Callable[[Writer], None]
    headers: list[list[str]]  # to choose from: the options and the goals
    variables: int = 3
    in_vgprs: float = 0.0  # the share of them that start out divergent
    statements: int = 2  # in a block, at most
    blocks: int = 5  # in a section or a loop, at most
    divergent: float = 0.4  # the share of branches that are, in a section that has any
    together: float = 0.0  # the share of sections that have none


@dataclass
class Writer:
    """A kernel under way."""

    random: Random
    recipe: Recipe
    variables: list[str]
    lines: list[str] = field(default_factory=list)
    labels: int = 0
    targets: set[str] = field(default_factory=set)  # the labels that some branch leads to
    counters: list[str] = field(default_factory=list)  # of the loops round this place
    together: bool = False  # are all lanes sure to be here together?

    def write(self, *instructions: str) -> None:
        self.lines += [f"  {instruction}" for instruction in instructions]

    def new_label(self) -> str:
        self.labels += 1
        return f"b{self.labels}"

    def start_block(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def variable(self) -> str:
        return self.random.choice(self.variables)

    def number(self) -> int:
        return self.random.randint(1, 60)


def seeded_kernels(lab: str, seed: int) -> dict[str, str]:
    """The text of each kernel, by its name."""
    kernels = {}
    for number in range(1, KERNELS + 1):
        recipe = RECIPES[lab]
        variables = [f"x{index}" for index in range(recipe.variables)]
        writer = Writer(Random(f"{lab} {seed} {number}"), recipe, variables)
        kernels[f"seeded_{number}"] = write_file(writer, sections=1 + number // 4)
    return kernels


def write_file(writer: Writer, sections: int) -> str:
    header = ["# A random kernel, made from the seed."]
    header += writer.random.choice(writer.recipe.headers)

    writer.start_block("entry")
    writer.write("i = local_id", "sum = i", "store slots[i], i")
    for _ in range(sections):
        write_section(writer)
    writer.write("last = load slots[i]", "sum = add sum, last", "store out[i], sum", "ret")

    kernel = f"kernel k(out: i32*, data: i32*, n: i32) group {LANES} {{"
    lines = [*header, f"lds slots: i32[{LANES}]", "", kernel, *writer.lines, "}", ""]
    for _ in range(3):  # n decides the uniform branches
        n = writer.random.getrandbits(24)
        lines.append(f"launch k {{ out = zeros {LANES}  data = random 256, 0, 99  n = {n} }}")
    return "\n".join(lines) + "\n"


def write_section(writer: Writer) -> None:
    writer.together = writer.chance(writer.recipe.together)
    for variable in writer.variables:
        source = "i" if writer.chance(writer.recipe.in_vgprs) else "n"
        writer.write(f"{variable} = add {source}, {writer.number()}")

    end = writer.new_label()
    write_blocks(writer, end, breaks=[])

    writer.start_block(end)
    for variable in writer.variables:
        writer.write(f"{variable} = mul {variable}, {variable}", f"sum = add sum, {variable}")


def write_blocks(writer: Writer, end: str, breaks: list[str]) -> None:
    """Go on from the open block to `end`. A branch may also leave for one of `breaks`."""
    count = writer.random.randint(2, writer.recipe.blocks)
    ahead = [writer.new_label() for _ in range(count - 1)] + [end]
    while ahead:
        following, *further = ahead
        if len(writer.counters) < MAX_DEPTH and writer.chance(0.25):
            write_loop(writer, following, further + breaks)
        else:
            for _ in range(writer.random.randint(1, writer.recipe.statements)):
                writer.recipe.statement(writer)
            write_branch(writer, following, further, breaks)

        if further:
            writer.start_block(following)
        ahead = further


def write_loop(writer: Writer, after: str, breaks: list[str]) -> None:
    header, latch = writer.new_label(), writer.new_label()
    counter = f"k{writer.labels}"
    writer.write(f"{counter} = 0", f"br {header}")

    writer.start_block(header)
    writer.counters.append(counter)
    write_blocks(writer, latch, [after, *breaks])
    writer.counters.pop()

    writer.start_block(latch)
    source = "i" if is_divergent(writer) else "n"
    writer.write(f"last = and {source}, 3", f"c = le {counter}, last")
    writer.write(f"{counter} = add {counter}, 1", f"br c, {header}, {after}")


def write_branch(writer: Writer, following: str, further: list[str], breaks: list[str]) -> None:
    """The following block must be reached somehow. If it is already, this may go past it."""
    first = following
    if further and following in writer.targets and writer.chance(0.6):
        first = writer.random.choice(further)
    writer.targets.add(first)

    others = [label for label in further if label != first]
    if breaks and writer.chance(0.4):
        others = breaks
    if not others or writer.chance(0.15):
        writer.write(f"br {first}")
        return

    second = writer.random.choice(others)
    writer.targets.add(second)
    write_condition(writer, is_rare=others is breaks)
    if writer.chance(0.5):
        writer.write(f"br c, {second}, {first}")
    else:
        writer.write("c = not c", f"br c, {first}, {second}")


def write_condition(writer: Writer, is_rare: bool) -> None:
    """Some bits of `n`, plus the counters, and plus the lane's id if it is to be divergent."""
    writer.write(f"t = lshr n, {writer.random.randrange(20)}")
    for counter in writer.counters:
        writer.write(f"t = add t, {counter}")
    if is_divergent(writer):
        writer.write(f"lane = lshr i, {writer.random.randrange(3)}", "t = add t, lane")
    writer.write(f"t = and t, {3 if is_rare else 1}", "c = eq t, 0")


def is_divergent(writer: Writer) -> bool:
    return not writer.together and writer.chance(writer.recipe.divergent)


def uniform_arithmetic(writer: Writer) -> None:
    """No operand is a lane's own, so only the graph can make a value divergent."""
    x = writer.variable()
    if writer.chance(0.4):
        writer.write(f"{x} = {writer.number()}")
    else:
        writer.write(f"{x} = mul {x}, {x}", f"{x} = add {x}, {writer.number()}")


def leave_a_trail(writer: Writer) -> None:
    """The result tells which blocks a lane has run."""
    writer.write(f"sum = add sum, {writer.number()}")


def use_m0(writer: Writer) -> None:
    if writer.together and writer.chance(0.25):
        payload = writer.random.choice(["0", "5", "n", *writer.counters])
        writer.write(f"sendmsg {payload}")
    else:
        writer.write(f"atomic_add slots[i], {writer.number()}")


def mix_values(writer: Writer) -> None:
    """Many values are live at once, in both files."""
    x, y = writer.variable(), writer.variable()
    if writer.chance(0.2):
        writer.write(f"{x} = load data[i]")
    elif writer.chance(0.5):
        writer.write(f"{x} = add {y}, i")
    else:
        writer.write(f"t = {x}", f"{x} = xor {y}, {writer.number()}", f"{y} = t")


def use_memory(writer: Writer) -> None:
    """Use what a variable holds, and then give it something that may take long to come."""
    x = writer.variable()
    writer.write(f"sum = xor sum, {x}")

    kind = writer.random.choice(["global", "global", "global", "scalar", "lds", "store"])
    if kind == "global":
        writer.write(f"at = mul i, {writer.random.randint(1, 9)}")
        writer.write(f"at = add at, {writer.number()}", f"{x} = load data[at]")
    elif kind == "scalar":
        writer.write(f"{x} = load data[{writer.number()}]")
    elif kind == "lds":
        writer.write(f"atomic_add slots[i], {writer.number()}", f"{x} = load slots[i]")
    else:
        writer.write("store out[i], sum")


def spilling(vgprs: int) -> list[str]:
    """What spills cost is partly luck, so these have no goal in cycles."""
    return [f"# Options: -O0 --max-vgprs {vgprs}", f"# Goal: vgprs {vgprs}"]


ROOMY = ["# Options: -O0 --max-vgprs 32", "# Goal: vgprs 32", "# Goal: cycles_alone 150%"]
LOOPS_AS_WRITTEN = "# Options: --skip licm,unswitch,rotate,unroll,unroll_partly"

RECIPES = {
    "divergence": Recipe(uniform_arithmetic, [["# Goal: cycles_alone 110%"]], divergent=0.3),
    "structurizer": Recipe(
        leave_a_trail, [["# Goal: cycles_alone 105%"]], variables=0, statements=1, blocks=6
    ),
    "m0_merge": Recipe(
        use_m0, [[LOOPS_AS_WRITTEN, "# Goal: m0_writes 150%"]], variables=0, blocks=4, together=0.7
    ),
    "regalloc": Recipe(
        mix_values, [spilling(8), spilling(10), ROOMY], variables=12, in_vgprs=0.7, blocks=3
    ),
    "waitcnt": Recipe(
        use_memory,
        [[LOOPS_AS_WRITTEN, "# Goal: cycles_alone 150%"]],
        variables=4,
        statements=4,
        blocks=3,
    ),
    "schedule": Recipe(
        use_memory,
        [[LOOPS_AS_WRITTEN, "# Goal: cycles_alone 175%"]],
        variables=2,
        statements=9,
        blocks=2,
    ),
}
