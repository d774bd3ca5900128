// The open sample as the server last gave it, and the changes sent to it.

import { $, complain, request, samplePath } from "./common.js";

export const session = { listeners: [] };
let queue = Promise.resolve();

const announce = (reordered) => session.listeners.forEach((listener) => listener(reordered));

export function open(name) {
  Object.assign(session, { name, path: samplePath(name), blind: false, undoable: [], cells: new Map(), selected: null, state: null });
}

export async function load(reordered = false) {
  const { name, blind } = session;
  const { cells, fields, ...rest } = await request(`${session.path}/cells?blind=${blind}`);
  if (name !== session.name || blind !== session.blind) return;
  const byId = (items) => new Map(items.map((item) => [item.id, item]));
  const other = cells.length !== session.cells.size;
  Object.assign(session, rest, { cells: byId(cells), fields: byId(fields) });
  announce(reordered || other);
}

// One change at a time, each from the state that the one before left, however fast the keys come.
export function inTurn(work) {
  const { name } = session;
  queue = queue.then(() => name === session.name && work()).catch(complain);
  return queue;
}

export async function send(action, body) {
  const { name, path, blind, state: before } = session;
  const { change, state, cells } = await request(`${path}/${action}`, { who: $("#who").value, blind, ...body });
  if (name !== session.name) return [];
  complain(null);
  if (change && action !== "undo") session.undoable.push({ change, cell: body.cells?.[0] });
  // A gap in the revisions is a change made in another tab or on the command line.
  if (state.revision !== before.revision + 1 || !["review", "confirm"].includes(action)) await load();
  else {
    session.state = state;
    for (const cell of cells) session.cells.set(cell.id, cell);
    announce(false);
  }
  return cells;
}

export const isNormal = (cell) => cell.labels[0] === "Normal";
export const kindOf = (cell) => (cell.excluded ? "excluded" : isNormal(cell) ? "normal" : "");
