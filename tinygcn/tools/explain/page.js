// The address after `#` says what is shown: a view's name, then its arguments.
// A view returns its `panes`, and for the arrow keys its `stops` (addresses) and where it is `at`.
"use strict";
const facts = JSON.parse(document.getElementById("facts").textContent);
let shown, addressTimer, isFitted = false; // a click on a graph fits it to the window

// ---- Building blocks. Strings become text nodes, so the user's text is never read as HTML.

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else if (value) element.setAttribute(key, value);
  }
  for (const child of children.flat(9)) if (child) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const box = (kind, ...children) => html("div", { class: kind }, children);
const pane = (id, ...children) => html("div", { class: "pane", id: `${id}-pane` }, children);
const heading = (...children) => html("h2", {}, children);
const note = (...children) => html("p", { class: "note" }, children);
const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");
const row = (href, flags, ...children) =>
  html("a", { href, class: classes({ row: true, ...flags }) }, children);
const tab = (href, on, text) => html("a", { href, class: classes({ tab: true, on }) }, text);
const address = (...parts) => "#" + parts.join("/");
const clamp = (number, count) => Math.max(0, Math.min(Math.trunc(number) || 0, count - 1));
const choose = (name, table) => (Object.hasOwn(table, name) ? name : Object.keys(table)[0]);
const nothing = (why) => ({ panes: note(why) });
const NO_CODE = "There is no machine code: the passes stopped before isel.";

function sourceLink(line) {
  const title = `line ${line}: `, text = html("code", {}, facts.source[line - 1]?.trim());
  return line && html("a", { href: address("source", line), class: "origin" }, title, text);
}

function kernelTabs(view, table, chosen) {
  const names = Object.keys(table);
  return names.length > 1 && box("bar", names.map((n) => tab(address(view, n), n === chosen, n)));
}

function withNotes(line) {
  const [code, ...notes] = line.replace(/ +;/, "  ;").split(/(?=  [!;])/);
  return [code, notes.map((each) => html("small", {}, each))];
}

const commented = ({ text, name }) => (name ? `${text} ; ${name}` : text);

function codeRows(code, hrefOf, isPicked) {
  return code.map((each, k) => [
    each.label && row("", {}, each.label + ":"),
    row(hrefOf(each, k), { picked: isPicked(each) }, withNotes(`  ${commented(each)}`)),
  ]);
}

// ---- The passes and their graphs. A pass that changed nothing has no `lines` of its own.

const stageAt = (at) => facts.stages.slice(0, at + 1).findLast((stage) => stage.lines);
const plainRows = (stage) => stage.lines.map((line) => row("", {}, withNotes(line || " ")));

function stageView(view, label, body) {
  const at = Math.max(0, facts.stages.findIndex((stage) => stage.label === label));
  const stops = facts.stages.map((stage) => address(view, stage.label));
  const list = facts.stages.map((stage, k) =>
    row(stops[k], { picked: k === at, core: stage.core, idle: !stage.lines }, stage.label));
  const stage = facts.stages[at], { lines, length } = stageAt(at);
  const [summary, ...rest] = stage.lesson.split("\n");
  const lesson = [
    heading(`${stage.label}: ${summary}`),
    rest.length && html("details", { id: "lesson" },
      html("summary", {}, "The whole lesson"), html("pre", {}, rest.join("\n").trim())),
    !stage.lines && note("This pass changed nothing here."),
    lines.length < length && note(`Cut: these are the first ${lines.length} of ${length} lines.`),
  ];
  const legend = html("small", {}, "★ core; ", html("i", {}, "dim: no change"));
  const panes = [pane("passes", legend, list), box("stack", lesson, body(stage, at))];
  return { panes, stops, at, isLandmark: (k) => facts.stages[k].lines, label: stage.label };
}

function cell(line, sign, kind) {
  if (line === undefined) return html("td", {});
  const margin = `${sign || " "} ${line.match(/^ */)}`, text = withNotes(line.trim());
  return html("td", { class: sign && kind }, box("", box("", margin), html("span", {}, text)));
}

function diffTable(before, after, changes) {
  const rows = changes.map(([kind, oldStart, oldEnd, newStart, newEnd]) => {
    const old = before.slice(oldStart, oldEnd), now = after.slice(newStart, newEnd);
    const changed = kind !== "equal";
    return (old.length > now.length ? old : now).map((_, k) =>
      html("tr", { class: changed && "changed" },
        cell(old[k], changed && "−", "removed"), cell(now[k], changed && "+", "inserted")));
  });
  const head = html("tr", {}, html("th", {}, "before"), html("th", {}, "after"));
  return html("table", { class: "diff" }, head, rows);
}

function passesView(label) {
  return stageView("passes", label, (stage, at) => pane("diff", stage.changes
    ? diffTable(stageAt(at - 1).lines, stage.lines, stage.changes) : plainRows(stageAt(at))));
}

