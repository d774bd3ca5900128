// The report's files, the record of changes, and the sign-off.

import { $, element, request, resultOf } from "./common.js";
import { inTurn, load, session } from "./session.js";

const FILES = { "report.html": "HTML", "report.json": "JSON", "cells.csv": "CSV", "report.fhir.json": "FHIR" };

function downloads(title, version) {
  const address = (file) => `${session.path}/files/${file}${version ? `?version=${version}` : ""}`;
  const links = Object.entries(FILES).map(([file, kind]) => element("a", { href: address(file), download: `${session.name}-${file}` }, kind));
  const open = element("a", { href: address("report.html"), target: "_blank" }, "Open");
  return element("div", { class: "row" }, element("b", {}, title), open, ...links);
}

$("#open-report").onclick = () =>
  inTurn(async () => {
    const [changes] = await Promise.all([request(`${session.path}/history`), load()]);
    const signed = changes.filter((change) => change.kind === "sign-off");
    $("#downloads").replaceChildren(
      ...(session.state.signed ? [] : [downloads("As it stands, not signed")]),
      ...signed.map((change, index) => downloads(`Version ${index + 1}, signed by ${change.who}`, index + 1)).reverse(),
    );
    const row = ({ time, who, kind, detail }) => [time.slice(0, 16).replace("T", "\u00a0"), who, `${kind}: ${detail.slice(0, 160)}`];
    $("#history").replaceChildren(...changes.reverse().map((change) => element("tr", {}, ...row(change).map((text) => element("td", {}, text)))));
    $("#report-dialog").showModal();
  });

let seen;

$("#open-sign").onclick = () =>
  inTurn(async () => {
    await load();
    const { state } = session;
    seen = state.revision;
    const short = state.enough_cells ? "" : " That is fewer than the 200 required.";
    $("#sign-summary").textContent = `${resultOf(state)}. A person reviewed ${state.cells_reviewed} of ${state.cells_scored} cells.${short}`;
    $("#sign").who.value = $("#who").value;
    $("#sign-dialog").showModal();
  });

$("#sign").onsubmit = (event) => {
  event.preventDefault();
  inTurn(async () => {
    try {
      await request(`${session.path}/sign-off`, { who: event.target.who.value, revision: seen });
    } finally {
      $("#sign-dialog").close();
      await load();
    }
  });
};
