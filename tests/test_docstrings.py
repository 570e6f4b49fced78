"""Each pass opens with a `before` and an `after` column. Here the first is made into the second.

A `before` that is not a whole file is the body of a kernel `k(out: i32*, n: i32)`, in which `i` is
the global id. `...` in `after` stands for any lines.
"""

import re
import sys

import pytest

import tinygcn
from tests.support import as_file, machine_stage
from tinygcn.tools.catalog import STOCK, describe
from tinygcn.tools.ordering import needed_before


def columns(name):
    text = sys.modules[STOCK[name].__module__].__doc__
    header, *rows = re.search(r"^    before +after\n(.+\n)+", text, re.M)[0].splitlines()
    split = header.index("after")
    before, after = [row[:split] for row in rows], [row[split:] for row in rows]
    target = "gfx906" if "On gfx906" in " ".join(text.split()) else "gfx803"
    return (
        [each.strip() for each in before if each.strip()],
        [each for each in after if each],
        target,
    )


def apply(name, before, target):
    """The lines that the pass makes of `before`, without what was wrapped around it."""
    first, text = needed_before(name), "\n".join(before)
    if "isel" in first:
        program = tinygcn.transform(machine_stage(text, first, target), passes=[name])
    else:
        program = tinygcn.transform(as_file(text), passes=[*first, name], target=target)
    if program.machine:
        output = program.assembly or str(program.machine["k"]).partition("\n")[2]
    else:
        output = (
            str(program).partition("\n")[2]
            if "kernel" in "".join(before)
            else str(program.kernels[0])
        )
    hidden = ["lanes", "space"] if name != "address_spaces" else []
    hidden += ["divergent"] if name != "divergence" else []
    hidden += ["parent", "waits", "parks", "then"] if name == "isel" else []
    output = re.sub(rf"  !({'|'.join(hidden)})\([^)]*\)| *; line.*", "", output)
    lines = [line.rstrip() for line in output.splitlines() if line.strip()]
    if "kernel " not in "".join(before) and not program.assembly:
        wrapper = r"kernel .*|entry:(  !depth.0.)?|  i = global_id.*|\}"
        lines = [line for line in lines if not re.fullmatch(wrapper, line)]
        lines = lines[:-1] if lines[-1].strip() in ("ret", "s_endpgm") else lines
    return lines


@pytest.mark.parametrize("name", STOCK)
def test_the_example_is_true(name):
    before, after, target = columns(name)
    pattern = "".join(
        "(.*\n)*" if x.strip() == "..." else re.escape(x.strip()) + "\n" for x in after
    )
    output = "".join(line.strip() + "\n" for line in apply(name, before, target))
    assert re.fullmatch(pattern, output), output
    assert before != [line.strip() for line in after]


@pytest.mark.parametrize("name", STOCK)
def test_a_pass_states_its_contract(name):
    module = sys.modules[STOCK[name].__module__]
    assert all(describe(name))
    assert "Expects:" in module.__doc__ and "Leaves:" in module.__doc__
