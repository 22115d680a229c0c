// Finds GPUs by name, by the rules of `--target`. A test holds the two to the same answers.

/** @import { Gpu } from "./state.js" */
import { report } from "./state.js";

const LONGEST_NAME = 9;

const plainKey = (/** @type {string} */ name) => name.toLowerCase().replace(/\(tm\)|[^\p{L}\p{N}]/gu, "");
const productKey = (/** @type {string} */ name) => plainKey(name).replace(/^(amd)?(radeon)?(instinct)?(rx)?|graphics$/g, "");

const wordsOf = (/** @type {string} */ text) => text.replace(/(^|\s)-amdgpu_targets_\S*|amdgpu_targets_/g, "").split(/[\s,;]+/)
  .flatMap((word) => word.replace(/^.*=/, "").replace(/^.*?amdhsa-+/, "").split(/[_"']/)).filter(Boolean);

const isRetailWord = (/** @type {string} */ word) =>
  report.retail_words.includes(plainKey(word)) || /^(\d*gb|\d+g)$/.test(plainKey(word));

/** @type {(words: string[]) => {gpu: Gpu, length: number} | undefined} The longest name that `words` begin with. */
const productAt = (words) => {
  for (let length = Math.min(words.length, LONGEST_NAME); length > 0; length--) {
    const name = words.slice(0, length).join("");
    const gpu = report.gpus.find((it) => it.products.map(productKey).includes(productKey(name))) ||
      report.gpus.find((it) => it.code_names.map(plainKey).includes(plainKey(name)));
    if (gpu) return { gpu, length };
  }
  return undefined;
};

/** @type {(text: string) => Gpu[]} The GPUs that `text` names. There are none if any word of it is unknown. */
export const gpusNamed = (text) => {
  if (text.includes("[")) {
    const names = text.replace(/^.*\[AMD\/ATI\]/, "").split(/[[\]]/).slice(0, 2);
    return names.flatMap((name) => productAt(wordsOf(name.replace(/\//g, " ")))?.gpu || []).slice(0, 1);
  }
  const words = wordsOf(text);
  /** @type {Gpu[]} */
  const found = [];
  while (words.length) {
    const id = words[0].toLowerCase().replace(/[:-](xnack|sramecc).*/, "");
    const family = report.gpus.filter((it) => it.name === id || it.families.includes(id));
    const product = family.length ? undefined : productAt(words);
    const isAnyApu = words[0] === "Radeon" && words[1] === "Graphics";
    if (!family.length && !product && !isRetailWord(words[0]) && !isAnyApu) return [];
    found.push(...product ? [product.gpu] : family);
    words.splice(0, product ? product.length : 1);
  }
  return Array.from(new Set(found));
};

/** @type {(text: string) => {label: string, gpu: string}[]} The names that have `text` in them. */
export const namesLike = (text) => {
  const wanted = productKey(wordsOf(text).filter((word) => !isRetailWord(word)).join(""));
  return report.gpus.flatMap((gpu) => [gpu.name, ...gpu.products, ...gpu.code_names]
    .filter((name) => wanted && plainKey(name).includes(wanted))
    .map((label) => ({ label, gpu: gpu.name })));
};
