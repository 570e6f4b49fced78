"""Lab 4's starting point: every value has a register of its own. See regalloc.md."""

from tinygcn.gcn.machine import alignment
from tinygcn.gcn.registers import find_tuples, record_allocation, renumber
from tinygcn.numeric import round_up

FIRST_UNTOUCHED = {"s": 8, "v": 1}  # the wave starts with values in those below
COUNT = {"s": 102, "v": 256}


def regalloc(kernel):
    for file in "sv":
        physical, free = {}, FIRST_UNTOUCHED[file]
        for virtual in dict.fromkeys(find_tuples(kernel, file).values()):
            first = round_up(free, alignment(file, virtual.size))
            free = first + virtual.size
            physical.update(zip(virtual.numbers, range(first, free)))
        assert free <= COUNT[file], f"{kernel.name} needs {free} {file}GPRs"
        renumber(kernel, file, physical.get)
    record_allocation(kernel)
