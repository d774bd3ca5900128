// Beside the gallery: one cell, and what can be said about it.

import { $, capital, element, isLocked, request, rules } from "./common.js";
import { drawField } from "./field.js";
import { inTurn, isNormal, revisionSeen, send, session } from "./session.js";

const NORMAL = { labels: ["Normal"] };
const ABNORMAL = { labels: ["Abnormal"] };
const REGION_KEYS = { head: "h", midpiece: "m", tail: "t", cytoplasm: "c" };
const EXCLUSION_KEYS = { debris: "x", overlap: "o", edge: "e", "loose head": "l", pinhead: "p" };
const DETAILS_DELAY_MS = 80;

const regionOf = (name) => session.labels[name];
const isBehindTheNeck = (name) => ["tail", "cytoplasm"].includes(regionOf(name));

// Adds a defect or takes it away. What the tile says of head and neck changes only by a key for those regions.
function toggled(cell, name, matches = (other) => other === name) {
  const defects = cell.labels.filter((other) => regionOf(other) || other === "Abnormal");
  // A defect that the model only proposed is replaced by the reviewer's own, in the same half of the cell.
  const held = cell.reviewed ? defects : defects.filter((other) => isBehindTheNeck(other) !== isBehindTheNeck(name));
  if (held.some(matches)) {
    const labels = held.filter((other) => !matches(other));
    if (labels.length) return { labels, complete: cell.complete };
    return isBehindTheNeck(name) ? NORMAL : ABNORMAL;
  }
  const located = isBehindTheNeck(name) ? held : held.map((other) => (other === "Abnormal" ? name : other));
  return { labels: [...new Set([...located, name])], complete: cell.complete };
}

function regionVerdict(name, region) {
  const matches = (other) => regionOf(other) === region;
  return {
    title: capital(region),
    holds: (cell) => cell.labels.some(matches),
    next: (cell) => toggled(cell, name, matches),
  };
}

// The verdicts that exclusions on this page replaced, by sample and cell, so that taking one back restores them.
const beforeExclusion = new Map();

function exclusionVerdict(reason) {
  const holds = (cell) => cell.excluded === reason;
  const next = (cell) => {
    const key = `${session.path}/${cell.id}`;
    if (holds(cell)) return beforeExclusion.get(key) ?? ABNORMAL;
    if (!cell.excluded) beforeExclusion.set(key, { labels: cell.labels, complete: cell.complete });
    return { excluded: reason };
  };
  return { title: capital(reason), holds, next };
}

// What each key says about a cell. The regions and the reasons to exclude are added once the server has named them.
export const VERDICTS = {
  n: {
    title: "Normal",
    holds: isNormal,
    next: (cell) => ({ labels: ["Normal"], complete: isNormal(cell) && cell.complete }),
  },
  a: { title: "Abnormal", holds: (cell) => !cell.excluded && !isNormal(cell), next: () => ABNORMAL },
  f: {
    title: "All regions seen",
    holds: (cell) => cell.complete,
    next: (cell) => ({ ...cell, complete: !cell.complete }),
  },
};

export function showVerdictButtons() {
  const defects = Object.entries(rules.unnamed_defects);
  const lines = [
    Object.entries(VERDICTS),
    defects.map(([name, region]) => [REGION_KEYS[region], regionVerdict(name, region)]),
    rules.exclusions.map((reason) => [EXCLUSION_KEYS[reason], exclusionVerdict(reason)]),
  ];
  for (const line of lines) {
    for (const [key, verdict] of line) {
      VERDICTS[key] = verdict;
      const label = [`${verdict.title} `, element("kbd", {}, key.toUpperCase())];
      $("#verdicts").append(element("button", { id: `key-${key}`, onclick: () => decide(verdict) }, ...label));
    }
    $("#verdicts").append(element("hr"));
  }
}

// Each cell's last refusal. Keys that were pressed on the cell before it came are dropped with the refused one.
const refusedAt = new Map();

