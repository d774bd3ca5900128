// The list of samples, a new sample, and learning from reviewed ones.

import { $, complain, element, percent, request, resultOf, stageOf, upload } from "./common.js";

const ticked = new Set();
let timer;

export async function showHome() {
  await Promise.all([listModels(), listSamples()]);
}

async function listModels(chosen = localStorage.getItem("model")) {
  const names = await request("/api/models");
  for (const select of document.querySelectorAll("select[name=model]")) {
    select.replaceChildren(...names.map((name) => element("option", { value: name }, name)));
    if (names.includes(chosen)) select.value = chosen;
  }
}

async function listSamples() {
  clearTimeout(timer);
  const states = await request("/api/samples");
  $("#samples tbody").replaceChildren(...states.map(row));
  $("#samples").hidden = !states.length;
  $("#no-samples").hidden = states.length > 0;
  if (states.some((state) => state.progress) && !$("#home").hidden) timer = setTimeout(listSamples, 400);
}

function row(state) {
  const { sample, progress, error } = state;
  const cells = (...contents) => element("tr", {}, ...contents.map((content) => element("td", {}, content)));
  if (progress) {
    const bar = element("progress", { max: progress.total, value: progress.done, "aria-label": "Analysing" });
    return cells("", sample, "Analysing", `${progress.done} of ${progress.total} images`, bar);
  }
  if (!state.status) return cells("", sample, "Failed", "", error);
  const tick = element("input", { type: "checkbox", "aria-label": `Learn from ${sample}` });
  Object.assign(tick, { checked: ticked.has(sample), disabled: !state.cells_reviewed });
  tick.onchange = () => (tick.checked ? ticked.add(sample) : ticked.delete(sample));
  const link = element("a", { href: `#${encodeURIComponent(sample)}` }, sample + (state.synthetic ? " (synthetic)" : ""));
  return cells(tick, link, stageOf(state), `${state.cells_reviewed} of ${state.cells_scored}`, error ?? resultOf(state));
}

function showChosen() {
  const count = $("#files").files.length;
  $("#chosen").textContent = count ? `${count} file${count > 1 ? "s" : ""} chosen` : "Drop photographs here, or choose them";
}

async function submitting(event, work) {
  event.preventDefault();
  complain(null);
  const button = event.target.querySelector(".primary");
  button.disabled = true;
  try {
    await work(new FormData(event.target));
  } finally {
    button.disabled = false;
    $("#sending").hidden = true;
  }
}

function tickedSamples() {
  if (!ticked.size) throw new Error("Tick at least one sample in the list. A sample can be ticked once it has reviewed cells.");
  return [...ticked];
}

$("#files").onchange = showChosen;
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  if ($("#home").hidden || !event.dataTransfer.files.length) return;
  $("#files").files = event.dataTransfer.files;
  showChosen();
  $("#new [name=name]").focus();
});

$("#new").onsubmit = (event) =>
  submitting(event, async (form) => {
    form.set("name", form.get("name").trim());
    form.set("um_per_pixel", form.get("um_per_pixel").trim().replace(",", "."));
    localStorage.setItem("model", form.get("model"));
    $("#sending").hidden = false;
    await upload("/api/samples", form, (share) => ($("#sending").value = share));
    $("#files").value = $("#new [name=name]").value = "";
    showChosen();
    await listSamples();
  });

$("#learn").onsubmit = (event) =>
  submitting(event, async (form) => {
    const name = form.get("name").trim();
    const scores = await request("/api/models", { samples: tickedSamples(), name, model: form.get("model") });
    const line = (title, key) =>
      element("tr", {}, ...[title, percent(scores.before[key]), percent(scores.after[key])].map((text) => element("td", {}, text)));
    $("#learned").replaceChildren(
      element("table", {},
        element("tr", {}, ...["", "Before", "After"].map((text) => element("th", {}, text))),
        line("Agreement", "agreement"), line("Normal cells found", "sensitivity"), line("Abnormal called normal", "false_normal")),
      element("p", { class: "quiet" },
        `${scores.n} cells, cross-validated by ${scores.grouped_by}. `,
        scores.automatic
          ? `${name} is precise enough to give an automatic figure.`
          : `${name} ranks cells for review but gives no automatic figure: ${scores.withheld_because}. Review more samples.`),
    );
    await listModels(name);
  });

$("#export").onclick = async () => {
  const query = new URLSearchParams(tickedSamples().map((name) => ["sample", name]));
  element("a", { href: `/api/dataset.zip?${query}`, download: "reviewed-cells.zip" }).click();
};
