// The view of versions: the grid, the answer of the chosen cell, and their keys.

/** @import { Content } from "./dom.js" */
/** @import { Answer, Row } from "./state.js" */
import { bullets, byId, command, make } from "./dom.js";
import { chosenTable, link, meaning, remember, report, state } from "./state.js";

const VERDICTS = {
  yes: ["✓", "yes"],
  patches: ["✓+", "yes with patches"],
  no: ["✕", "no"],
  unknown: ["?", "unknown"],
};

/** @type {(y: number, x: number) => Answer} */
const answerAt = (y, x) => report.answers[report.grids[chosenTable().grids[state.gpu]][y][x]];

export const inWords = (/** @type {Answer} */ { verdict, evidence, disputed }) =>
  `${VERDICTS[verdict][1]}, ${evidence === "hardware" ? "run on hardware" : evidence}` +
  (disputed ? ", failed on a GPU" : "");

const cells = () => Array.from(byId("grid").querySelectorAll("button"));

export function drawGrid() {
  const table = chosenTable();
  const line = (/** @type {Row} */ row) => {
    const buttons = table.columns.map((column, x) => {
      const answer = answerAt(table.rows.indexOf(row), x);
      const { verdict, evidence } = answer;
      const label = `${row.name}, ${table.compiler} ${column}: ${inWords(answer)}`;
      const button = make("button", { class: `cell ${verdict} ${evidence}`, "aria-label": label, tabindex: "-1" },
        VERDICTS[verdict][0] + (answer.disputed ? "!" : ""),
        make("small", {}, evidence[0].toUpperCase(), make("span", {}, evidence.slice(1))));
      button.onclick = () => {
        Object.assign(state, { row: row.name, column });
        drawAnswer();
        button.scrollIntoView({ block: "nearest" });
      };
      // The grid is one stop for Tab.
      button.onfocus = () => cells().forEach((it) => { it.tabIndex = it === button ? 0 : -1; });
      return make("td", {}, button);
    });
    const title = report.distros.find((it) => it.stack === row.name)?.description || row.mix || "";
    return make("tr", {}, make("th", { scope: "row", title }, row.name), ...buttons);
  };
  const heads = table.columns.map((it) => make("th", { scope: "col" }, it));
  byId("grid").replaceChildren(
    make("caption", {}, `${table.description}. Columns: ${table.compiler_description}.`),
    make("thead", {}, make("tr", {}, make("th", { scope: "col" }, table.compiler), ...heads)),
    make("tbody", {}, ...table.rows.filter((it) => it.mix !== null).map(line)),
    make("tbody", {}, ...table.rows.filter((it) => it.mix === null).map(line)));
  cells()[Math.max(drawAnswer(), 0)].tabIndex = 0;
}

/** @type {(y: number, x: number, test: (answer: Answer) => boolean) => Content[]} A link to the nearest such cell. */
const nearest = (y, x, test) => {
  const { rows, columns, compiler } = chosenTable();
  // Another compiler is a smaller change than another release, and the later of two is the better.
  const places = rows.flatMap((row, down) => columns.map((column, across) =>
    ({ row, column, down, across, distance: Math.abs(down - y) * columns.length + Math.abs(across - x - 0.1) })));
  const [found] = places.filter((it) => test(answerAt(it.down, it.across))).sort((a, b) => a.distance - b.distance);
  return found ? [link({ row: found.row.name, column: found.column }, `${found.row.name} with ${compiler} ${found.column}`), "."] : [];
};

/** @type {(y: number, x: number) => Content[]} Where to go from a set that does not work, or that rocsmith does not build. */
const wayOut = (y, x) => {
  const works = (/** @type {Answer} */ it) => ["yes", "patches"].includes(it.verdict);
  const answer = answerAt(y, x);
  if (answer.commands) return [];
  // No stack is nearer to a release than another, so there the search starts from the recommended one.
  const stackRow = chosenTable().rows[y].mix === null ? 0 : y;
  const found = works(answer) ? nearest(stackRow, x, (it) => Boolean(it.commands)) : nearest(y, x, works);
  const otherwise = link({ view: "overview" }, `See what can be built for ${state.gpu}.`);
  const content = works(answer)
    ? ["rocsmith does not build this set. ", ...found.length ? ["The nearest that it builds is ", ...found] : [otherwise]]
    : found.length ? ["The nearest set that works is ", ...found] : ["No set in this grid is known to work. ", otherwise];
  return [make("p", { id: "way-out" }, ...content)];
};

/** Returns the number of the chosen cell, or -1. */
function drawAnswer() {
  const table = chosenTable();
  const [y, x] = [table.rows.findIndex((it) => it.name === state.row), table.columns.indexOf(state.column)];
  const chosen = y < 0 || x < 0 ? -1 : y * table.columns.length + x;
  byId("grid").querySelectorAll("td").forEach((it, at) => it.setAttribute("aria-selected", String(at === chosen)));
  byId("detail").hidden = chosen < 0;
  if (chosen >= 0) {
    const [answer, row] = [answerAt(y, x), table.rows[y]];
    const fill = (/** @type {string} */ text) => text.split("$target").join(state.gpu);
    const text = (/** @type {number[]} */ all = []) => all.map((at) => fill(report.sentences[at]));
    const words = inWords(answer);
    byId("answer").replaceChildren(
      make("h2", {}, words[0].toUpperCase() + words.slice(1)),
      make("p", {}, `${table.component} for ${state.gpu}: ${table.compiler} ${state.column} and ${row.name}`),
      ...report.distros.filter((it) => it.stack === row.name).map((it) => make("p", {}, make("small", {}, it.description))),
      make("p", {}, make("small", {}, text(answer.set).join(", ") || row.mix || "")),
      ...wayOut(y, x),
      ...bullets("Patches", text(answer.patches).map(meaning)),
      ...bullets("Why", text(answer.reasons)),
      ...bullets("What to do", text(answer.hints)),
      ...bullets("Evidence", text(answer.grounds)),
      ...command("Ask it yourself", fill(row.command).replace("$column", state.column)),
      ...text(answer.commands).flatMap((it) => command("Build it", it)));
    byId("detail").scrollTop = 0;
  }
  remember();
  return chosen;
}

byId("grid").onkeydown = (event) => {
  const [all, width] = [cells(), chosenTable().columns.length];
  const at = all.findIndex((it) => it === event.target);
  const [start, end] = [at - at % width, at - at % width + width - 1];
  const to = {
    ArrowLeft: Math.max(at - 1, start),
    ArrowRight: Math.min(at + 1, end),
    ArrowUp: at - width,
    ArrowDown: at + width,
    Home: event.ctrlKey ? 0 : start,
    End: event.ctrlKey ? all.length - 1 : end,
  }[event.key];
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  (all[to] || all[at]).focus();
};

byId("close").onclick = () => {
  Object.assign(state, { row: "", column: "" });
  drawAnswer();
  cells().forEach((it) => it.tabIndex === 0 && it.focus());
};
byId("versions").onkeydown = (event) => {
  if (event.key === "Escape") byId("close").click();
};
