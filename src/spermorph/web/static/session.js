// The open sample as the server last gave it, and the changes sent to it.

import { $, request, samplePath } from "./common.js";

const PULSE_MS = 1500;
// A change by someone else that reached the page this shortly before a key press was not yet seen.
const REACTION_MS = 400;

export const session = { listeners: [] };
let queue = Promise.resolve();
let pulseTimer;

function announce(reordered) {
  for (const listener of session.listeners) listener(reordered);
}

export function open(address) {
  const path = samplePath(address);
  Object.assign(session, { path, blind: false, undoable: [], cells: new Map(), arrivals: new Map(), selected: null });
  waitForPulse(path);
}

export function close() {
  clearTimeout(pulseTimer);
  Object.assign(session, { path: null, state: null });
}

// With `own`, the cells that differ were changed by this page, and the reviewer knows of it.
export async function load({ reordered = false, own = false } = {}) {
  const { path, blind } = session;
  const { cells, fields, ...rest } = await request(`${path}/cells?blind=${blind}`);
  if (path !== session.path || blind !== session.blind) return;
  for (const cell of own || !session.state ? [] : cells) {
    const before = session.cells.get(cell.id);
    if (before && (before.shown !== cell.shown || before.reviewed !== cell.reviewed)) {
      session.arrivals.set(cell.id, { time: performance.now(), revisionBefore: session.state.revision });
    }
  }
  const byId = (items) => new Map(items.map((item) => [item.id, item]));
  Object.assign(session, rest, { cells: byId(cells), fields: byId(fields) });
  announce(reordered);
}

// The revision as of which the reviewer knew a cell, when they pressed a key at this time.
export function revisionSeen(id, pressed) {
  const arrival = session.arrivals.get(id);
  return arrival && arrival.time > pressed - REACTION_MS ? arrival.revisionBefore : session.state.revision;
}

// Runs one piece of work at a time, each from the state that the one before left, however fast the keys come.
// The promise rejects if the work fails, and the queue goes on.
export function inTurn(work) {
  const { path } = session;
  const result = queue.then(() => path === session.path && work());
  queue = result.catch(() => {});
  return result.then((value) => value);
}

export async function send(action, body) {
  const { path, blind, state: before } = session;
  let answer;
  try {
    answer = await request(`${path}/${action}`, { who: $("#who").value, blind, ...body });
  } catch (error) {
    // The reviewer sees the sample as it now is, beside the reason. If that fails too, the first error says enough.
    await load({ own: true }).catch(() => {});
    throw error;
  }
  if (path !== session.path) return [];
  const { change, state, distrust_reason, cells } = answer;
  if (change && action !== "undo") {
    session.undoable.push({ change, cell: body.cells?.[0], isOneCell: action === "review", who: cells[0]?.reviewer });
  }
  for (const cell of cells) session.cells.set(cell.id, cell);
  // A gap in the revisions is a change made elsewhere. A change of trust in the model changes every proposal.
  const isOnlyChange = state.revision === before.revision + 1;
  if (isOnlyChange && distrust_reason === session.distrust_reason && ["review", "confirm"].includes(action)) {
    session.state = { ...before, ...state };
    announce(false);
  } else await load({ own: isOnlyChange });
  return cells;
}

// Asks again and again whether the sample has changed, so that the page shows other people's work within seconds.
function waitForPulse(path) {
  pulseTimer = setTimeout(async () => {
    // A server that is restarting is no fault of the reviewer's, and a key that is not saved says so itself.
    await inTurn(catchUp).catch(() => {});
    if (path !== session.path) return;
    clearTimeout(pulseTimer);
    waitForPulse(path);
  }, PULSE_MS);
}

async function catchUp() {
  const pulse = await request(`${session.path}/pulse`);
  const { state } = session;
  const isBusy = pulse.progress || state?.progress || state?.unfinished !== pulse.waiting_files > 0;
  if (isBusy || pulse.revision !== state.revision) await load();
}

export const isNormal = (cell) => cell.labels[0] === "Normal";
export const kindOf = (cell) => (cell.excluded ? "excluded" : isNormal(cell) ? "normal" : "");
