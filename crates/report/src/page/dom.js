// Makes elements. Text reaches the page only as text nodes.

/** @typedef {Node | string} Content */

export const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
export const field = (/** @type {string} */ id) => /** @type {HTMLSelectElement} */ (byId(id));

/** @type {(tag: string, attributes: Record<string, string>, ...children: Content[]) => HTMLElement} */
export const make = (tag, attributes, ...children) => {
  const element = document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children);
  return element;
};

/** @type {(text: string) => Content[]} What stands between backticks is set as code. */
const withCode = (text) => text.split("`").map((part, at) => at % 2 ? make("samp", {}, part) : part);

/** @type {(title: string, items: string[]) => Content[]} */
export const bullets = (title, items) =>
  items.length ? [make("h3", {}, title), make("ul", {}, ...items.map((it) => make("li", {}, ...withCode(it))))] : [];

/** @type {(heads: string[], rows: Content[][]) => Content[]} */
export const listing = (heads, rows) => [
  make("thead", {}, make("tr", {}, ...heads.map((head) => make("th", { scope: "col" }, head)))),
  make("tbody", {}, ...rows.map((row) =>
    make("tr", {}, ...row.map((cell, x) => make("td", { "data-label": heads[x] }, cell))))),
];

/** @type {(title: string, text: string) => Content[]} */
export const command = (title, text) => {
  // A line breaks before a flag, and not after its dashes.
  const code = make("code", {}, ...text.split(/(?=--)/).map((part) => make("span", {}, part)));
  const copy = make("button", { "aria-label": "Copy the command" }, "Copy");
  copy.onclick = async () => {
    // A page that is served without TLS has no clipboard, and can only select.
    /** @type {Selection} */ (getSelection()).selectAllChildren(code);
    const copied = navigator.clipboard && await navigator.clipboard.writeText(text).then(() => true, () => false);
    copy.textContent = copied ? "Copied" : "Selected";
  };
  return [make("h3", {}, title), make("div", { class: "command" }, code, copy)];
};

/** @type {(title: string, content: Content[]) => HTMLElement} */
export const card = (title, content) => make("article", { class: "card" }, make("h2", {}, title), ...content);