function graphView(label) {
  return stageView("graph", label, (_, at) => {
    const drawing = pane("graph");
    drawing.innerHTML = stageAt(at).graphs.join("") // drawing.py has escaped the names
      || "No graph is drawn for finished assembly given as input.";
    drawing.classList.toggle("fitted", isFitted);
    drawing.onclick = () => (isFitted = drawing.classList.toggle("fitted"));
    const hint = "Divergent branches show while the marks of divergence hold. " +
      "From control_flow on, this is the wave's graph. Click it to fit.";
    const listing = pane("listing", plainRows(stageAt(at)));
    return [box("panes", drawing, listing), html("small", {}, hint)];
  });
}

// ---- Why is this divergent? And what did this line become?

function divergenceView(name, key) {
  name = choose(name, facts.reasons);
  if (!name) return nothing("The divergence pass did not run here.");
  const rows = facts.reasons[name];
  const find = (key) => key && rows.find((each) => each.key === key);
  const link = (each) => each.key && address("divergence", name, each.key);
  const values = rows.filter((each) => each.key), isDivergent = (each) => each.reason != null;
  const subtle = values.findLast((each) => /^(joins|leaves)/.test(each.reason));
  const picked = find(key) || subtle || values.findLast(isDivergent) || values[0];
  const chain = new Set([picked]);
  for (const each of chain) if (find(each.cause)) chain.add(find(each.cause));
  const steps = [...chain].map((each) => html("li", {},
    html("a", { href: link(each) }, html("code", {}, each.text)), html("br", {}),
    html("b", {}, isDivergent(each) ? each.reason || "divergent" : "uniform"), " ",
    sourceLink(each.line)));
  const list = rows.map((each) => {
    const flags = { divergent: isDivergent(each), cause: each !== picked && chain.has(each) };
    return row(link(each), { picked: each === picked, ...flags }, each.text);
  });
  const title = isDivergent(picked) ? "Why is this divergent?" : "The lanes agree on this";
  const panes = box("stack", kernelTabs("divergence", facts.reasons, name),
    note("The kernel as the last run of divergence saw it. ◆ is divergent. Pick a line."),
    box("panes", pane("values", list),
      pane("chain", heading(title), html("ol", { class: "chain" }, steps))));
  const isLandmark = (k) => isDivergent(values[k]);
  return { panes, stops: values.map(link), at: values.indexOf(picked), isLandmark };
}

function sourceView(number) {
  const kernels = Object.entries(facts.kernels);
  if (!kernels.length) return nothing(NO_CODE);
  const lines = kernels.flatMap(([, kernel]) => kernel.code.map((each) => each.line));
  const used = new Set(lines);
  const at = clamp((number ?? lines.find(Boolean)) - 1, facts.source.length);
  const stops = facts.source.map((_, k) => address("source", k + 1));
  const source = facts.source.map((text, k) =>
    row(stops[k], { picked: k === at, idle: !used.has(k + 1) }, `${k + 1}  `.padStart(5), text));
  const assembly = kernels.map(([name, kernel]) => [heading(name),
    codeRows(kernel.code, (each) => stops[each.line - 1], (each) => each.line === at + 1)]);
  const count = lines.filter((line) => line === at + 1).length;
  const panes = box("stack", heading(`Line ${at + 1} became ${count} instruction(s)`),
    note("Pick a line on either side. A dim line has no instruction of its own."),
    box("panes", pane("source", source), pane("assembly", assembly)));
  return { panes, stops, at, isLandmark: (k) => used.has(k + 1) };
}

// ---- Registers. Instruction k reads at time 2k, the top of its row, and writes at 2k + 1.

function fileChart(file, ranges, code, left) {
  const head = [], body = [], live = Array(2 * code.length).fill(0);
  let x = left;
  for (const [name, bounds] of Object.entries(ranges)) {
    head.push(svg("text", { transform: `translate(${x + 11} 66) rotate(-90)` }, name));
    for (let k = 0; k < bounds.length; k += 2) {
      const [start, end] = bounds.slice(k, k + 2), value = start % 2 ? code[start >> 1].name : "";
      for (let time = start; time < end; time++) live[time]++;
      const shape = { x, y: start * 10 + 1, width: 11, height: (end - start) * 10 - 2, rx: 4 };
      body.push(svg("rect", { class: file, ...shape }, svg("title", {}, `${name} ${value}`)));
    }
    x += 16;
  }
  const pressure = code.map((_, k) => Math.max(live[2 * k], live[2 * k + 1]));
  const peak = pressure.reduce((a, b) => Math.max(a, b));
  const bars = pressure.map((count, k) =>
    `M${x + 8} ${k * 20}h${(70 * count) / (peak || 1)}v20H${x + 8}`);
  body.push(svg("path", { class: `${file} pressure`, d: bars.join("") }),
    pressure.map((count, k) => svg("text", { x: x + 12, y: k * 20 + 15 }, `${count}`)));
  const title = `${file.toUpperCase()}GPRs: peak ${peak}`;
  head.push(svg("text", { x: left, y: 16, "font-weight": "bold" }, title),
    svg("text", { x: x + 8, y: 64 }, "pressure"));
  return { head, body, right: Math.max(x + 100, left + 150) };
}

