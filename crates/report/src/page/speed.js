// The speed of the chosen GPU's kernels beside AMD's.

/** @import { Content } from "./dom.js" */
/** @import { Distro } from "./state.js" */
import { command, listing, make } from "./dom.js";
import { meaning, report, state } from "./state.js";

/** @type {(distro: Distro) => Content[]} */
export const speedContent = (distro) => {
  const own = [...report.speeds, ...report.predictions].filter((it) => it.gpu === state.gpu);
  if (!own.length) {
    return [
      make("p", {}, "No timing or prediction for this GPU went into this report."),
      ...command("Predict it, with no GPU",
        `rocsmith bench --target ${state.gpu} --stack ${distro.stack} --device model --types f16,f32`),
    ];
  }
  return [
    make("p", {}, "Above 1, rocsmith’s kernels are faster than AMD’s. A prediction is from a timing model, and is " +
      "extrapolated where the model was not checked. A time from hardware rests on the sender’s word."),
    make("table", { class: "list" }, ...listing(
      ["Types", "Speed", "Worst size", "Evidence", "Device", "Stack", "Sizes"],
      own.map((it) => [meaning(it.types), it.geometric_mean.toFixed(2), it.worst.toFixed(2),
        it.prediction || "timed on hardware", it.device, it.stack || "unknown", `${it.cases}`]))),
  ];
};
