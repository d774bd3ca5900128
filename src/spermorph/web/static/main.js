import { $, complain } from "./common.js";
import { showHome } from "./home.js";
import { showReview } from "./review.js";

function route() {
  const name = decodeURIComponent(location.hash.slice(1));
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  complain(null);
  $("#home").hidden = Boolean(name);
  $("#review").hidden = !name;
  $("#stage").hidden = true;
  $("#title").textContent = name;
  document.title = name ? `${name} · spermorph` : "spermorph";
  return name ? showReview(name) : showHome();
}

$("#who").value = localStorage.getItem("who") ?? "";
$("#who").oninput = () => localStorage.setItem("who", $("#who").value);
$("#alert button").onclick = () => complain(null);
for (const button of document.querySelectorAll(".close")) button.onclick = () => button.closest("dialog").close();
addEventListener("unhandledrejection", (event) => complain(event.reason));
addEventListener("hashchange", route);
route();