function registersView(name) {
  name = choose(name, facts.kernels);
  if (!name) return nothing(NO_CODE);
  const { code, ranges, used, most_vgprs } = facts.kernels[name];
  const head = [], body = [];
  let width = 560;
  for (const file in ranges) {
    const chart = fileChart(file, ranges[file], code, width);
    head.push(chart.head);
    body.push(chart.body);
    width = chart.right;
  }
  const rows = code.map((each, k) => [
    k % 2 && svg("rect", { class: "stripe", y: k * 20, width, height: 20 }),
    svg("text", { y: k * 20 + 15 }, each.label.replace(/^\.L\d+_/, "").slice(0, 13)),
    svg("text", { x: 120, y: k * 20 + 15 }, commented(each).slice(0, 51)),
  ]);
  const summary = used ? [
    heading(`${used.vgprs} VGPRs, ${used.sgprs} SGPRs (vcc included), ${used.lds} bytes of LDS, ` +
      `${used.scratch} of scratch: occupancy ${used.occupancy} of 10 waves`),
    box("bar", "VGPRs → waves:", Object.entries(most_vgprs).reverse().map(([waves, vgprs]) =>
      tab("", +waves === used.occupancy, `≤${vgprs} → ${waves}`))),
  ] : heading("The registers are still virtual, so there is no occupancy yet");
  const legend = note(head.length
    ? "A bar runs from a write to the last read. One from the top is preloaded, or may be undef."
    : "Live ranges are not drawn for finished assembly given as input.");
  const style = `min-width: ${0.8 * width}px; max-width: ${1.3 * width}px`;
  const chart = pane("ranges",
    svg("svg", { class: "chart head", style, viewBox: `0 0 ${width} 70` }, head),
    svg("svg", { class: "chart", style, viewBox: `0 0 ${width} ${code.length * 20}` }, rows, body));
  const panes = box("stack", kernelTabs("registers", facts.kernels, name), summary, legend, chart);
  const names = Object.keys(facts.kernels);
  return { panes, stops: names.map((each) => address("registers", each)), at: names.indexOf(name) };
}

// ---- A wave, step by step. A mask is text, lane 0 first: `#` is on and `.` is off.

