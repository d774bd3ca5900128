// A whole field with its cells ringed, where missed cells are added.

import { $, element, isLocked, request } from "./common.js";
import { inTurn, kindOf, send, session } from "./session.js";

let index = 0;
let choose;

const current = () => [...session.fields.values()][index];

export function drawField(field, cells, onCell = () => {}) {
  const { width, height } = field;
  const rings = cells.map((cell) =>
    element("circle", {
      cx: cell.x,
      cy: cell.y,
      r: 0.75 * cell.size,
      class: `${kindOf(cell)} ${cell.id === session.selected ? "selected" : ""}`,
      onclick: () => onCell(cell.id),
    }),
  );
  const picture = element("image", { href: `${session.path}/fields/${field.id}/preview.jpg`, width, height });
  return element(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": field.name },
    picture,
    ...rings,
  );
}

export function showField(select) {
  choose = select;
  index = Math.max([...session.fields.keys()].indexOf(session.cells.get(session.selected)?.field), 0);
  $("#field-dialog").showModal();
  render();
}

function render() {
  if (!$("#field-dialog").open) return;
  index = Math.max(Math.min(index, session.fields.size - 1), 0);
  const field = current();
  $("#field-previous").disabled = index === 0;
  $("#field-next").disabled = index + 1 >= session.fields.size;
  $("#field-name").textContent = field ? `${field.name} (${index + 1} of ${session.fields.size})` : "No fields";
  $("#field").replaceChildren();
  $("#parts").replaceChildren();
  $("#add").hidden = !field || field.is_crop || session.blind || isLocked(session.state);
  if (!field) {
    $("#field-note").textContent = "The sample has no photographs. Add some under Repair.";
    return;
  }
  const legend = "A thick ring is a normal cell and a dashed ring an excluded one. ";
  const hint = $("#add").hidden ? "" : "Click the head of a missed cell to add it.";
  $("#field-note").textContent = (field.problem ? `No cells were found: ${field.problem}. ` : legend) + hint;
  const drawn = drawField(
    field,
    [...session.cells.values()].filter((cell) => cell.field === field.id),
    (id) => {
      $("#field-dialog").close();
      choose(id);
    },
  );
  drawn.firstChild.onclick = (event) => {
    if (!$("#add").hidden)
      add(new DOMPoint(event.clientX, event.clientY).matrixTransform(drawn.getScreenCTM().inverse()));
  };
  $("#field").append(drawn);
  if ($("#outlined").checked) drawOutlines(drawn, field);
}

async function drawOutlines(drawn, field) {
  const outlines = await request(`${session.path}/fields/${field.id}/outlines`);
  // A pixel's centre is half a pixel from its corner, where the picture begins.
  const polygon = ({ points, colour, counted_elsewhere }) =>
    element("polygon", {
      points: points.join(" "),
      stroke: colour,
      transform: "translate(0.5 0.5)",
      class: counted_elsewhere ? "elsewhere" : "",
    });
  drawn.firstChild.after(...outlines.map(polygon));
  if (!drawn.isConnected) return;
  const key = (title, colour) => {
    const swatch = element("i");
    swatch.style.background = colour;
    return element("span", {}, swatch, title);
  };
  const colours = new Map(outlines.map(({ part, colour }) => [part, colour]));
  if (outlines.some((outline) => outline.counted_elsewhere)) colours.set("Counted in another photograph", "gray");
  $("#parts").replaceChildren(...[...colours].map(([title, colour]) => key(title, colour)));
}

function add({ x, y }) {
  const field = current().id;
  inTurn(async () => {
    const [cell] = await send("cells", { field, x, y });
    choose(cell.id);
    render();
  });
}

function step(by) {
  index += by;
  render();
}

$("#outlined").onchange = render;
$("#field-previous").onclick = () => step(-1);
$("#field-next").onclick = () => step(1);
$("#add").onsubmit = (event) => {
  event.preventDefault();
  add({ x: event.target.x.valueAsNumber, y: event.target.y.valueAsNumber });
};
session.listeners.push(render);
