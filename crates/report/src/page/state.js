// The report that the page carries, and which part of it is shown.

import { byId } from "./dom.js";

/**
 * @typedef {{name: string, architecture: string, products: string[], members: string[],
 *   buildable: boolean}} Gpu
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
 *   geometric_mean: number, worst: number}} Speed
 */

/**
 * @type {{rocsmith: string, revision: string | null, overlays: string[], gpus: Gpu[],
 *   tables: Table[], grids: number[][][], answers: Answer[], sentences: string[],
 *   libraries: Library[], hardware: Run[], speeds: Speed[]}}
 */
export const report = JSON.parse(byId("data").textContent || "");

/** What is shown. It is kept in the address, so that a link leads to the same cell. */
export const state = { view: "", gpu: "", component: "", compiler: "", row: "", column: "" };

export const chosenGpu = () => report.gpus.find((it) => it.name === state.gpu) ||
  report.gpus.find((it) => it.name === "gfx1100") || report.gpus[0];

export const chosenTable = () => {
  const own = report.tables.filter((it) => it.component === state.component);
  const tables = own.length ? own : report.tables;
  return tables.find((it) => it.compiler === state.compiler) || tables[0];
};

export function remember() {
  const kept = Object.entries(state).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(kept)}`);
}
