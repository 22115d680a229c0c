// The first view: what can be built for the chosen GPU on each distribution, and how far it was tried.

/** @import { Content } from "./dom.js" */
/** @import { Distro, Offer, ShippedSet, SuiteRun } from "./state.js" */
import { bullets, byId, card, command, listing, make } from "./dom.js";
import { inWords } from "./grid.js";
import { speedContent } from "./speed.js";
import { distrosOfGpu, link, report, state } from "./state.js";

/** @type {Record<string, string>} */
const STATES = {
  failed: "✕ failed its checks",
  built: "✓ compiled, and not run",
  compiled: "✓ compiled, and not run",
  simulated: "✓ right on the simulator",
  hardware: "✓ right on a GPU",
};

const librariesOf = (/** @type {Distro} */ distro) =>
  report.libraries.filter((it) => it.target.split(":")[0] === state.gpu && it.stack === distro.stack);

/** @type {(distro: Distro, offer: Offer) => string} */
const stateOf = (distro, offer) => {
  if (offer.name !== "gemm") {
    const build = report.recipes.find((it) => it.target === state.gpu && it.stack === distro.stack && it.component === offer.name);
    return build ? STATES[build.evidence] : "not built yet";
  }
  const own = librariesOf(distro);
  if (own.some((it) => it.disputed)) return "✕ failed on a GPU";
  const least = Object.keys(STATES).find((evidence) => own.some((it) => it.evidence === evidence));
  if (!least) return "not built yet";
  const [served, all] = own.map((it) => it.coverage).reduce((most, it) => it[0] > most[0] ? it : most);
  return STATES[least] + (served < all ? `, for ${served} of ${all} problem types` : "");
};

const outcome = (/** @type {SuiteRun} */ it) =>
  `${it.failed ? "✕" : it.passed ? "✓" : "–"} ${it.passed} passed, ${it.failed} failed, ${it.skipped} skipped` +
  (it.known_bugs ? `, ${it.known_bugs} known bugs` : "") +
  ` (${it.evidence}${it.tested === "prefix" ? "" : ", the distribution’s build"})`;

/** @type {(distro: Distro, offer: Offer) => Content[]} */
const offerRow = (distro, offer) => {
  const runs = report.suites.filter((it) => it.target === state.gpu && it.stack === distro.stack && it.component === offer.name);
  return [
    make("span", {}, make("b", {}, offer.name), offer.name === "gemm" ? "" : ` ${offer.version}`, make("small", {}, offer.description)),
    stateOf(distro, offer),
    runs.map(outcome).join("; ") || "not run",
  ];
};

/** @type {(distro: Distro, offers: Offer[]) => Content[]} */
const distroContent = (distro, offers) => {
  const build = `rocsmith build --target ${state.gpu} --stack ${distro.stack}`;
  const groups = new Set(report.distros.flatMap((it) => it.components).flatMap((it) => it.groups));
  const isWhole = (/** @type {string} */ group) => report.distros.flatMap((it) => it.components)
    .every((member) => !member.groups.includes(group) || offers.some((it) => it.name === member.name));
  return [
    ...command("Build the matrix multiplication kernels", build),
    ...bullets("Warnings", Array.from(new Set(librariesOf(distro).flatMap((it) => it.warnings)))),
    ...Array.from(groups).filter(isWhole).flatMap((group) => command(`Build all the ${group} libraries`, `${build} --component ${group}`)),
    make("table", { class: "list" }, ...listing(["Library", "State", "Its own tests"], offers.map((it) => offerRow(distro, it)))),
  ];
};

/** @type {(set: ShippedSet) => Content[][]} A row with the grid's answer for rocBLAS, if this report has one. */
const shippedRow = ({ distro, rocm, compiler, compiler_version: column }) => {
  const [component, row] = ["rocblas", `ROCm ${rocm}`];
  const table = report.tables.find((it) => it.component === component && it.compiler === compiler);
  if (!table) return [];
  const cell = report.grids[table.grids[state.gpu]][table.rows.findIndex((it) => it.name === row)]?.[table.columns.indexOf(column)];
  if (cell === undefined) return [];
  const answer = link({ view: "grid", component, compiler, row, column }, inWords(report.answers[cell]));
  return [[distro, `${row} with ${compiler} ${column}`, answer]];
};

const otherDistros = () => {
  const rows = report.shipped_sets.flatMap(shippedRow);
  return rows.length ? [card("Other distributions", [
    make("p", {}, "rocsmith has no stack for these. The answer is for their versions, and not for the GPUs that their packages were built for."),
    make("table", { class: "list" }, ...listing(["Distribution", "Ships", `rocBLAS for ${state.gpu}`], rows)),
  ])] : [];
};

export function drawOverview() {
  const offersOf = (/** @type {Distro} */ distro) => distro.components.filter((it) => it.gpus.includes(state.gpu));
  const [best, ...others] = distrosOfGpu();
  const rest = report.distros.filter((distro) => distro !== best && !others.includes(distro));
  const why = (/** @type {Distro} */ it) => link({ view: "grid", component: "gemm", compiler: "llvm", row: it.stack, column: it.compiler }, it.description);
  byId("overview").replaceChildren(
    ...best ? [card(`Recommended: ${best.description}`, distroContent(best, offersOf(best))), card("Speed", speedContent(best))]
      : [card(`rocsmith cannot build for ${state.gpu}`, [link({ view: "grid" }, "See which versions support it")])],
    ...others.map((it) => make("details", { class: "card" },
      make("summary", {}, `Also on ${it.description}`), ...distroContent(it, offersOf(it)))),
    ...otherDistros(),
    ...rest.length ? [card("Not on these", [make("ul", {}, ...rest.map((it) => make("li", {}, why(it))))])] : []);
}
