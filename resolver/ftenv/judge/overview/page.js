"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const packages = Object.keys(data.releases);
const NAMES = { good: "known-good", bad: "known-bad", unknown: "unknown" };
let view, chosen;

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// The facts that can hold for the chosen GPU, driver and feature.
function currentView() {
  const capability = data.gpus[byId("gpu").value];
  const target = `${capability} ${byId("driver").value}`;
  const used = data.features[byId("feature").value] ?? [];
  const facts = data.facts.flatMap((fact) => {
    const releases = fact.targets ? { torch: fact.targets[target] ?? [] } : fact.releases;
    const unsure = (fact.features ?? []).filter((name) => !used.includes(name));
    if (fact.capabilities?.includes(capability) === false || unsure.some((name) => fact.hushed.includes(name))) return [];
    const versions = Object.entries(releases).map(([name, at]) => [name, new Set(at.map((n) => data.releases[name][n]))]);
    return [{ ...fact, versions, unsure, blocks: fact.blocks && !unsure.length }];
  });
  const about = (pins, among) => among.filter((fact) => fact.versions.every(([name, set]) => set.has(pins[name])));
  const [rows, columns] = [byId("rows").value, byId("columns").value];
  const shown = facts.filter((fact) => fact.versions.every(([name, set]) => set.size && [rows, columns].includes(name)));
  const stacks = data.stacks.filter((stack) => !about(stack.packages, facts).some((fact) => fact.blocks));
  return {
    rows,
    columns,
    cell(row, column) {
      const pins = { [rows]: data.releases[rows][row], [columns]: data.releases[columns][column] };
      const against = about(pins, shown).sort((a, b) => b.blocks - a.blocks);
      const seen = stacks.filter((stack) => Object.keys(pins).every((name) => stack.packages[name] === pins[name]));
      const state = against[0]?.blocks ? "bad" : seen.length ? "good" : "unknown";
      return { pins, against, seen, state };
    },
  };
}

function draw() {
  view = currentView();
  const grid = byId("grid");
  grid.replaceChildren();
  grid.createTHead().insertRow().append(element("th"), ...data.releases[view.columns].map((v) => element("th", v)));
  const body = grid.createTBody();
  data.releases[view.rows].forEach((version, row) => {
    const cells = data.releases[view.columns].map((_, column) => {
      const { state, against } = view.cell(row, column);
      // Nearly every release is bad for some feature, so only the chosen one colours a cell.
      const caution = state === "unknown" && against.some((fact) => !fact.unsure.length);
      return element("td", { good: "✓", bad: "×" }[state] ?? (caution ? "!" : ""), caution ? `${state} caution` : state);
    });
    body.insertRow().append(element("th", version), ...cells);
  });
  if (chosen) choose(...chosen);
  else byId("detail").replaceChildren(element("p", "Choose a cell to see its evidence."));
}

function choose(row, column) {
  const td = byId("grid").tBodies[0].rows[row]?.cells[column + 1];
  if (td?.tagName !== "TD") return;
  chosen = [row, column];
  document.querySelector(".chosen")?.classList.remove("chosen");
  td.classList.add("chosen");
  td.scrollIntoView({ block: "nearest", inline: "nearest" });
  const { pins, against, seen, state } = view.cell(row, column);
  const title = Object.entries(pins).map((pin) => pin.join(" ")).join(" with ");
  const none = state === "unknown" ? [element("p", "No stack with both is known to train here.")] : [];
  byId("detail").replaceChildren(
    element("h2", `${title}: ${NAMES[state]}`), ...none, ...seen.map(stackSection), ...against.map(factSection));
}

function stackSection(stack) {
  const section = element("section");
  section.append(element("h3", `Stack ${stack.id}`));
  section.append(element("p", Object.entries(stack.packages).map((pin) => pin.join(" ")).join(", "), "source"));
  for (const run of stack.runs) section.append(element("p", `Trained on ${run.where}. Passed: ${run.passed.join(", ")}.`));
  return section;
}

function factSection(fact) {
  const section = element("section");
  const condition = fact.unsure.length ? ` (if you use ${fact.unsure.join(" with ")})` : "";
  section.append(element("h3", `${fact.blocks ? "×" : "!"} ${fact.title}${condition}`), element("p", fact.cause));
  section.append(element("p", fact.fix), element("p", fact.id, "source"));
  for (const { kind, source } of fact.evidence) {
    const line = element("p", `${kind}: `, "source");
    line.append(source.startsWith("https://") ? Object.assign(element("a", source), { href: source }) : source);
    section.append(line);
  }
  return section;
}

function offer(id, values, preferred) {
  byId(id).append(...values.map((value) => new Option(value, value, false, value === preferred)));
}

offer("gpu", Object.keys(data.gpus), "A100");
offer("driver", data.drivers, "580");
offer("feature", ["not stated", ...Object.keys(data.features)]);
offer("rows", packages, "transformers");
offer("columns", packages, "torch");
document.querySelector("form").addEventListener("change", ({ target }) => {
  const other = { rows: "columns", columns: "rows" }[target.id];
  if (other) chosen = undefined;
  if (other && byId(other).value === target.value) byId(other).value = view[target.id];
  draw();
});
byId("grid").addEventListener("click", ({ target }) => {
  if (target.tagName === "TD") choose(target.parentElement.sectionRowIndex, target.cellIndex - 1);
});
byId("grid").addEventListener("keydown", (event) => {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  if (!step) return;
  event.preventDefault();
  choose(...(chosen ? chosen.map((at, axis) => at + step[axis]) : [0, 0]));
});
draw();
