"""A whole file in memory: its functions, its launches, and how far it has been compiled."""

from dataclasses import dataclass, field

from tinygcn.gcn.machine import MachineKernel, descriptor_text
from tinygcn.gcn.target import MAX_SGPRS, MAX_VGPRS, Target
from tinygcn.ir.data import Function, LdsArray


@dataclass
class Argument:
    """What a launch gives one parameter."""

    name: str
    line: int
    type: str = ""
    kind: str = "scalar"  # or "list", "zeros", "range", "random"
    size: int = 0
    numbers: list[int | float] = field(default_factory=list)  # the value(s), or random's bounds

    def __repr__(self) -> str:
        numbers = [str(number).replace("inf", "1e999") for number in self.numbers]
        if self.kind == "scalar":
            return f"{self.name} = {numbers[0]}"
        if self.kind == "list":
            return f"{self.name} = [{', '.join(numbers)}]"
        return f"{self.name} = {self.kind} {', '.join([str(self.size), *numbers])}"


@dataclass
class Launch:
    kernel: str
    groups: int
    arguments: list[Argument]  # in the order of the kernel's parameters
    line: int

    def __repr__(self) -> str:
        lines = [f"  {argument}" for argument in self.arguments]
        return "\n".join([f"launch {self.kernel} groups {self.groups} {{", *lines, "}"])


@dataclass(eq=False)
class Program:
    """A file at some stage of compilation. isel moves the code from `functions` to `machine`."""

    target: Target
    arrays: dict[str, LdsArray] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list)
    history: list[str] = field(default_factory=list)  # the passes run so far
    machine: dict[str, MachineKernel] = field(default_factory=dict)
    assembly: str = ""  # from the emitter
    max_vgprs: int = MAX_VGPRS
    max_sgprs: int = MAX_SGPRS

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions.values() if function.group_size]

    def __repr__(self) -> str:
        items = [f"stage {self.target.name} after {' '.join(self.history)}"] if self.history else []
        items += [f"lds {a.name}: {a.type[:-1]}[{a.size}]" for a in self.arrays.values()]
        items += map(str, [*self.functions.values(), *self.launches])
        if self.assembly:
            items += [".machine", self.assembly.rstrip()]
        elif self.machine:
            items.append(".machine")
            for kernel in self.machine.values():
                items.append(f"{kernel}\n{descriptor_text(kernel.name, kernel.descriptor)}")
        return "\n\n".join(items) + "\n"
