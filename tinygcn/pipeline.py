"""The list of passes, and the one loop that runs them. ordering.py says what a list must obey."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tinygcn import graph
from tinygcn.ir.program import Program
from tinygcn.ordering import NEEDS, check_order, facts_after
from tinygcn.passes.divergence import divergence
from tinygcn.passes.emitter import emitter
from tinygcn.passes.isel import isel
from tinygcn.passes.m0_merge import m0_merge
from tinygcn.passes.optional.annotate_uniform import annotate_uniform
from tinygcn.passes.optional.cluster_loads import cluster_loads
from tinygcn.passes.optional.cse import cse
from tinygcn.passes.optional.dce import dce
from tinygcn.passes.optional.divide_by_constants import divide_by_constants
from tinygcn.passes.optional.fold import fold
from tinygcn.passes.optional.fold_offsets import fold_offsets
from tinygcn.passes.optional.if_convert import if_convert
from tinygcn.passes.optional.lds_pointers import lds_pointers
from tinygcn.passes.optional.licm import licm
from tinygcn.passes.optional.promote_alloca import promote_alloca
from tinygcn.passes.optional.rotate import rotate
from tinygcn.passes.optional.simplify_cfg import simplify_cfg
from tinygcn.passes.optional.trim_masks import trim_masks
from tinygcn.passes.optional.unroll import unroll
from tinygcn.passes.optional.unswitch import unswitch
from tinygcn.passes.regalloc import regalloc
from tinygcn.passes.structurizer import structurizer
from tinygcn.passes.support.address_spaces import address_spaces
from tinygcn.passes.support.control_flow import control_flow
from tinygcn.passes.support.fix_irreducible import fix_irreducible
from tinygcn.passes.support.hazards import hazards
from tinygcn.passes.support.inline import inline
from tinygcn.passes.support.loop_form import loop_form
from tinygcn.passes.support.lower_division import lower_division
from tinygcn.passes.support.lower_lds import lower_lds
from tinygcn.passes.support.lower_pointers import lower_pointers
from tinygcn.passes.support.remove_incompatible import remove_incompatible
from tinygcn.passes.support.resolve_features import resolve_features
from tinygcn.passes.support.ssa import ssa
from tinygcn.passes.support.unify_exits import unify_exits
from tinygcn.passes.support.waitcnt import waitcnt

Pass = Callable[[Any], None]

# The front: once these have run, only the size of the generated code can be a fault.
FRONT: list[Pass] = [remove_incompatible, inline, ssa, resolve_features, address_spaces, lower_lds]
PIPELINE: list[Pass] = [
    *FRONT,
    lower_pointers,
    fold,
    promote_alloca,
    unify_exits,
    simplify_cfg,
    if_convert,
    fix_irreducible,
    # Loops.
    loop_form,
    licm,
    divergence,
    unswitch,
    rotate,
    fold,
    unroll,
    fold,
    unroll,
    fold,
    promote_alloca,
    divide_by_constants,
    lower_division,
    simplify_cfg,
    fold_offsets,
    fold,
    cse,
    dce,
    licm,
    cluster_loads,
    # From lanes to waves.
    loop_form,
    divergence,
    structurizer,
    annotate_uniform,
    isel,
    # Machine IR.
    control_flow,
    trim_masks,
    m0_merge,
    regalloc,
    waitcnt,
    hazards,
    emitter,
]
OFF_BY_DEFAULT: list[Pass] = [lds_pointers]
CORE = ("divergence", "structurizer", "isel", "m0_merge", "regalloc", "emitter")
STOCK = {each.__name__: each for each in PIPELINE + OFF_BY_DEFAULT}

# These take the Program. Any other pass takes one Function or, after isel, one MachineKernel.
WHOLE_PROGRAM = "remove_incompatible lds_pointers inline resolve_features lower_lds isel emitter"


def is_needed(name: str) -> bool:
    """Is it one of the passes that correctness needs? Those make up -O0."""
    return name != "m0_merge" and ".optional." not in STOCK[name].__module__


def minimal_pipeline() -> list[str]:
    """-O0: the last run of each needed pass."""
    names = [each.__name__ for each in PIPELINE]
    return [name for k, name in enumerate(names) if is_needed(name) and name not in names[k + 1 :]]


MINIMAL = minimal_pipeline()


def describe(name: str) -> tuple[str, str]:
    """A pass's one-line lesson and its counterpart in LLVM, from its module's docstring."""
    text = sys.modules[STOCK[name].__module__].__doc__ or ""
    counterpart = " ".join(text.partition("In LLVM: ")[2].split()).partition(". ")[0]
    return text.partition("\n")[0], counterpart.removesuffix(".")


def needed_before(name: str) -> list[str]:
    """The fewest passes that let `name` run, in the pipeline's order."""
    needed = graph.reachable([name], lambda each: NEEDS.get(each, "").split())[1:]
    return [each for each in MINIMAL if each in needed]


def label_runs(names: list[str]) -> list[str]:
    """`fold` for a pass's first run, `fold:2` for its second."""
    counts = [names[: position + 1].count(name) for position, name in enumerate(names)]
    return [name if count == 1 else f"{name}:{count}" for name, count in zip(names, counts)]


def run_passes(program: Program, passes: list[Pass]) -> Iterator[tuple[str, float]]:
    """Run the passes in order. After each, yield its label and the seconds it took."""
    names = [each.__name__ for each in passes]
    check_order(program.history, names)
    for run_pass, name, label in zip(passes, names, label_runs(names)):
        start = time.perf_counter()
        with collector_paused():
            for unit in units(program, name):
                run_pass(unit)
        before = facts_after(program.history)
        program.history.append(name)
        if "divergence" in before - facts_after(program.history):
            forget_analyses(program)
        yield label, time.perf_counter() - start


@contextmanager
def collector_paused() -> Iterator[None]:
    """Python's cycle collector would walk the whole program again and again, and free little."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def units(program: Program, name: str) -> list[Any]:
    if name in WHOLE_PROGRAM.split():
        return [program]
    return [*program.machine.values()] or [f for f in program.functions.values() if f.blocks]


def forget_analyses(program: Program) -> None:
    for block in (block for function in program.kernels for block in function.blocks):
        block.marks = {}
        for instruction in block.instructions:
            instruction.marks = {k: note for k, note in instruction.marks.items() if k == "space"}
