"""Which orders of passes make sense: what each pass needs, and what undoes it."""

from tinygcn.errors import UsageError

# The passes whose work must still hold when a pass runs.
NEEDS = {
    **dict.fromkeys(("remove_incompatible", "lds_pointers", "lower_lds", "ssa"), ""),
    **dict.fromkeys(("fix_irreducible", "lower_division", "divide_by_constants"), "ssa"),
    **dict.fromkeys(("simplify_cfg", "if_convert", "rotate", "unroll", "licm"), "ssa"),
    **dict.fromkeys(("cse", "dce", "cluster_loads"), "ssa"),
    **dict.fromkeys(("resolve_features", "fold"), "inline ssa"),
    **dict.fromkeys(("promote_alloca", "fold_offsets"), "lower_pointers ssa"),
    "inline": "remove_incompatible",
    "address_spaces": "resolve_features ssa",
    "lower_pointers": "address_spaces ssa",
    "unify_exits": "inline",
    "loop_form": "fix_irreducible ssa",
    "divergence": "address_spaces loop_form",
    "unswitch": "divergence",
    "structurizer": "unify_exits divergence",
    "annotate_uniform": "lower_pointers divergence",
    "isel": "lower_lds lower_pointers lower_division structurizer",
    "control_flow": "isel",
    **dict.fromkeys(("trim_masks", "m0_merge", "regalloc"), "control_flow"),
    "waitcnt": "regalloc",
    "hazards": "waitcnt",
    "emitter": "hazards",
}
# The pass after which it is too late for one. For the others, that is isel.
DEADLINE = {"lds_pointers": "lower_lds", "control_flow": "control_flow"}
DEADLINE |= dict.fromkeys(("trim_masks", "m0_merge", "regalloc"), "regalloc")
DEADLINE |= dict.fromkeys(("waitcnt", "hazards", "emitter"), "emitter")
ANALYSES = {"divergence", "structurizer", "annotate_uniform"}  # they change no code or edge


def note_run(name: str, facts: set[str]) -> None:
    """Update the set of passes whose work still holds."""
    if name in ("divergence", "licm"):  # these rewire no edge
        facts -= ANALYSES
    elif name not in ANALYSES and "isel" not in facts:
        facts -= {"loop_form", *ANALYSES}
    if name in ("inline", "lds_pointers"):
        facts.discard("ssa")
    facts.add(name)


def facts_after(history: list[str]) -> set[str]:
    facts: set[str] = set()
    for name in history:
        note_run(name, facts)
    return facts


def check_order(history: list[str], names: list[str]) -> None:
    """A pass that we do not know, someone's own, may stand anywhere."""
    facts = facts_after(history)
    for name in names:
        if name in NEEDS and (deadline := DEADLINE.get(name, "isel")) in facts:
            raise UsageError(f"{name} cannot run after {deadline}")
        for need in NEEDS.get(name, "").split():
            if need not in facts:
                earlier = history + names[: names.index(name)]
                again = ", again: a later pass has undone its work" if need in earlier else ""
                raise UsageError(f"{name} needs {need} to run before it{again}")
        note_run(name, facts)
