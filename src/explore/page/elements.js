// Making elements. Text only ever becomes text nodes and attributes, never markup.

/** @typedef {Node | string | false | undefined | null} Child */

/**
 * @template {Element} Own
 * @param {Own} element
 * @param {Record<string, any>} attributes
 * @param {(Child | Child[])[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} attributes
 * @param {(Child | Child[])[]} children
 */
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Record<string, any>} attributes @param {(Child | Child[])[]} children */
function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {(Child | Child[])[]} children */
function note(...children) {
  return html("p", { class: "note" }, ...children);
}

/** @param {string} title @param {(Child | Child[])[]} children */
function figure(title, ...children) {
  return html("figure", {}, html("figcaption", {}, title), ...children);
}

/**
 * What is wider than a phone scrolls by itself.
 * @param {string} label @param {Element} content
 */
function scrolling(label, content) {
  return html("div", { class: "scrolling", tabindex: 0, role: "group", "aria-label": label }, content);
}

/** @param {string} title @param {HTMLElement} control */
function labelled(title, control) {
  return html("label", {}, html("span", {}, title), control);
}

const COLOURS = 10;

/** @param {number} group */
function colourOf(group) {
  return `var(--group-${group % COLOURS})`;
}

/** @param {string} colour */
function swatch(colour) {
  return html("i", { class: "swatch", style: `background: ${colour}` });
}

/** @param {number} share */
function meter(share) {
  return html("span", { class: "meter" }, html("i", { style: `width: ${100 * Math.max(0, Math.min(share, 1))}%` }));
}

/**
 * Rows of a name, a bar and a figure.
 * @param {{name: Child, share: number, figure: string}[]} rows
 */
function barList(rows) {
  return html(
    "ol",
    { class: "bars" },
    rows.map((row) => html("li", {}, html("span", {}, row.name), meter(row.share), html("span", {}, row.figure))),
  );
}

/**
 * Calls `draw` with an element's width whenever that or the theme changes.
 * @param {HTMLElement} element @param {(width: number) => void} draw
 */
function whenSized(element, draw) {
  let width = 0;
  const again = () => width > 0 && draw(width);
  new ResizeObserver(() => {
    if (width === element.clientWidth) return;
    width = element.clientWidth;
    requestAnimationFrame(again);
  }).observe(element);
  document.addEventListener("theme", again);
  return element;
}

/**
 * A chart that is drawn at its true size, so that its text keeps the page's scale.
 * @param {string} label @param {(width: number) => [number, Child[]]} draw
 */
function chart(label, draw) {
  const box = html("div", { class: "chart" });
  return whenSized(box, (width) => {
    const [height, shapes] = draw(width);
    box.replaceChildren(svg("svg", { width, height, role: "img", "aria-label": label }, shapes));
  });
}

/** @param {string} name */
function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

const RULER = /** @type {CanvasRenderingContext2D} */ (html("canvas").getContext("2d"));

/**
 * Of small text.
 * @param {string} text
 */
function widthOf(text) {
  RULER.font = `600 ${themeValue("small")} ${themeValue("sans")}`;
  return RULER.measureText(text).width;
}

/**
 * Shortened to that width.
 * @param {string} text @param {number} width
 */
function fitted(text, width) {
  let most = Math.min(text.length, 80);
  while (most > 2 && widthOf(shortened(text, most)) > width) most--;
  return shortened(text, most);
}

/** Keeps labels apart: takes a box, and says so, unless it meets one that it has taken. */
function labelSpace() {
  /** @type {number[][]} */
  const taken = [];
  return (
    /** @type {number} */ x,
    /** @type {number} */ y,
    /** @type {number} */ width,
    /** @type {number} */ height,
  ) =>
    !taken.some((box) => 2 * Math.abs(box[0] - x) < box[2] + width && 2 * Math.abs(box[1] - y) < box[3] + height) &&
    taken.push([x, y, width, height]) > 0;
}
