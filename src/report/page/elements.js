// Making elements and writing numbers. Text from a run only ever becomes a text node or an attribute's value.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

// The parser knows SVG's namespace, which keeps every address out of the page.
const svgNamespace = Object.assign(document.createElement("div"), { innerHTML: "<svg></svg>" }).firstChild.namespaceURI;
const svg = (tag, attributes, ...children) => filled(document.createElementNS(svgNamespace, tag), attributes, children);

const chip = (colour) => html("span", { class: "chip", style: `background:${colour}` });
const card = (title, ...children) => html("div", { class: "card" }, title && html("h3", {}, title), children);
const soft = (text) => html("p", { class: "soft" }, text);

function table(headings, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  return html("div", { class: "scroll" }, html("table", {}, row("th", headings), rows.map((cells) => row("td", cells))));
}

function number(value, digits = 4) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e15)) return value.toExponential(digits - 1).replace(/\.?0*e/, "e");
  const [unit, suffix] = [[1e12, "T"], [1e9, "G"], [1e6, "M"], [1e3, "k"]].find(([least]) => size >= least) ?? [1, ""];
  return Number((value / unit).toPrecision(digits)) + suffix;
}

function duration(seconds) {
  const units = [[7200, 3600, "h"], [120, 60, "min"], [1, 1, "s"], [1e-3, 1e-3, "ms"], [1e-6, 1e-6, "µs"]];
  const [, unit, name] = units.find(([least]) => seconds >= least) ?? [0, 1e-9, "ns"];
  return seconds > 0 ? `${number(seconds / unit, 3)} ${name}` : "–";
}

const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
