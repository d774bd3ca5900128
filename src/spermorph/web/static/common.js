// Requests, elements and wording that every view uses. Text only ever enters the page as text nodes.

export const $ = (selector) => document.querySelector(selector);

const SVG = new Set(["svg", "image", "circle"]);

export function element(tag, attributes = {}, ...children) {
  const made = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

const UNREACHABLE = "The server does not answer, so this was not saved. Start spermorph serve again, then repeat it.";

function refusal(status, text) {
  if (!text.startsWith("{")) return new Error(`The server failed (${status}). Its window says why.`);
  const { detail } = JSON.parse(text);
  return new Error(Array.isArray(detail) ? detail.map((fault) => `${fault.loc.at(-1)}: ${fault.msg}`).join(". ") : detail);
}

export async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body && post).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!response.ok) throw refusal(response.status, await response.text());
  return response.json();
}

// fetch cannot report an upload's progress.
export function upload(path, form, progress = () => {}) {
  return new Promise((resolve, reject) => {
    const sent = new XMLHttpRequest();
    sent.upload.onprogress = (event) => progress(event.loaded / event.total);
    sent.onload = () => (sent.status < 300 ? resolve() : reject(refusal(sent.status, sent.responseText)));
    sent.onerror = () => reject(new Error(`${UNREACHABLE} More than 4 GB at once is also refused.`));
    sent.open("POST", path);
    sent.send(form);
  });
}

export function complain(error) {
  // An open dialog covers the page, so the message goes inside it.
  (document.querySelector("dialog[open]") ?? document.body).append($("#alert"));
  $("#alert span").textContent = error?.message ?? "";
  $("#alert").hidden = !error;
}

export const samplePath = (name) => `/api/samples/${encodeURIComponent(name)}`;
export const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(1)}%`);
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export function stageOf(state) {
  if (state.unfinished) return "Analysis not finished";
  if (state.signed) return `${capital(state.stage)}, signed by ${state.signed.name}`;
  if (state.version > 1) return "Changed since sign-off";
  return state.status === "withheld" ? "Needs review" : "Ready to sign";
}

export function resultOf(state) {
  if (state.status === "withheld") return "No figure";
  return `${state.percent_normal}% ${state.measure} (${state.interval.join("–")}%), ${state.status}`;
}
