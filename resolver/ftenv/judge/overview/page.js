// Every verdict is in `data`, from ftenv's evaluator. This script looks them up and shows them.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const STATE_NAMES = { good: "known-good", trained: "trained, with known faults", bad: "known-bad", unknown: "unknown" };
const SYMBOLS = { "good same-gpu": "★", "good other-gpu": "☆", good: "✓", trained: "•", bad: "×", "unknown caution": "!", unknown: "" };
const PROOF_NAMES = {
  "same-gpu": "Proven on this GPU's architecture.",
  "other-gpu": "Proven on a GPU of another architecture.",
};
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

let view; // what the form chooses, with its facts and stacks
let chosen; // the row and column of the cell whose evidence is shown

// Looking up

function lookUpView() {
  const rows = byId("rows").value;
  const columns = byId("columns").value;
  const capability = data.gpus[byId("gpu").value];
  const driver = byId("driver").value;
  const feature = byId("feature").selectedIndex;

  function hasMachine({ capabilities, drivers }) {
    return (!capabilities || capabilities.includes(capability)) && (!drivers || drivers.includes(driver));
  }

  function hasGrid({ releases, without }) {
    const axes = [rows, columns];
    return Object.keys(releases).every((name) => axes.includes(name)) && !axes.includes(without);
  }

  const entries = [];
  for (const fact of data.facts) {
    for (const scope of fact.scopes) {
      const mark = data.marks[scope.marks][feature];
      if (mark && hasMachine(scope) && hasGrid(scope)) entries.push({ fact, mark, releases: scope.releases });
    }
  }
  entries.sort((one, other) => (other.mark.level === "bad") - (one.mark.level === "bad"));
  const fits = (place) => hasMachine(place) && place.features.includes(feature);
  const stacks = data.stacks.filter((stack) => stack.fits.some(fits));
  return { rows, columns, capability, featureName: data.features[feature], entries, stacks };
}

function lookUpCell(row, column) {
  const positions = { [view.rows]: row, [view.columns]: column };
  const pins = Object.entries(positions).map(([name, position]) => [name, data.releases[name][position]]);
  const entries = view.entries.filter(({ releases }) =>
    Object.entries(releases).every(([name, listed]) => listed.includes(positions[name])));
  const stacks = view.stacks.filter((stack) => pins.every(([name, version]) => stack.packages[name] === version));
  const hasMark = (level) => entries.some(({ mark }) => mark.level === level);

  let state = "unknown";
  if (hasMark("bad")) state = "bad";
  else if (stacks.some((stack) => stack.good)) state = "good";
  else if (stacks.some(speaksForTheCell)) state = "trained";
  const proof = state === "good" ? lookUpProof(stacks) : undefined;
  let className = proof ? `good ${proof}` : state;
  if (state === "unknown" && hasMark("caution")) className = "unknown caution";
  return { pins, entries, stacks, state, proof, className };
}

function speaksForTheCell(stack) {
  const hasBoth = stack.speaks_for.includes(view.rows) && stack.speaks_for.includes(view.columns);
  return hasBoth && !stack.fails_with.includes(view.featureName);
}

function lookUpProof(stacks) {
  const proofs = stacks.filter((stack) => stack.good).flatMap((stack) => stack.proofs);
  if (proofs.some(({ capability, arch }) => capability === view.capability && arch === "x86_64")) return "same-gpu";
  return proofs.length ? "other-gpu" : undefined;
}

// Showing

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function listed(pins, separator) {
  return pins.map(([name, version]) => `${name} ${version}`).join(separator);
}

function draw() {
  view = lookUpView();
  const columns = data.releases[view.columns];
  const grid = byId("grid");
  grid.replaceChildren();
  grid.createTHead().insertRow().append(element("th"), ...columns.map((version) => element("th", version)));
  const body = grid.createTBody();
  data.releases[view.rows].forEach((version, row) => {
    const cells = columns.map((_, column) => {
      const { className } = lookUpCell(row, column);
      return element("td", SYMBOLS[className], className);
    });
    body.insertRow().append(element("th", version), ...cells);
  });
  if (chosen) choose(...chosen);
  else byId("detail").replaceChildren(element("p", "Choose a cell to see its evidence."));
}

function choose(row, column) {
  const cell = byId("grid").tBodies[0].rows[row]?.cells[column + 1];
  if (cell?.tagName !== "TD") return;
  chosen = [row, column];
  document.querySelector(".chosen")?.classList.remove("chosen");
  cell.classList.add("chosen");
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });

  const { pins, entries, stacks, state, proof } = lookUpCell(row, column);
  const detail = byId("detail");
  detail.replaceChildren(element("h2", `${listed(pins, " with ")}: ${STATE_NAMES[state]}`));
  if (state === "good") {
    const hasMetAGpu = stacks.some((stack) => stack.runs.some((run) => run.gpu));
    const unproven = hasMetAGpu ? "These default wheels are not proven on a GPU." : "Trained only on a CPU.";
    detail.append(element("p", PROOF_NAMES[proof] ?? unproven));
  }
  if (state === "trained") {
    detail.append(element("p", "A stack with both trained, but in some use it has a known wrong result or a failure."));
  }
  if (state === "unknown") {
    const failed = "Each stack with both failed or skipped a scenario that bears on this cell.";
    detail.append(element("p", stacks.length ? failed : "No stack with both is known to train here."));
  }
  detail.append(...stacks.map(stackSection), ...entries.map(factSection));
}

function stackSection(stack) {
  const section = element("section");
  section.append(element("h3", `Stack ${stack.id}`));
  section.append(element("p", listed(Object.entries({ ...stack.packages, ...stack.builds }), ", "), "source"));
  for (const run of stack.runs) {
    section.append(element("p", `Trained on ${run.where}. Passed: ${run.passed.join(", ")}.`));
  }
  return section;
}

function factSection({ fact, mark }) {
  const section = element("section");
  const symbol = mark.level === "bad" ? "×" : "!";
  section.append(element("h3", `${symbol} ${fact.title}${mark.proviso}`));
  section.append(element("p", fact.cause), element("p", fact.fix), element("p", fact.id, "source"));
  for (const { kind, source } of fact.evidence) {
    const line = element("p", `${kind}: `, "source");
    const isLink = source.startsWith("https://");
    line.append(isLink ? Object.assign(element("a", source), { href: source }) : source);
    section.append(line);
  }
  return section;
}

// The form and the keys

function offer(id, values, preferred) {
  byId(id).append(...values.map((value) => new Option(value, value, false, value === preferred)));
}

function onChange({ target }) {
  const otherAxis = { rows: "columns", columns: "rows" }[target.id];
  if (otherAxis) {
    chosen = undefined;
    // To choose the package of the other axis swaps the two.
    if (byId(otherAxis).value === target.value) byId(otherAxis).value = view[target.id];
  }
  draw();
}

function onClick({ target }) {
  if (target.tagName === "TD") choose(target.parentElement.sectionRowIndex, target.cellIndex - 1);
}

function onKey(event) {
  const step = STEPS[event.key];
  if (!step) return;
  event.preventDefault();
  if (chosen) choose(chosen[0] + step[0], chosen[1] + step[1]);
  else choose(0, 0);
}

const packages = Object.keys(data.releases);
offer("gpu", Object.keys(data.gpus), "A100");
offer("driver", data.drivers, "580");
offer("feature", data.features);
offer("rows", packages, "transformers");
offer("columns", packages, "torch");
document.querySelector("form").addEventListener("change", onChange);
byId("grid").addEventListener("click", onClick);
byId("grid").addEventListener("keydown", onKey);
draw();
