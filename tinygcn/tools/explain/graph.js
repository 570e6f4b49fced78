// The graph after a pass, beside the one before it. A click on a block shows its code.

const GRAPH_KINDS = {
  unanalysed: { title: "branches not analysed yet" },
  analysed: { title: "the IR", orange: "divergent branch" },
  lane: { title: "the lane's graph", orange: "divergent branch" },
  wave: { title: "the wave's graph", orange: "branch on exec" },
};
const LARGEST_SCALE = 1.5;
const SMALLEST_SCALE = 0.8; // below this a label is hard to read, so the pane scrolls instead

// `flagsOf` and `addressOf` take a block's name.
function drawing(markup, flagsOf, addressOf) {
  const holder = box("drawing");
  holder.innerHTML = markup; // drawing.py has escaped the names
  const picture = holder.firstChild;
  const width = picture.getAttribute("width");
  const scaleToFill = (0.6 * innerHeight) / picture.getAttribute("height");
  picture.style.width = `${Math.min(Math.max(scaleToFill, 1), LARGEST_SCALE) * width}px`;
  picture.style.minWidth = `${SMALLEST_SCALE * width}px`;

  for (const block of picture.querySelectorAll(".block")) {
    const name = block.textContent;
    const flags = flagsOf(name);
    const anchor = svg("a", { href: addressOf(name), class: classes(flags) });
    anchor.setAttribute("tabindex", flags.focusable ? 0 : -1);
    block.replaceWith(anchor);
    anchor.append(block);
  }
  return holder;
}

function graphLegend(kind) {
  const { orange } = GRAPH_KINDS[kind];
  return legend(orange && ["orange", orange], ["dashed", "back edge"], ["added", "added block"]);
}

function blockCode(stage, graph, name) {
  const span = lookUp(graph.blocks, name);
  if (!span) return note(`There is no block \`${name}\` here.`);
  const lines = stage.lines.slice(...span);
  const indent = lines[0]?.match(/^ */)[0].length;
  const rows = plainRows(lines.map((line) => line.slice(indent)));
  return [rows, cut(lines.length, span[1] - span[0], "lines")];
}

function graphSide(side, stage, label, picked) {
  const unitCount = stage.graphs.length;
  const [kind] = stage.graphs.map((graph) => graph.kind);
  const drawings = stage.graphs.map((graph) => {
    const isPicked = (name) => graph.name === picked.unit && name === picked.block;
    const flagsOf = (name) => ({ picked: isPicked(name), focusable: side === "after" });
    const addressOf = (name) => address("graph", label, graph.name, name);
    const tooLarge = `Cut: ${graph.name} is not drawn, as it has ${figure(graph.size)} blocks.`;
    return [
      unitCount > 1 && subheading(code(graph.name)),
      graph.svg ? drawing(graph.svg, flagsOf, addressOf) : warning(tooLarge),
    ];
  });

  const graph = stage.graphs.find((each) => each.name === picked.unit);
  const title = facts.other ?? (label === "input" ? "as read" : side);
  return box("stack side",
    subheading(title, kind && html("small", {}, " · ", prose(GRAPH_KINDS[kind].title))),
    kind && graphLegend(kind),
    pane(side, drawings, cut(unitCount, stage.units, "graphs")),
    graph && picked.block && pane(`${side}-code`, blockCode(stage, graph, picked.block)));
}

function graphView(label, unit, block) {
  const { stage, missing, view } = chooseStage("graph", label);
  const picked = { unit, block };
  if (block) view.stops = view.stops.map((stop) => `${stop}/${unit}/${block}`);

  const sides = [graphSide("after", stageWith("graphs", view.at), stage.label, picked)];
  if (view.at > 0) {
    sides.unshift(graphSide("before", stageWith("graphs", view.at - 1), stage.label, picked));
  }

  const names = facts.stages.map((each) => each.label + (isIdle(each) ? " (no change)" : ""));
  const controls = !facts.other && box("bar",
    menu("pass", names, view.at, (k) => view.stops[k]),
    steppers(view.stops, view.at),
    lessonOf(stage, false));
  const isWaves = stageWith("graphs", view.at).graphs.some((graph) => graph.kind === "wave");
  const dollars = isWaves ? "A name with `$` is the rest of a block, after a branch." : "";
  const hint = note(`${EFFECTS[stage.effect]} Click a block to see its code. ${dollars}`);
  return { panes: [missing, controls, hint, box("panes", sides)], ...view };
}
