// The gallery and its keys.

import { $, capital, complain, element, isLocked, rules } from "./common.js";
import { showField } from "./field.js";
import { showMeter } from "./meter.js";
import { decide, requireUnlocked, showPanel, toggleHeat, VERDICTS } from "./panel.js";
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
  unsure: (a, b) => a.confidence - b.confidence,
};

// The order is fixed until the reviewer asks for another, so that a tile never jumps away from under the cursor.
let order = [];
let known = new Set();
let isConfirming = false;
let grid = { columns: 1, size: 1 };
let tiles = new Map();

const page = () => Math.floor(Math.max(order.indexOf(session.selected), 0) / grid.size);
const onPage = () => order.slice(page() * grid.size, (page() + 1) * grid.size);

export async function showReview(address) {
  open(address);
  order = [];
  tiles = new Map();
  $("#show").value = "scored";
  $("#review").style.visibility = "hidden";
  await inTurn(() => load({ reordered: true }));
  $("#review").style.visibility = "";
  $("#gallery").focus();
}

function caption(cell) {
  return (
    cell.excluded ||
    cell.labels
      .map((name) => name.replace(/Defect$|^Excess|(?<=Amorphous|Tapered|Pyriform|Vacuolated)Head/, ""))
      .join(" + ")
  );
}

function render(reordered) {
  // Unless the reviewer asked for a new order, cells that have left are dropped, and new ones go to the end.
  const newcomers = [...session.cells.values()].filter((cell) => reordered || !known.has(cell.id));
  const added = session.blind ? newcomers : newcomers.filter(SHOWN[$("#show").value]).sort(SORTS[$("#sort").value]);
  order = [...(reordered ? [] : order.filter((id) => session.cells.has(id))), ...added.map((cell) => cell.id)];
  known = new Set(session.cells.keys());
  if (!order.includes(session.selected))
    session.selected = order.find((id) => !session.cells.get(id).reviewed) ?? order[0];
  showMeter();
  showTools();
  showPanel();
  showGallery();
}

function showTools() {
  const { state, blind } = session;
  const locked = isLocked(state);
  $("#undo").disabled = locked || !session.undoable.length;
  $("#show").disabled = $("#sort").disabled = blind;
  $("#draw-more").hidden = !blind || locked;
  $("#draw-more").textContent = `Draw ${rules.check_growth} more`;
  $("#check").disabled = !state.random_check.drawn && (locked || state.unfinished);
  $("#check").setAttribute("aria-pressed", blind);
}

function showGallery() {
  const gallery = $("#gallery");
  // A page is what fits on the screen, so that confirming it never covers a cell that was out of sight.
  const columns = Math.max(1, Math.floor(gallery.clientWidth / TILE.width));
  const rows = Math.max(1, Math.floor(gallery.clientHeight / TILE.height));
  grid = { columns, size: columns * rows };
  gallery.style.gridTemplate = `repeat(${rows}, minmax(0, 1fr)) / repeat(${columns}, minmax(0, 1fr))`;
  tiles = new Map(onPage().map((id) => [id, filled(tiles.get(id) ?? tile(id), session.cells.get(id))]));
  const shown = tiles.size
    ? [...tiles.values()]
    : [element("p", { class: "empty" }, "No cells to show. Choose another view, or add photographs under Repair.")];
  if (shown.length !== gallery.children.length || shown.some((one, index) => one !== gallery.children[index]))
    gallery.replaceChildren(...shown);
  gallery.setAttribute("aria-activedescendant", `cell-${session.selected}`);
  const pages = Math.max(1, Math.ceil(order.length / grid.size));
  $("#page").textContent = `Page ${page() + 1} of ${pages}`;
  $("#previous").disabled = page() === 0;
  $("#next").disabled = page() + 1 >= pages;
  $("#confirm").disabled = !tiles.size || isLocked(session.state);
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
  made.title = `${caption(cell)}, ${cell.reviewed ? `reviewed${cell.reviewer && ` by ${cell.reviewer}`}` : cell.flag || "not reviewed"}`;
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
  const shown = Object.fromEntries(cells.map((id) => [id, session.cells.get(id).shown]));
  if (!cells.length || isConfirming) return;
  isConfirming = true;
  inTurn(async () => {
    requireUnlocked();
    await Promise.all(pictures.map((picture) => picture.decode())).catch(() => {
      tiles = new Map();
      showGallery();
      throw new Error("Some pictures did not load, so the page was not confirmed. Look at it again.");
    });
    await send("confirm", { cells, shown });
    if (onPage()[0] === cells[0]) turn(1);
  }).finally(() => {
    isConfirming = false;
  });
}

const undo = () =>
  inTurn(async () => {
    const last = session.undoable.at(-1);
    if (!last) return;
    requireUnlocked();
    const before = session.cells.get(last.cell);
    await send("undo", { change: last.change }).catch((error) => {
      // A change that can no longer be undone must not stand in the way of the earlier ones.
      if (error.isRefusal) session.undoable.pop();
      throw error;
    });
    session.undoable.pop();
    if (last.isOneCell && before?.reviewed && before.reviewer !== last.who) {
      complain(
        new Error(
          `Your change is undone, but ${before.reviewer || "someone"} changed that cell later, and that stands.`,
        ),
      );
    }
    if (session.blind && !session.state.random_check.drawn) return showCheck(false);
    if (order.includes(last.cell)) session.selected = last.cell;
    render(false);
  });

async function showCheck(blind, size) {
  if (size) await send("check", { size });
  Object.assign(session, { blind, selected: null });
  await load({ reordered: true, own: true });
}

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
  escape: () => complain(null),
};

addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && event.key === "z" ? "u" : event.key.toLowerCase();
  const typing =
    $("dialog[open]") ||
    event.target.closest("input, select") ||
    (key === "enter" && event.target.closest("button, a"));
  const chord = (event.ctrlKey || event.metaKey || event.altKey) && event.key !== "z";
  const action = key in VERDICTS ? () => decide(VERDICTS[key]) : KEYS[key];
  if ($("#review").hidden || !session.state || typing || chord || !action) return;
  event.preventDefault();
  // A key that is held down moves, but never decides.
  if (!event.repeat || key.startsWith("arrow")) action();
});

// After a click the keys go on working, and Enter does not press that button again.
$("#review").addEventListener(
  "click",
  (event) => event.detail && !event.target.closest("select, label") && !$("dialog[open]") && $("#gallery").focus(),
);
$("#show").onchange = $("#sort").onchange = () => {
  session.selected = null;
  render(true);
  $("#gallery").focus();
};
$("#previous").onclick = KEYS.pageup;
$("#next").onclick = KEYS.pagedown;
// The second click of a double click would confirm the next page unseen.
$("#confirm").onclick = (event) => event.detail < 2 && confirmPage();
$("#undo").onclick = undo;
$("#check").onclick = () =>
  inTurn(() => showCheck(!session.blind, session.state.random_check.drawn ? 0 : rules.check_size));
$("#draw-more").onclick = () => inTurn(() => showCheck(true, session.state.random_check.drawn + rules.check_growth));
$("#open-field").onclick = $("#place").onclick = () => showField(select);
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.onclose = () => {
    // A message about a dialog ends with it.
    if (dialog.contains($("#alert"))) complain(null);
    if (!$("dialog[open]")) $("#gallery").focus();
  };
}
new ResizeObserver(() => session.state && !$("#review").hidden && showGallery()).observe($("#gallery"));
session.listeners.push(render);