export function decide(verdict) {
  const [id, pressed] = [session.selected, performance.now()];
  if (!id) return;
  return inTurn(async () => {
    requireUnlocked();
    if (refusedAt.get(id) > pressed) return;
    if (!session.cells.has(id)) throw new Error(`Cell ${id} has left the sample, so your change was not saved.`);
    const { labels, excluded, complete } = verdict.next(session.cells.get(id));
    try {
      await send("review", { cells: [id], labels, excluded, complete, revision: revisionSeen(id, pressed) });
    } catch (error) {
      refusedAt.set(id, performance.now());
      throw new Error(`Cell ${id} was not saved. ${error.message}`);
    }
  });
}

export function requireUnlocked() {
  if (!isLocked(session.state)) return;
  throw new Error(`This sample is ${session.state.void ? "void" : "signed"} and locked. To correct it, press Reopen.`);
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
  const locked = isLocked(session.state);
  $("#cell-title").textContent = `Cell ${cell.id}${cell.reviewer ? ` · ${cell.reviewer}` : ""}`;
  $("#heat").disabled = session.blind;
  $("#heat").setAttribute("aria-pressed", hot);
  for (const [key, verdict] of Object.entries(VERDICTS)) {
    $(`#key-${key}`).setAttribute("aria-pressed", verdict.holds(cell));
    $(`#key-${key}`).disabled = locked;
  }
  showNamedDefects(cell, locked);
  const field = session.fields.get(cell.field);
  const wanted = [session.path, cell.id, hot, session.blind, field.um_per_pixel, session.state.model].join();
  if (wanted === shown) return;
  shown = wanted;
  // Until the new cell's picture is here, the last one's must not pass for it.
  $("#whole").src = `${session.path}/cells/${cell.id}/tile.jpg`;
  $("#sizes").replaceChildren();
  $("#votes").textContent = "";
  clearTimeout(timer);
  const { path } = session;
  timer = setTimeout(() => path === session.path && showDetails(cell, field, hot, wanted), DETAILS_DELAY_MS);
}

function showNamedDefects(cell, locked) {
  const isNamed = (name) => !["Normal", "Abnormal"].includes(name) && !(name in rules.unnamed_defects);
  const names = Object.keys(session.labels).filter(isNamed);
  const titles = ["Add or remove…", ...names.map((name) => (cell.labels.includes(name) ? `✓ ${name}` : name))];
  $("#named").disabled = locked;
  // Someone else's change must not close the list while it is open.
  if (titles.join() === [...$("#named").options].map((option) => option.text).join()) return;
  $("#named").replaceChildren(...["", ...names].map((value, index) => element("option", { value }, titles[index])));
}

async function showDetails(cell, field, hot, wanted) {
  $("#whole").src = `${session.path}/cells/${cell.id}/${hot ? "heat" : "whole"}.jpg`;
  $("#place").replaceChildren(drawField(field, [cell]));
  const { measurements, legend, model } = await request(`${session.path}/cells/${cell.id}`);
  if (wanted !== shown) return;
  const entry = ([name, value]) => {
    const { title, unit } = legend[name];
    const digits = unit.startsWith("µm") ? 1 : unit ? 0 : 2;
    return [element("dt", {}, title), element("dd", {}, `${value.toFixed(digits)} ${unit}`)];
  };
  $("#sizes").replaceChildren(...Object.entries(measurements).flatMap(entry));
  $("#votes").textContent = session.blind || !model ? "The model's answer is hidden." : votesOf(model);
}

function votesOf(model) {
  const likeliest = Object.entries(model.probabilities).sort((a, b) => b[1] - a[1]);
  const shares = likeliest.slice(0, 3).map(([name, share]) => `${name} ${Math.round(100 * share)}%`);
  return `Model: ${shares.join(", ")}.${model.votes ? ` Route: ${model.route}. ${model.votes}.` : ""}`;
}

$("#heat").onclick = toggleHeat;
$("#named").onchange = ({ target }) => {
  const name = target.value;
  target.value = "";
  $("#gallery").focus();
  if (name) decide({ next: (cell) => (regionOf(name) ? toggled(cell, name) : { labels: [name] }) });
};
