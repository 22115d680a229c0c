// The report that the page carries, and which part of it is shown.

import { byId, make } from "./dom.js";

/**
 * @typedef {{name: string, architecture: string, products: string[], code_names: string[],
 *   families: string[], members: string[], buildable: boolean}} Gpu
 * @typedef {{name: string, mix: string | null, command: string}} Row
 * @typedef {{component: string, description: string, compiler: string,
 *   compiler_description: string, columns: string[], rows: Row[],
 *   grids: Record<string, number>}} Table
 * @typedef {{verdict: "yes" | "patches" | "no" | "unknown", evidence: string,
 *   disputed?: boolean, set?: number[], patches?: number[], reasons?: number[], hints?: number[],
 *   grounds?: number[], commands?: number[]}} Answer
 * @typedef {{gpu: string, target: string, stack: string, versions: Record<string, string>,
 *   patches: string[], compiled: boolean, sha256: string, bytes: number, coverage: number[],
 *   tuning: string, origins: Record<string, Record<string, number>>, evidence: string,
 *   disputed: boolean, checked: string, simulated: string, warnings: string[],
 *   command: string}} Library
 * @typedef {{gpu: string, sha256: string, device: string, driver: string, runtime: string,
 *   passed: boolean, outcome: string}} Run
 * @typedef {{gpu: string, device: string, stack: string | null, types: string, cases: number,
 *   geometric_mean: number, worst: number, prediction?: string}} Speed
 * @typedef {{name: string, description: string, version: string, groups: string[],
 *   gpus: string[]}} Offer
 * @typedef {{stack: string, description: string, compiler: string, components: Offer[]}} Distro
 * @typedef {{distro: string, rocm: string, compiler: string, compiler_version: string}} ShippedSet
 * @typedef {{target: string, component: string, stack: string, evidence: string}} RecipeBuild
 * @typedef {RecipeBuild & {tested: string, passed: number, failed: number, skipped: number,
 *   known_bugs: number}} SuiteRun
 */

/**
 * @type {{rocsmith: string, revision: string | null, overlays: string[], gpus: Gpu[],
 *   tables: Table[], grids: number[][][], answers: Answer[], sentences: string[],
 *   libraries: Library[], hardware: Run[], speeds: Speed[], predictions: Speed[],
 *   distros: Distro[], shipped_sets: ShippedSet[], recipes: RecipeBuild[], suites: SuiteRun[],
 *   meanings: Record<string, string>, retail_words: string[]}}
 */
export const report = JSON.parse(byId("data").textContent || "");

/**
 * What is shown. It is kept in the address, so that a link leads to the same cell. While the reader has named
 * no GPU of this report, `gpu` has their words, and only a notice is shown.
 */
export const state = { view: "", gpu: "", component: "", compiler: "", row: "", column: "" };

export const chosenGpu = () => report.gpus.find((it) => it.name === state.gpu) || report.gpus[0];

/** The distributions that can build the chosen GPU's kernels, the recommended one first. */
export const distrosOfGpu = () =>
  report.distros.filter((distro) => distro.components.some((it) => it.name === "gemm" && it.gpus.includes(state.gpu)));

export const chosenTable = () =>
  report.tables.find((it) => it.component === state.component && it.compiler === state.compiler) || report.tables[0];

/** Plain words for a patch's ID or a set of types, with the name itself. */
export const meaning = (/** @type {string} */ name) => name in report.meanings ? `${report.meanings[name]} (${name})` : name;

/** @type {(change: Partial<typeof state>) => string} */
export const address = (change) =>
  `#${new URLSearchParams(Object.entries({ ...state, ...change }).filter(([, value]) => value))}`;

/** @type {(change: Partial<typeof state>, text: string) => HTMLElement} Back undoes what it changes. */
export const link = (change, text) => make("a", { href: address(change) }, text);

export const remember = () => history.replaceState(null, "", address({}));
