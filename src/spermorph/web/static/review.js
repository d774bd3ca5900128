// The gallery, its keys, and the running figure.

import { $, capital, element, stageOf } from "./common.js";
import { showField } from "./field.js";
import { VERDICTS, decide, showPanel, toggleHeat } from "./panel.js";
import "./signing.js";
import { inTurn, isNormal, kindOf, load, open, send, session } from "./session.js";

const TILE = { width: 108, height: 118 };
const SHOWN = {
  scored: (cell) => !cell.excluded,
  open: (cell) => !cell.excluded && !cell.reviewed,
  normal: isNormal,
  excluded: (cell) => cell.excluded,
};
const byRank = (a, b) => (a.rank ?? 0) - (b.rank ?? 0);
const SORTS = {
  rank: byRank,
  class: (a, b) => isNormal(b) - isNormal(a) || caption(a).localeCompare(caption(b)) || byRank(a, b),
  doubt: (a, b) => a.confidence - b.confidence,
};

// The order is fixed until the reviewer asks for another, so that a tile never jumps away from under the cursor.
let order = [];
let grid = { columns: 1, size: 1 };
let tiles = new Map();

const page = () => Math.floor(Math.max(order.indexOf(session.selected), 0) / grid.size);
const onPage = () => order.slice(page() * grid.size, (page() + 1) * grid.size);

export async function showReview(name) {
  open(name);
  order = [];
  tiles = new Map();
  $("#show").value = "scored";
  $("#review").style.visibility = "hidden";
  await load(true);
  $("#review").style.visibility = "";
  $("#gallery").focus();
}

function caption(cell) {
  return cell.excluded || cell.labels.map((name) => name.replace(/Defect$|^Excess|(?<=Amorphous|Tapered|Pyriform|Vacuolated)Head/, "")).join(" + ");
}

function render(reordered) {
  if (reordered) {
    const cells = [...session.cells.values()];
    order = (session.blind ? cells : cells.filter(SHOWN[$("#show").value]).sort(SORTS[$("#sort").value])).map((cell) => cell.id);
    if (!order.includes(session.selected)) session.selected = order.find((id) => !session.cells.get(id).reviewed) ?? order[0];
  }
  showMeter();
  showPanel();
  showGallery();
}

function showMeter() {
  const { state, blind } = session;
  const check = state.random_check;
  const hidden = blind && check.left > 0 && state.status === "automatic";
  const none = hidden || state.status === "withheld";
  const left = state.cells_scored - state.cells_reviewed;
  const awaited = blind ? `${check.left} cells of the check are left` : left ? `${left} cells are left to review` : state.withheld_because;
  const limit = state.reference_limit ? `reference limit ${state.reference_limit}%` : "not every region assessed";
  $("#figure b").textContent = none ? "No figure yet" : `${state.percent_normal}%`;
  $("#figure span").textContent = none ? awaited : `${state.measure}, ${state.status}\n95% interval ${state.interval.join("–")}% · ${limit}`;
  const short = state.enough_cells ? "" : ` · ${200 - state.cells_scored} short of 200`;
  const [done, total] = blind ? [check.drawn - check.left, check.drawn] : [state.cells_reviewed, Math.max(state.cells_scored, 200)];
  $("#count span").textContent = blind ? `${done} of ${total} checked` : `${done} of ${state.cells_scored} reviewed${short}`;
  Object.assign($("#count progress"), { max: total || 1, value: done });
  Object.assign($("#stage"), { hidden: false, textContent: (state.synthetic ? "Synthetic · " : "") + stageOf(state) });
  $("#guidance").textContent = guidance();
  $("#open-sign").disabled = state.status === "withheld" || state.unfinished || Boolean(state.signed);
  $("#undo").disabled = !session.undoable.length;
  $("#show").disabled = $("#sort").disabled = blind;
  $("#draw-more").hidden = !blind;
  $("#check").setAttribute("aria-pressed", blind);
}

function guidance() {
  const { state, blind, doubt } = session;
  const empty = [...session.fields.values()].filter((field) => field.problem).length + Object.keys(session.unreadable).length;
  const note = empty ? ` ${empty} of the files gave no cells; the report says why.` : "";
  const pick = "Every cell starts as abnormal: mark the normal ones with N or a double click, then confirm the page.";
  if (state.unfinished) return "The analysis has not finished. If it was stopped, open Fields and add the same photographs again.";
  if (!state.cells_scored) return `${state.withheld_because} ${state.next_step}${note}`;
  if (blind) return `Cells drawn at random, with the model's answers hidden. ${pick}`;
  if (state.signed) return "This report is signed. A change makes a corrected version, which needs its own sign-off.";
  if (state.status === "reviewed" && !state.reference_limit) {
    return `Every cell is reviewed. For percent normal forms, show the normal cells, look at each tail, and press F where the whole cell is normal.${note}`;
  }
  if (state.status === "reviewed") return `Every cell is reviewed, and the report is ready to sign.${note}`;
  return (doubt ? `${doubt} ${pick}` : "Labels in italics are the model's. Correct those that are wrong, then confirm the page.") + note;
}

