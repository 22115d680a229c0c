// The controls, the search for a GPU, and the address.

/** @import { Content } from "./dom.js" */
import { byId, field, make } from "./dom.js";
import { drawGrid } from "./grid.js";
import { drawLibraries } from "./libraries.js";
import { gpusNamed, namesLike } from "./names.js";
import { drawOverview } from "./overview.js";
import { address, chosenGpu, link, remember, report, state } from "./state.js";

const VIEWS = ["overview", "grid", "libraries"];
const MOST_SUGGESTIONS = 8;

/** @param {string} view  With none, no answer is in sight. */
function showView(view) {
  document.querySelectorAll("[data-view]").forEach((it) => it.toggleAttribute("hidden", it.getAttribute("data-view") !== view));
  VIEWS.forEach((it) => byId(`show-${it}`).setAttribute("aria-current", String(it === view)));
}

/** @param {Content[]} notice  It takes the place of the answers, which would be for something else. */
function showNotice(...notice) {
  field("gpu").value = state.gpu;
  byId("about").replaceChildren(...notice);
  showView("");
}

/** @type {(text: string) => void} */
function offerGpus(text) {
  const named = gpusNamed(text).map((it) => ({ label: it.name, gpu: it.name }));
  const offers = (named.length ? named : namesLike(text)).slice(0, MOST_SUGGESTIONS);
  const links = offers.flatMap((it) => [" ", link({ gpu: it.gpu }, it.label)]);
  showNotice(named.length ? `“${text}” names several GPUs:` : `No GPU in this report is called “${text}”.`,
    ...!named.length && offers.length ? [" Did you mean"] : [], make("span", { class: "offers" }, ...links));
}

function draw() {
  const gpu = chosenGpu();
  /** @type {const} */ (["gpu", "component", "compiler"]).forEach((id) => { field(id).value = state[id]; });
  const names = [...gpu.products, ...gpu.members];
  const shown = names.length > MOST_SUGGESTIONS ? [...names.slice(0, MOST_SUGGESTIONS), "…"] : names;
  byId("about").replaceChildren(make("b", {}, gpu.name), make("span", { title: names.join(", ") },
    ` · ${gpu.architecture.toUpperCase()}${names.length ? " · " : ""}${shown.join(", ")}`));
  showView(state.view);
  drawOverview();
  drawGrid();
  drawLibraries();
}

function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1) || location.search);
  const value = (/** @type {string} */ name) => given.get(name) || "";
  const bareWord = Array.from(given.keys()).find((key) => !value(key));
  const asked = value("gpu") || value("target") || bareWord || "";
  const named = asked ? gpusNamed(asked) : [report.gpus.find((it) => it.name === "gfx1100") || report.gpus[0]];
  const [first] = report.tables;
  const rows = report.tables.flatMap((it) => it.rows);
  Object.assign(state, {
    // An address that names a part of the grid leads there.
    view: VIEWS.find((it) => it === value("view")) || (value("row") || value("component") ? "grid" : "overview"),
    gpu: named.length === 1 ? named[0].name : asked,
    component: value("component").toLowerCase() || first.component,
    compiler: value("compiler").toLowerCase() || first.compiler,
    row: rows.find((it) => it.name.toLowerCase() === value("row").toLowerCase())?.name || value("row"),
    column: value("column"),
  });
  const table = report.tables.find((it) => it.component === state.component && it.compiler === state.compiler);
  const missing = !table ? `${state.component} with ${state.compiler}`
    : state.row && !table.rows.some((it) => it.name === state.row) ? state.row
      : state.column && !table.columns.includes(state.column) ? `${state.compiler} ${state.column}` : "";
  if (missing) Object.assign(state, { component: first.component, compiler: first.compiler, row: "", column: "" });
  if (named.length !== 1) {
    offerGpus(asked);
  } else if (missing && state.view === "grid") {
    showNotice(`This report has no answer for ${missing}. `, link({ view: "overview" }, `See what it has for ${state.gpu}.`));
  } else {
    draw();
    remember();
  }
}

/** @param {Partial<typeof state>} change  Back undoes it. */
function go(change) {
  history.pushState(null, "", address(change));
  followAddress();
}

/** The GPU that was shown before the search began. A name can have another GPU's in it, as RX 5600 has RX 560. */
let beforeSearch = "";
byId("find").oninput = () => {
  const text = field("find").value.trim();
  beforeSearch = beforeSearch || state.gpu;
  state.gpu = text || beforeSearch;
  remember();
  followAddress();
  if (!text) beforeSearch = "";
};

const endSearch = () => {
  field("find").value = "";
  beforeSearch = "";
};

Object.entries({
  gpu: report.gpus.map((it) => it.name),
  component: report.tables.map((it) => it.component),
  compiler: report.tables.map((it) => it.compiler),
}).forEach(([id, names]) => {
  field(id).append(...Array.from(new Set(names), (name) => new Option(name)));
  field(id).onchange = () => {
    endSearch();
    go({ [id]: field(id).value, ...id === "gpu" ? {} : { row: "", column: "" } });
  };
});
VIEWS.forEach((view) => {
  byId(`show-${view}`).onclick = () => {
    endSearch();
    go({ view });
  };
});
byId("made").textContent = `Made by rocsmith ${report.rocsmith}${report.revision ? ` at ${report.revision}` : ""}.` +
  (report.overlays.length ? ` Its commands need the same overlays: ${report.overlays.join(", ")}.` : "") +
  (report.hardware.length || report.speeds.length ? "" : " Nothing here has run on a GPU.");

addEventListener("hashchange", () => {
  endSearch();
  followAddress();
});
followAddress();