function execStrip(issues, at, stops) {
  const stepAt = (x) => clamp((x / canvas.clientWidth) * stops.length, stops.length);
  const onclick = (event) => go(stops[stepAt(event.offsetX)]);
  const canvas = html("canvas", { width: issues.length, height: issues[0].exec.length, onclick });
  const context = canvas.getContext("2d");
  context.fillStyle = "#17508f";
  issues.forEach((issue, time) => {
    for (const on of issue.exec.matchAll(/#+/g)) context.fillRect(time, on.index, 1, on[0].length);
  });
  const style = `left: ${(100 * (at + 0.5)) / issues.length}%`;
  return box("strip", canvas, html("div", { class: "cursor", style }));
}

function laneGrid(texts, isOn, kind) {
  const cells = texts.map((text, lane) =>
    html("span", { class: isOn(lane) && "on", title: `lane ${lane}` }, text));
  return box(`lanes ${kind}`, cells);
}

// scc and vcc hold a carry or a condition on the way to a value, not the value.
const named = (register, name) =>
  name && !["scc", "vcc"].includes(register) ? `${name} in ${register}` : register;

function written(title, text) {
  if (!text.startsWith("[")) return box("written", html("code", {}, `${title} = ${text}`));
  const words = text.slice(1, -1).split(" ");
  const kind = words.some((word) => word.length > 5) ? "wide" : "";
  return box("written", html("code", {}, title), laneGrid(words, (k) => words[k] !== ".", kind));
}

function statePane(issues, at, instructionAt, stops) {
  const { exec, wrote } = issues[at], current = instructionAt(at), earlier = [];
  for (let k = at - 1; k >= 0 && earlier.length < 6; k--) {
    for (const [register, text] of Object.entries(issues[k].wrote)) {
      earlier.push(row(stops[k], {}, `${named(register, instructionAt(k).name)} = ${text}`));
    }
  }
  return pane("state", heading(current.text), sourceLink(current.line),
    html("p", {}, `exec after it: ${exec.split("#").length - 1} of ${exec.length} lanes on`),
    laneGrid([...exec].map((_, lane) => `${lane}`), (lane) => exec[lane] === "#", "exec"),
    Object.entries(wrote).map(([register, text]) => written(named(register, current.name), text)),
    earlier.length && box("earlier note", "Written before, latest first:", earlier));
}

function menu(name, texts, chosen, addressOf) {
  const options = texts.map((text, k) => html("option", { selected: k === chosen }, text));
  const onchange = (event) => go(addressOf(event.target.selectedIndex));
  return html("select", { name, "aria-label": name, onchange }, options);
}

function waveView(launchNumber, waveNumber, step) {
  if (!facts.launches.length) return nothing("The file has no launch, so there is nothing to run.");
  const which = clamp(launchNumber - 1, facts.launches.length), launch = facts.launches[which];
  const number = clamp(waveNumber, launch.waves.length);
  const issues = launch.waves[number], length = launch.lengths[number];
  if (!issues.length) return nothing(NO_CODE);
  const at = clamp(step - 1, issues.length);
  const stops = issues.map((_, k) => address("wave", which + 1, number, k + 1));
  const { code } = facts.kernels[launch.kernel];
  const places = [0, ...issues.map((issue) => issue.next)], instructionAt = (k) => code[places[k]];
  const nextVisit = (_, k) => stops[places.indexOf(k, at + 1)] ?? stops[places.indexOf(k)];
  const controls = box("bar",
    menu("launch", facts.launches.map((each, k) => `launch ${k + 1}: ${each.kernel}`), which,
      (k) => address("wave", k + 1)),
    menu("wave", launch.waves.map((_, k) => `wave ${k}`), number,
      (k) => address("wave", which + 1, k)),
    tab(stops[at - 1], false, "← back"), tab(stops[at + 1], false, "forward →"),
    html("b", {}, `step ${at + 1} of ${length}`),
    issues.length < length && note(`Cut: only the first ${issues.length} steps are recorded.`),
    launch.waves.length < launch.count &&
      note(`Only the first ${launch.waves.length} of ${launch.count} waves are recorded.`));
  const panes = box("stack", controls, execStrip(issues, at, stops),
    html("small", {}, "exec over time. Lane 0 is at the top, and dark is on. Click to go there."),
    box("panes", pane("code", codeRows(code, nextVisit, (each) => each === instructionAt(at))),
      statePane(issues, at, instructionAt, stops)));
  return { panes, stops, at, isLandmark: (k) => issues[k].exec !== issues[k - 1]?.exec };
}

// ---- Showing a view, and moving about.

const VIEWS = { passes: passesView, graph: graphView, divergence: divergenceView,
  source: sourceView, registers: registersView, wave: waveView };

function show(hash) {
  const [wanted, ...parts] = hash.slice(1).replaceAll("%3A", ":").split("/");
  const name = choose(wanted, VIEWS), main = document.querySelector("main");
  const scrolled = [...main.querySelectorAll(".pane")].map((each) => [each.id, each.scrollTop]);
  const wasOpen = main.querySelector("#lesson")?.open;
  shown = VIEWS[name](...parts);
  const tabs = Object.keys(VIEWS).map((view, k) => { // the first two stay on the same pass
    const href = k < 2 && shown.label ? address(view, shown.label) : address(view);
    return tab(href, view === name, `${k + 1} ${view}`);
  });
  document.querySelector("header").replaceChildren(html("b", {}, facts.title), ...tabs,
    html("small", {}, "← → step; Shift leaps"));
  main.replaceChildren(...[shown.panes].flat());
  if (wasOpen) main.querySelector("#lesson")?.setAttribute("open", "");
  for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo(0, top);
  main.querySelectorAll(".pane").forEach(reveal);
}

function reveal(pane) {
  const marked = [...pane.querySelectorAll(".picked, .changed")];
  const { top, bottom } = pane.getBoundingClientRect();
  const isInSight = ({ y }) => top <= y && y < bottom - 40;
  if (!marked.some((each) => isInSight(each.getBoundingClientRect()))) {
    marked[0]?.scrollIntoView({ block: "center" });
  }
}

function go(hash) {
  show(hash);
  clearTimeout(addressTimer); // browsers ration changes of address, and a held key makes many
  addressTimer = setTimeout(() => history.replaceState(null, "", hash), 100);
}

onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  const { stops = [], at, isLandmark = () => true } = shown;
  const direction = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  let target = { Home: 0, End: stops.length - 1 }[event.key] ?? at + direction;
  while (direction && event.shiftKey && stops[target] && !isLandmark(target)) target += direction;
  if (stops.length > 1 && stops[target]) {
    event.preventDefault();
    go(stops[target]);
  }
  if (/^\d$/.test(event.key)) document.querySelectorAll("header a")[event.key - 1]?.click();
};
onhashchange = () => {
  clearTimeout(addressTimer);
  show(location.hash);
};
document.title = `tinygcn: ${facts.title}`;
show(location.hash);
