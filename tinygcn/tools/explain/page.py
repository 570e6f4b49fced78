"""Compiles and runs a program, notes what the page shows, and puts it in one HTML file as JSON."""

import json
import re
from collections import Counter
from dataclasses import replace
from difflib import SequenceMatcher
from inspect import getdoc, getmodule
from string import Template
from typing import Any

from tinygcn.gcn.flow import live_ranges
from tinygcn.gcn.machine import SPECIAL_NAMES
from tinygcn.gcn.target import MAX_VGPRS, occupancy, resources, waves_in
from tinygcn.ir.data import Function
from tinygcn.ir.program import Launch, Program
from tinygcn.pipeline import Pass
from tinygcn.sim.launches import Options
from tinygcn.sim.state import Step, Wave
from tinygcn.sim.trace import Issue, Tracer, mask_text, writes
from tinygcn.tools.catalog import CORE, STOCK
from tinygcn.tools.explain.drawing import function_svg, template
from tinygcn.tools.guard import guarded
from tinygcn.tools.ordering import facts_after
from tinygcn.tools.running import loadable, read_checked, run_after_source
from tinygcn.tools.settings import Settings, prepare
from tinygcn.tools.stages import split_lines

MAX_LINES = 2000  # of the program at each stage
MAX_WAVES = 16  # of each launch
MAX_ISSUES = 4000  # of a wave; more than four waves share four times as many
Facts = dict[str, Any]


def render(facts: Facts) -> str:
    parts = {kind: template(f"page.{kind}") for kind in ("css", "js")}
    data = json.dumps(facts, separators=(",", ":")).replace("<", "\\u003c")  # no `</script>`
    return Template(template("page.html")).substitute(parts, data=data)


def gather(title: str, text: str, settings: Settings, options: Options) -> Facts:
    program, passes = prepare(text, settings)
    source, before = read_checked(text, settings.target), listing(program)
    stages = [{"label": "input", "lesson": "As it was read.", **stage(program, source, before)}]
    is_marked = "divergence" in facts_after(program.history) and not program.machine
    reasons = {f.name: reasons_in(f) for f in program.kernels if is_marked}
    for run_pass, (label, _) in zip(passes, guarded(program, passes, settings)):
        options.progress(f"compiling, after {label}")
        name, after = run_pass.__name__, listing(program)
        stages.append({"label": label, "lesson": lesson(run_pass), "core": name in CORE})
        if after != before:
            stages[-1] |= stage(program, source, after) | {"changes": changes(before, after)}
        if name == "divergence":
            reasons = {kernel.name: reasons_in(kernel) for kernel in program.kernels}
        before = after
    return {
        "title": f"{title} on {program.target.name}",
        "source": split_lines(text.rstrip()),
        "stages": stages,
        "reasons": reasons,
        "kernels": {name: machine_code(program, source, name) for name in program.machine},
        "launches": [record(program, source, each, options) for each in program.launches],
    }


def lesson(run_pass: Pass) -> str:
    """The docstring of the pass's file, or else of the pass, or else of the one it replaces."""
    own = getattr(run_pass, "__globals__", {}).get("__doc__") or getdoc(run_pass)
    stock = STOCK.get(run_pass.__name__)
    return (own or (stock and getdoc(getmodule(stock))) or "It has no docstring.").strip()


def listing(program: Program) -> list[str]:
    return (program.assembly or str(replace(program, history=[], launches=[]))).splitlines()


def stage(program: Program, source: Program, lines: list[str]) -> Facts:
    """The text and the graphs. An inlined block, `func.block`, counts as one that was written."""
    written = {block.name for each in source.functions.values() for block in each.blocks}
    written |= {f"{f.name}.{b.name}" for f in source.functions.values() for b in f.blocks}
    written |= {block.label for each in source.machine.values() for block in each.blocks}
    units: list[Any] = [*program.machine.values()] or [*program.functions.values()]
    graphs = [function_svg(each, written) for each in units if each.blocks and not source.assembly]
    return {"lines": lines[:MAX_LINES], "length": len(lines), "graphs": graphs}


def changes(before: list[str], after: list[str]) -> list[Any]:
    old, new = ([line.strip() for line in lines[:MAX_LINES]] for lines in (before, after))
    return SequenceMatcher(None, old, new).get_opcodes()


def reasons_in(kernel: Function) -> list[Facts]:
    """A row for each line. The `cause` of a divergent one is the `key` of another."""
    rows: list[Facts] = []
    for block in kernel.blocks:
        rows.append({"text": f"{block.name}:"})
        for position, each in enumerate(block.instructions):
            place = "end" if each is block.terminator else position
            key = each.result.name if each.result else f"{block.name}:{place}"
            reason, cause = each.marks.get("divergent"), None
            if match := re.fullmatch(r"(uses|joins|leaves .*) (\S+)", reason or ""):
                cause = match[2] if match[1] == "uses" else f"{match[2]}:end"
            text = f"  {replace(each, marks={})}"
            rows.append(dict(text=text, key=key, line=each.line, reason=reason, cause=cause))
    return rows


def machine_code(program: Program, source: Program, name: str) -> Facts:
    """The code and its registers. Assembly that we were given has no lane graph, so no ranges."""
    kernel = program.machine[name] if source.assembly else loadable(program, name)
    code = []
    for block in kernel.blocks:
        for position, each in enumerate(block.instructions):
            label, text = "" if position else block.label, each.text(program.target)
            code.append({"label": label, "text": text, "line": each.line, "name": each.name})
    facts: Facts = {"code": code, "ranges": {}}
    for file in "" if source.assembly else "vs":
        for register, live in live_ranges(program.machine[name], file).items():
            if register not in SPECIAL_NAMES:
                facts["ranges"].setdefault(file, {})[str(register)] = [
                    time for segment in live for time in segment
                ]
    if "next_free_vgpr" in kernel.descriptor:
        used = facts["used"] = resources(kernel.descriptor, kernel.group_size)
        others = used["sgprs"], used["lds"], kernel.group_size
        facts["most_vgprs"] = {occupancy(k, *others): k for k in range(1, MAX_VGPRS + 1)}
    return facts


def record(program: Program, source: Program, launch: Launch, options: Options) -> Facts:
    """Run a launch, and keep the start of each of its first waves."""
    group_size = program.functions[launch.kernel].group_size
    count = launch.groups * waves_in(group_size)
    waves: list[list[Facts]] = [[] for _ in range(min(count, MAX_WAVES))]
    limit, lengths = MAX_ISSUES * 4 // max(len(waves), 4), Counter[int]()

    def keep(issue: Issue) -> None:
        lanes = mask_text(issue.exec, issue.lanes)
        waves[issue.wave].append({"next": issue.next, "exec": lanes, "wrote": writes(issue)})

    tracer = Tracer(launch, group_size, range(len(waves)), keep, most=limit)

    def watch(wave: Wave, step: Step) -> None:
        lengths[wave.number] += 1
        tracer.after(wave, step)

    run_after_source(program, source, launch, options, watch, tracer.before)
    return {"kernel": launch.kernel, "count": count, "waves": waves, "lengths": lengths}
