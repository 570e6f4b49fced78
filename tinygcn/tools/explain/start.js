// The first screen: what this is, what happened to the program, and a path through the views.

const PRIMER = "A GPU runs a kernel many times at once, each in a lane. Up to 64 lanes make a " +
  "wave, which has one program counter. When its lanes disagree at a branch, the wave runs both " +
  "sides, with some lanes switched off. This page shows how a compiler arranges that.";

const PATH = {
  passes: "How the program is rewritten, one pass at a time",
  graph: "Its blocks and branches, before and after each pass",
  divergence: "Which values differ between lanes, and why",
  source: "The instructions that each line became",
  registers: "Where each value lives, and what did not fit",
  wave: "A wave, step by step: its lanes, registers and memory",
  time: "Where the cycles go, and how waves hide the waits",
};
const ONLY_FOR_OUR_CODE = ["passes", "divergence", "source"];

function card(href, number, text) {
  return box("card", html("a", { href }, number), html("small", {}, prose(text)));
}

function compilerCards() {
  const { before, after, passes } = facts.totals;
  const cards = [];
  if (facts.other) return card("#registers", figure(after), `instructions in \`${facts.other}\``);

  const busy = facts.stages.filter((stage) => !isIdle(stage) && stage.effect !== "read");
  cards.push(card("#passes", `${busy.length} of ${passes}`, "passes changed it"));
  cards.push(card("#source", `${figure(before)} → ${figure(after)}`, "instructions"));

  const [values] = Object.values(facts.divergence);
  if (values) {
    const share = `${figure(values.divergent)} of ${figure(values.values)}`;
    cards.push(card("#divergence", share, "values are divergent"));
  }
  return cards;
}

function machineCards() {
  const cards = [];
  const [kernel] = Object.values(facts.registers);
  if (kernel?.used) {
    const { vgprs, occupancy } = kernel.used;
    cards.push(card("#registers", figure(vgprs), `VGPRs, with occupancy ${occupancy} of 10`));
  }

  const [run] = facts.runs;
  if (run) cards.push(card("#wave", percent(run.utilization), "lane utilization"));
  if (run?.time) {
    const text = `cycles alone for a group; ${figure(run.cycles_full)} cycles full`;
    cards.push(card("#time", figure(run.cycles_alone), text));
  }
  return cards;
}

function allCuts() {
  const isCut = (stage) => stage.lines && stage.lines.length < stage.length;
  const waves = facts.runs.flatMap((run) => run.waves);
  const wholeWaves = waves.filter((wave) => wave.steps.length === wave.length);
  const waveCount = facts.runs.reduce((sum, run) => sum + run.wave_count, 0);
  return [
    cut(facts.source.length, facts.totals.lines, "lines of the file"),
    facts.stages.some(isCut) && warning("Cut: long listings are shown only in part."),
    facts.has_code && cut(facts.runs.length, facts.totals.launches, "launches"),
    wholeWaves.length < waveCount &&
      warning(`Cut: ${figure(wholeWaves.length)} of ${figure(waveCount)} waves are recorded ` +
        "to their end. The figures count all of them."),
  ];
}

function startView() {
  const steps = Object.entries(PATH).map(([view, text]) => {
    const applies = !facts.other || !ONLY_FOR_OUR_CODE.includes(view);
    return html("li", {}, link(address(view), view), " ", applies ? text : "(not with --asm)");
  });
  const isOneOfMany = facts.totals.kernels > 1 || facts.totals.launches > 1;
  const options = facts.other ? `--asm ${facts.other}` : facts.options;

  const about = pane("about",
    html("h1", {}, facts.title, " ", html("small", {}, code(options))),
    box("comment", paragraphs(facts.header)),
    box("cards", compilerCards(), machineCards()),
    isOneOfMany && note("The figures of registers and time are for the first kernel and launch."),
    subheading("New to GPUs?"),
    paragraph(PRIMER),
    subheading("A path through it"),
    html("ol", { class: "path" }, steps),
    note("Point at a dotted word or an opcode for its meaning. Digits choose a view, the arrows " +
      "step, and Shift with an arrow leaps to the next change."),
    allCuts());
  return { panes: box("panes", about, pane("program", sourceRows(-1))) };
}
