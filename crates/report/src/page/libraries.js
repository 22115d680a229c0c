// The view of libraries: those of the chosen GPU in full, and a line for each of the others.

/** @import { Content } from "./dom.js" */
/** @import { Library, Run } from "./state.js" */
import { bullets, byId, card, command, listing, make } from "./dom.js";
import { distrosOfGpu, link, meaning, report, state } from "./state.js";

/** @type {Record<string, string>} What each kind of tuning means. */
const MEANINGS = {
  measured: "AMD timed these on this GPU",
  predicted: "rocsmith chose these with its timing model, and no GPU timed them",
  copied: "AMD’s tables for this GPU repeat the timings of another",
  borrowed: "AMD’s tables for a related GPU",
  placeholder: "no size in AMD’s tables was timed",
  user: "supplied by whoever built it",
  unknown: "nothing shows where the timings are from",
  default: "AMD’s fallback, which is for any GPU",
};

const size = (/** @type {Library} */ it) => `${(it.bytes / 1e6).toFixed(1)} MB`;
const builtAs = (/** @type {Library} */ it) =>
  it.stack + (it.target === it.gpu ? "" : `, as ${it.target}`) + (it.compiled ? "" : ", AMD’s kernels");
const coverage = (/** @type {Library} */ { coverage: [served, all] }) =>
  make("span", {}, make("meter", { value: `${served}`, max: `${all}`, "aria-hidden": "true" }), `${served} of ${all}`);
const verification = (/** @type {Library} */ it) =>
  ({ built: "static checks only", hardware: "run on hardware" }[it.evidence] || it.evidence) +
  (it.disputed ? ", and failed on a GPU" : "");

/** @type {(runs: Run[]) => Content} */
const runTable = (runs) => make("table", { class: "list" }, ...listing(
  ["Result", "Device", "Driver", "HIP", "Library", "Outcome"],
  runs.map((it) => [it.passed ? "✓ passed" : "✕ failed", it.device, it.driver, it.runtime, it.sha256.slice(0, 12), it.outcome])));

/** @type {(library: Library, runs: Run[]) => Content} */
const libraryCard = (it, runs) => {
  /** @type {Map<string, string[]>} */
  const origins = new Map();
  Object.entries(it.origins).forEach(([types, counts]) => Object.entries(counts).forEach(([origin, count]) =>
    origins.set(origin, [...origins.get(origin) || [], `${count} of ${meaning(types)}`])));
  const facts = [
    ["Problem types", coverage(it)],
    ["Tuning", it.tuning],
    ...Array.from(origins, ([origin, types]) => [`· ${origin === "amd" ? "AMD’s" : origin}`,
      types.join("; ") + (origin in MEANINGS ? `: ${MEANINGS[origin]}` : "")]),
    ["Size", size(it)],
    ["Built from", [...Object.entries(it.versions).map((pair) => pair.join(" ")), ...it.patches.map(meaning)].join("; ")],
    ["Digest", make("code", {}, it.sha256)],
    ["Static checks", it.checked],
    ["Simulator", it.simulated],
    ["Hardware", runs.length ? "see below" : "no GPU has run it"],
  ];
  return make("article", { class: "card" },
    make("h2", {}, `${it.gpu} on ${builtAs(it)}: ${verification(it)}`),
    make("dl", {}, ...facts.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)])),
    ...bullets("Warnings", it.warnings),
    ...runs.length ? [make("h3", {}, "Results from hardware"), runTable(runs)] : [],
    ...command("Have this GPU? Send whoever published this page the result of", it.command));
};

export function drawLibraries() {
  const isFor = (/** @type {string} */ name) => (/** @type {Library} */ it) =>
    it.gpu === name || it.target.split(":")[0] === name;
  const own = report.libraries.filter(isFor(state.gpu));
  /** @type {(run: Run, library: Library) => boolean} */
  const isOf = (run, library) => run.gpu === library.gpu && run.sha256 === library.sha256;
  const strays = report.hardware.filter((run) => run.gpu === state.gpu && !own.some((it) => isOf(run, it)));
  const [best] = distrosOfGpu();
  byId("own").replaceChildren(
    ...own.map((it) => libraryCard(it, report.hardware.filter((run) => isOf(run, it)))),
    ...own.length ? [] : [card(`No build for ${state.gpu} went into this report`, best
      ? command("Build it", `rocsmith build --target ${state.gpu} --stack ${best.stack}`) : ["rocsmith cannot build for it."])],
    ...strays.length ? [card("Results for other libraries, which count for no cell", [runTable(strays)])] : []);
  byId("all").replaceChildren(...listing(
    ["GPU", "Stack", "Problem types", "Tuning", "Size", "Verification"],
    report.libraries.map((it) => [link({ gpu: it.gpu }, it.gpu), builtAs(it), coverage(it), it.tuning, size(it), verification(it)])));
  const unbuilt = report.gpus.map((it) => it.name).filter((name) => !report.libraries.some(isFor(name)));
  byId("unbuilt").textContent = unbuilt.length ? `Not built: ${unbuilt.join(", ")}.` : "";
}
