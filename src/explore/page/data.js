// The data that src/explore/ puts into the page, and how its ids and numbers are spelt.

/**
 * @typedef {Uint8Array | Uint16Array | Int32Array | Float32Array | Float64Array} Numbers
 * @typedef {"rows" | "columns"} Axis
 * @typedef {{name: string, holds: Axis | "numbers" | "texts" | "sets", cells: any}} Column
 * @typedef {{length: number, columns: Column[]}} Table
 * @typedef {{bins: Numbers, median: number, largest: number}} Spread
 * @typedef {{failure?: string, commands?: string[]}} Section
 * @typedef {{name: string, role: number, cells: (string | null)[]}} Field
 * @typedef {Section & {
 *   table: Table, layout: string, fields: Field[], showsRecords: boolean, rows: Spread, columns: Spread,
 *   commonest: {column: number, entries: number}[], times?: {first: number, last: number, bins: Numbers},
 *   values?: {levels: Numbers, bins: Numbers, negative: number, zeros: number}}} Overview
 * @typedef {Section & {
 *   table: Table, members: number, candidates: number, leastSize: number, sizes: Numbers, levels: Numbers,
 *   labels?: Numbers}} MapData
 * @typedef {{ari: number, nmi: number, labelled: number, all: number, names: string[], numbers: Numbers,
 *   cells: Numbers}} CrossTable
 * @typedef {{
 *   of: Axis, members: number, count: number, shown: number, modularity: number, nullModularity: number,
 *   structure: boolean, stability: number, recipe: string, sizes: Numbers, stabilities: Numbers,
 *   typical?: number[][], labels?: CrossTable} & Partial<Marking>} Grouping
 * @typedef {{markers: Table, marked: Numbers, byMean: boolean, shares: Numbers, marks: Numbers,
 *   descriptions: {marks: number[], inside: number, outside: number}[]}} Marking
 * @typedef {Section & {mapped: Grouping, ofRows?: Grouping}} Groups
 * @typedef {Section & {table: Table, asked: number, among: number, metric: string, undirected: boolean}} Neighbors
 * @typedef {Section & {table: Table, rank: number, shares?: Numbers, negative?: boolean}} Parts
 * @typedef {{method: string, ndcg: number, low: number, high: number, weight: number}} Candidate
 * @typedef {Section & {candidates: Candidate[], chosen: string, verdict: string, set_aside?: string, ndcg?: string,
 *   lists: {given: number[], table: Table}[]}} Recommending
 * @typedef {Section & {table: Table, concepts: Table, pairs: Table, support: number, most: number,
 *   byArea: boolean}} Rules
 * @typedef {Section & {degrees: Spread, components: Spread, componentCount: number, edges: number, counted: number,
 *   links: [number, number, number][]}} Network
 * @typedef {{data: Overview, map: MapData, groups: Groups, neighbors: Neighbors, parts?: Parts,
 *   recommending?: Recommending, rules?: Rules, network?: Network}} Sections
 * @typedef {{
 *   version: string, file: string, format: string, kind: string, guessed: boolean, hidesRows: boolean,
 *   leastRows: number, transposed: boolean,
 *   rowsAreBaskets: boolean, rowCount: number, columnCount: number, records: number, entries: number, skipped: number,
 *   sections: Sections, rows: {ids: string[], names: string[]}, columns: {ids: string[], names: string[]}}} Page
 */

const ARRAYS = {
  Uint8: Uint8Array,
  Uint16: Uint16Array,
  Int32: Int32Array,
  Float32: Float32Array,
  Float64: Float64Array,
};

/** @param {string} _ @param {any} value */
function revive(_, value) {
  if (!value || typeof value.base64 !== "string") return value;
  const text = atob(value.base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new ARRAYS[/** @type {keyof ARRAYS} */ (value.array)](bytes.buffer);
}

/** @type {Page} */
const PAGE = JSON.parse(/** @type {HTMLElement} */ (document.getElementById("data")).textContent || "", revive);

/** @template {Section} Own @param {Own | undefined} section @returns {Own | undefined} */
function whole(section) {
  return section && !section.failure ? section : undefined;
}

/** @param {Table} table @param {string} name @returns {Numbers} */
function numbersIn(table, name) {
  return /** @type {Column} */ (table.columns.find((column) => column.name === name)).cells;
}

/** @param {Table} table @param {string} name @returns {number[][]} */
function setsIn(table, name) {
  return /** @type {any} */ (numbersIn(table, name));
}

/** @param {number} count */
function upTo(count) {
  return Array.from({ length: count }, (_, at) => at);
}

/**
 * Its name, or else its id.
 * @param {number} place @param {Axis} axis
 */
function nameOf(place, axis = "columns") {
  return PAGE[axis].names[place] || PAGE[axis].ids[place];
}

/** @param {string | number} text */
function folded(text) {
  return String(text)
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();
}

/**
 * What a row and a column are called, each for one and for many.
 * @returns {Record<Axis, string[]>}
 */
function chooseNouns() {
  const { kind, format } = PAGE;
  const cells = ["cell", "gene"];
  /** @type {Record<string, string[]>} */
  const ofFormats = {
    categories: ["row", "answer"],
    cxt: ["object", "attribute"],
    text: ["document", "word"],
    "10x": cells,
    "10x-h5": cells,
    h5ad: cells,
  };
  const ofKind =
    kind === "counts" || PAGE.transposed
      ? ["row", "column"]
      : [kind === "baskets" || PAGE.rowsAreBaskets ? "basket" : "user", "item"];
  const own = ofFormats[format] && (PAGE.transposed ? ofFormats[format].slice().reverse() : ofFormats[format]);
  const [row, column] = kind === "graph" ? ["vertex", "vertex"] : own || ofKind;
  const both = (/** @type {string} */ noun) => [noun, noun === "vertex" ? "vertices" : `${noun}s`];
  return { rows: both(row), columns: both(column) };
}

const NOUNS = chooseNouns();
const GROUP = PAGE.kind === "graph" ? ["community", "communities"] : ["group", "groups"];

/** @param {number} number */
function count(number) {
  return number.toLocaleString("en-US");
}

/**
 * As in "3 cells".
 * @param {number} number @param {string[]} noun
 */
function many(number, noun) {
  return `${count(number)} ${noun[number === 1 ? 0 : 1]}`;
}

/** @param {number} number */
function brief(number) {
  return number >= 1e6
    ? `${+(number / 1e6).toPrecision(2)}M`
    : number >= 1e3
      ? `${+(number / 1e3).toPrecision(2)}k`
      : `${number}`;
}

/**
 * Only none and all are shown as 0% and 100%.
 * @param {number} share
 */
function percent(share) {
  if (share > 0 && share < 0.01) return share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
  return `${share < 1 ? Math.min(Math.round(100 * share), 99) : 100}%`;
}

/**
 * The fewest digits that give a float32 back, as the commands write it.
 * @param {number} number
 */
function exact(number) {
  let digits = 1;
  while (digits < 9 && Math.fround(Number(number.toPrecision(digits))) !== number) digits++;
  return String(Number(number.toPrecision(digits)));
}

/** @param {string[]} words */
function listed(words) {
  return words.length > 1 ? `${words.slice(0, -1).join(", ")} and ${words[words.length - 1]}` : words.join("");
}

/** @param {string} text */
function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} text @param {number} most */
function shortened(text, most) {
  const letters = Array.from(text);
  return letters.length > most
    ? `${letters
        .slice(0, most - 1)
        .join("")
        .trim()}…`
    : text;
}
