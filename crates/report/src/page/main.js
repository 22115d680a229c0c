// The controls, the search for a GPU, and the address.

import { byId, field, make } from "./dom.js";
import { drawGrid } from "./grid.js";
import { drawLibraries } from "./libraries.js";
import { chosenGpu, chosenTable, report, state } from "./state.js";

/** @param {Partial<typeof state>} change */
function show(change) {
  Object.assign(state, change);
  const [gpu, { component, compiler }] = [chosenGpu(), chosenTable()];
  const chosen = { gpu: gpu.name, component, compiler };
  Object.assign(state, chosen, { view: state.view === "libraries" ? state.view : "grid" });
  Object.entries(chosen).forEach(([id, value]) => { field(id).value = value; });
  const names = [...gpu.products, ...gpu.members].join(", ");
  byId("about").replaceChildren(make("b", {}, gpu.name), ` · ${gpu.architecture.toUpperCase()}${names && " · "}${names}`);
  document.querySelectorAll("[data-view]").forEach((it) => it.toggleAttribute("hidden", it.getAttribute("data-view") !== state.view));
  ["grid", "libraries"].forEach((view) => byId(`show-${view}`).setAttribute("aria-current", String(view === state.view)));
  drawGrid();
  drawLibraries((name) => show({ gpu: name }));
}

/** What is left of a name without case, spacing and the words that people leave out. */
const key = (/** @type {string} */ name) =>
  name.toLowerCase().replace(/\(tm\)|:.*|[^a-z0-9]/g, "").replace(/^(amd)?(radeon)?(instinct)?(rx)?|graphics$/g, "");

byId("find").oninput = () => {
  const wanted = key(field("find").value);
  const having = (/** @type {(name: string) => boolean} */ test) =>
    report.gpus.filter((it) => [it.name, it.name.slice(3), it.architecture, ...it.products].map(key).some(test));
  const exact = having((name) => name === wanted);
  const found = wanted ? exact.length ? exact : having((name) => name.includes(wanted)) : [chosenGpu()];
  if (!found.length) {
    byId("about").textContent = `No GPU here matches “${field("find").value}”. Still showing ${state.gpu}.`;
    return;
  }
  show({ gpu: found[0].name });
  if (found.length > 1) byId("about").append(`. Also matching: ${found.slice(1).map((it) => it.name).join(", ")}`);
};

Object.entries({
  gpu: report.gpus.map((it) => it.name),
  component: report.tables.map((it) => it.component),
  compiler: report.tables.map((it) => it.compiler),
}).forEach(([id, names]) => {
  field(id).append(...Array.from(new Set(names), (name) => new Option(name)));
  field(id).onchange = () => show({ [id]: field(id).value });
});
["grid", "libraries"].forEach((view) => { byId(`show-${view}`).onclick = () => show({ view }); });
byId("made").textContent = `Made by rocsmith ${report.rocsmith}${report.revision ? ` at ${report.revision}` : ""}.` +
  (report.overlays.length ? ` Its commands need the same overlays: ${report.overlays.join(", ")}.` : "") +
  (report.hardware.length || report.speeds.length ? "" : " Nothing here has run on a GPU.");

const followAddress = () => {
  const given = new URLSearchParams(location.hash.slice(1));
  show(Object.fromEntries(Object.keys(state).map((name) => [name, given.get(name) || ""])));
};
addEventListener("hashchange", followAddress);
followAddress();
