// Beside the gallery: one cell, and what can be said about it.

import { $, capital, element, request } from "./common.js";
import { drawField } from "./field.js";
import { inTurn, isNormal, send, session } from "./session.js";

const ABNORMAL = { labels: ["Abnormal"] };
const defectsOf = (cell) => cell.labels.filter((name) => session.labels[name]);

// A defect that the model only proposed is replaced; one that the reviewer gave is joined by the next.
function toggled(cell, name, matches = (other) => other === name) {
  const held = cell.reviewed ? defectsOf(cell) : [];
  const labels = held.some(matches) ? held.filter((other) => !matches(other)) : [...held, name];
  return labels.length ? { labels, complete: cell.complete } : ABNORMAL;
}

function region(title, name) {
  const matches = (other) => session.labels[other] === session.labels[name];
  return { title, holds: (cell) => cell.labels.some(matches), next: (cell) => toggled(cell, name, matches) };
}

function exclusion(reason) {
  const holds = (cell) => cell.excluded === reason;
  return { title: capital(reason), holds, next: (cell) => (holds(cell) ? ABNORMAL : { excluded: reason }) };
}

export const VERDICTS = {
  n: { title: "Normal", holds: isNormal, next: (cell) => (cell.reviewed && isNormal(cell) ? ABNORMAL : { labels: ["Normal"] }) },
  a: { title: "Abnormal", holds: (cell) => !cell.excluded && !isNormal(cell), next: () => ABNORMAL },
  f: { title: "All regions seen", holds: (cell) => cell.complete, next: (cell) => ({ ...cell, complete: !cell.complete }) },
  h: { ...region("Head", "HeadDefect"), newLine: true },
  m: region("Midpiece", "MidpieceDefect"),
  t: region("Tail", "TailDefect"),
  c: region("Cytoplasm", "ExcessCytoplasm"),
  x: { ...exclusion("debris"), newLine: true },
  o: exclusion("overlap"),
  e: exclusion("edge"),
  l: exclusion("loose head"),
  p: exclusion("pinhead"),
};

export function decide(verdict) {
  const id = session.selected;
  if (!id) return;
  inTurn(() => {
    const { labels, excluded, complete } = verdict.next(session.cells.get(id));
    return send("review", { cells: [id], labels, excluded, complete });
  });
}

let heat = false;
let shown = "";
let timer;

export function toggleHeat() {
  heat = !heat;
  showPanel();
}

export function showPanel() {
  const cell = session.cells.get(session.selected);
  $("#panel").style.visibility = cell ? "" : "hidden";
  if (!cell) return;
  const hot = heat && !session.blind;
  $("#cell-title").textContent = `Cell ${cell.id}`;
  $("#heat").disabled = session.blind;
  $("#heat").setAttribute("aria-pressed", hot);
  for (const [key, verdict] of Object.entries(VERDICTS)) $(`#key-${key}`).setAttribute("aria-pressed", verdict.holds(cell));
  const named = Object.keys(session.labels).filter((name) => !/^(Normal|Abnormal|Excess.*)$|Defect$/.test(name));
  const options = named.map((name) => element("option", { value: name }, (cell.labels.includes(name) ? "✓ " : "") + name));
  $("#named").replaceChildren(element("option", { value: "" }, "Add or remove…"), ...options);
  const wanted = [session.path, cell.id, hot, session.blind].join();
  if (wanted === shown) return;
  shown = wanted;
  // Until the new cell's picture is here, the last one's must not pass for it.
  $("#whole").src = `${session.path}/cells/${cell.id}/tile.jpg`;
  $("#sizes").replaceChildren();
  $("#votes").textContent = "";
  clearTimeout(timer);
  timer = setTimeout(() => showDetails(cell, hot, wanted), 80);
}

async function showDetails(cell, hot, wanted) {
  $("#whole").src = `${session.path}/cells/${cell.id}/${hot ? "heat" : "whole"}.jpg`;
  $("#place").replaceChildren(drawField(session.fields.get(cell.field), [cell]));
  const { measurements, unit, model } = await request(`${session.path}/cells/${cell.id}`);
  if (wanted !== shown) return;
  const units = { length: unit, width: unit, area: `${unit}²` };
  $("#sizes").replaceChildren(
    ...Object.entries(measurements).flatMap(([name, value]) => [
      element("dt", {}, capital(name.replace("_share", ""))),
      element("dd", {}, units[name] ? `${value.toFixed(unit === "px" ? 0 : 1)} ${units[name]}` : value.toFixed(2)),
    ]),
  );
  if (session.blind || !model) return void ($("#votes").textContent = "The model's answer is hidden.");
  const top = Object.entries(model.probabilities).sort((a, b) => b[1] - a[1]).slice(0, 3);
  const votes = model.votes ? ` Route: ${model.route}. ${model.votes}.` : "";
  $("#votes").textContent = `Model: ${top.map(([name, share]) => `${name} ${Math.round(100 * share)}%`).join(", ")}.${votes}`;
}

for (const [key, verdict] of Object.entries(VERDICTS)) {
  if (verdict.newLine) $("#verdicts").append(element("hr"));
  const label = [`${verdict.title} `, element("kbd", {}, key.toUpperCase())];
  $("#verdicts").append(element("button", { id: `key-${key}`, onclick: () => decide(verdict) }, ...label));
}
$("#heat").onclick = toggleHeat;
$("#named").onchange = ({ target: { value: name } }) => {
  decide({ next: (cell) => (session.labels[name] ? toggled(cell, name) : { labels: [name] }) });
  $("#gallery").focus();
};
