"""The figures by which `check` scores a compile. examples/commands.md defines each."""

from tinygcn.gcn.target import resources
from tinygcn.ir.program import Program
from tinygcn.tools.running import loadable

FIGURES = ("instructions", "vgprs", "sgprs", "spills", "m0_writes", "uniform_values")
SPILL_STORES = ("v_writelane_b32", "buffer_store_dword")

Figures = dict[str, int]


def no_figures() -> Figures:
    return dict.fromkeys(FIGURES, 0)


def add_up(parts: list[Figures]) -> Figures:
    return {name: sum(part[name] for part in parts) for name in FIGURES}


def note_before(name: str, program: Program, figures: Figures) -> None:
    """A private array is stored as a spill is, so the spills are the stores that regalloc adds."""
    if name == "regalloc":
        figures["spills"] -= count_spill_stores(program)


def note_after(name: str, program: Program, figures: Figures) -> None:
    if name == "divergence":
        figures["uniform_values"] = count_uniform_values(program)
    elif name == "regalloc":
        figures["spills"] += count_spill_stores(program)
    elif name == "emitter":
        for kernel in program.kernels:
            descriptor = loadable(program, kernel.name).descriptor
            used = resources(descriptor, kernel.group_size)
            figures["vgprs"] += used["vgprs"]
            figures["sgprs"] += used["sgprs"]


def count_spill_stores(program: Program) -> int:
    count = 0
    for kernel in program.machine.values():
        count += sum(each.op in SPILL_STORES for each in kernel.instructions())
    return count


def count_uniform_values(program: Program) -> int:
    count = 0
    for kernel in program.kernels:
        definitions = kernel.definitions().values()
        count += sum("divergent" not in each.marks for each in definitions)
    return count