function showGallery() {
  const gallery = $("#gallery");
  // A page is what fits on the screen, so that confirming it never covers a cell that was out of sight.
  const columns = Math.max(1, Math.floor(gallery.clientWidth / TILE.width));
  const rows = Math.max(1, Math.floor(gallery.clientHeight / TILE.height));
  grid = { columns, size: columns * rows };
  gallery.style.gridTemplate = `repeat(${rows}, minmax(0, 1fr)) / repeat(${columns}, minmax(0, 1fr))`;
  tiles = new Map(onPage().map((id) => [id, filled(tiles.get(id) ?? tile(id), session.cells.get(id))]));
  const shown = tiles.size ? [...tiles.values()] : [element("p", { class: "empty" }, "No cells to show. Choose another view, or open Fields to add some.")];
  if (shown.length !== gallery.children.length || shown.some((one, index) => one !== gallery.children[index])) gallery.replaceChildren(...shown);
  gallery.setAttribute("aria-activedescendant", `cell-${session.selected}`);
  const pages = Math.max(1, Math.ceil(order.length / grid.size));
  $("#page").textContent = `Page ${page() + 1} of ${pages}`;
  $("#previous").disabled = page() === 0;
  $("#next").disabled = page() + 1 >= pages;
  $("#confirm").disabled = !tiles.size;
}

function tile(id) {
  const events = { onclick: () => select(id), ondblclick: () => decide(VERDICTS.n) };
  const picture = element("img", { src: `${session.path}/cells/${id}/tile.jpg`, alt: "", draggable: false });
  return element("div", { id: `cell-${id}`, role: "option", ...events }, picture, element("span"), element("i"));
}

function filled(made, cell) {
  const [, text, mark] = made.children;
  made.className = `tile ${kindOf(cell)} ${cell.reviewed ? "reviewed" : ""}`;
  made.setAttribute("aria-selected", cell.id === session.selected);
  made.title = `${caption(cell)}, ${cell.reviewed ? "reviewed" : cell.flag || "not reviewed"}`;
  text.textContent = (cell.reviewed ? "✓ " : "") + capital(caption(cell));
  mark.textContent = cell.complete ? "all regions" : cell.flag ? "?" : "";
  mark.hidden = !mark.textContent;
  return made;
}

function select(id) {
  if (!session.cells.has(id)) return;
  session.selected = id;
  if (order.includes(id)) return render(false);
  $("#show").value = session.cells.get(id).excluded ? "excluded" : "scored";
  render(true);
}

const move = (steps) => select(order[Math.min(Math.max(order.indexOf(session.selected) + steps, 0), order.length - 1)]);
const turn = (pages) => select(order[(page() + pages) * grid.size]);

function confirmPage() {
  const cells = onPage();
  const pictures = [...tiles.values()].map((one) => one.firstChild);
  if (!cells.length) return;
  inTurn(async () => {
    await Promise.all(pictures.map((picture) => picture.decode())).catch(() => {
      tiles = new Map();
      showGallery();
      throw new Error("Some pictures did not load, so the page was not confirmed. Look at it again.");
    });
    await send("confirm", { cells });
    if (onPage()[0] === cells[0]) turn(1);
  });
}

const undo = () =>
  inTurn(async () => {
    const last = session.undoable.at(-1);
    if (!last) return;
    await send("undo", { change: last.change });
    session.undoable.pop();
    if (order.includes(last.cell)) session.selected = last.cell;
    render(false);
  });

const check = (blind, size) =>
  inTurn(async () => {
    if (size) await send("check", { size });
    Object.assign(session, { blind, selected: null });
    await load(true);
  });

const KEYS = {
  arrowleft: () => move(-1),
  arrowright: () => move(1),
  arrowup: () => move(-grid.columns),
  arrowdown: () => move(grid.columns),
  pageup: () => turn(-1),
  pagedown: () => turn(1),
  enter: confirmPage,
  u: undo,
  w: toggleHeat,
  ...Object.fromEntries(Object.entries(VERDICTS).map(([key, verdict]) => [key, () => decide(verdict)])),
};

addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && event.key === "z" ? "u" : event.key.toLowerCase();
  const typing = event.target.closest("input, select, dialog") || (key === "enter" && event.target.closest("button, a"));
  const chord = (event.ctrlKey || event.metaKey || event.altKey) && event.key !== "z";
  if ($("#review").hidden || !session.state || typing || chord || !KEYS[key]) return;
  event.preventDefault();
  // A key that is held down moves, but never decides.
  if (!event.repeat || key.startsWith("arrow")) KEYS[key]();
});

// After a click the keys go on working, and Enter does not press that button again.
$("#review").addEventListener("click", (event) => event.detail && !event.target.closest("select, label") && !$("dialog[open]") && $("#gallery").focus());
$("#show").onchange = $("#sort").onchange = () => {
  session.selected = null;
  render(true);
  $("#gallery").focus();
};
$("#previous").onclick = KEYS.pageup;
$("#next").onclick = KEYS.pagedown;
$("#confirm").onclick = confirmPage;
$("#undo").onclick = undo;
$("#check").onclick = () => check(!session.blind, session.state.random_check.drawn ? 0 : 100);
$("#draw-more").onclick = () => check(true, session.state.random_check.drawn + 50);
$("#open-field").onclick = $("#place").onclick = () => showField(select);
for (const dialog of document.querySelectorAll("dialog")) dialog.onclose = () => $("#gallery").focus();
new ResizeObserver(() => session.state && !$("#review").hidden && showGallery()).observe($("#gallery"));
addEventListener("focus", () => session.state && !$("#review").hidden && inTurn(load));
session.listeners.push(render);
