// The ways to colour the map, each with its legend.

/** @typedef {Colouring & {legend: [string, string][]}} Coloured */

/** A group with a smaller share of the points is grey. */
const LEAST_COLOURED = 0.003;

/**
 * From coarse to fine.
 * @param {MapData} map
 */
function partitionsOf(map) {
  const grouping = whole(PAGE.sections.groups);
  const main = { groups: map.table.columns[1].cells, count: grouping ? grouping.mapped.count : 0, isMain: true };
  const levels = Array.from(map.levels, (groups, at) => ({
    groups: numbersIn(map.table, `level_${at + 1}`),
    count: groups,
    isMain: false,
  }));
  return [main, ...levels.filter((level) => level.count !== main.count)].sort((a, b) => a.count - b.count);
}

function groupPalette() {
  return [themeValue("quiet"), ...upTo(COLOURS).map((at) => themeValue(`group-${at}`))];
}

/** @param {Numbers} groups @param {boolean} isMain @returns {Coloured} */
function byGroup(groups, isMain) {
  /** @type {number[]} */
  const sizes = [];
  for (const group of groups) sizes[group] = (sizes[group] || 0) + 1;
  const grouping = whole(PAGE.sections.groups);
  const named = isMain && grouping ? upTo(Math.min(grouping.mapped.shown, COLOURS)) : [];
  const coloured = (/** @type {number} */ group) =>
    (isMain && group < named.length) || sizes[group] >= LEAST_COLOURED * groups.length;
  /** @type {[string, string][]} */
  const legend = named.map((group) => [
    colourOf(group),
    `${group} · ${groupName(/** @type {Groups} */ (grouping).mapped, group)}`,
  ]);
  if (sizes.length > COLOURS) legend.push(["var(--quiet)", "Tiny ones are grey, and colours repeat."]);
  return {
    palette: groupPalette(),
    of: (point) => (coloured(groups[point]) ? 1 + (groups[point] % COLOURS) : 0),
    legend,
  };
}

/** @param {Numbers} confidences @returns {Coloured} */
function byConfidence(confidences) {
  const palette = ramp(9);
  return {
    palette,
    of: (point) => Math.round(8 * (1 - confidences[point])),
    legend: [
      [palette[0], "always stays with its group"],
      [palette[4], "stays in half of the reruns"],
      [palette[8], "never stays"],
    ],
  };
}

/** @param {Numbers} labels each point's number plus 1 @param {CrossTable} known @returns {Coloured} */
function byLabel(labels, known) {
  const numbers = Array.from(known.numbers.slice(0, COLOURS));
  /** @type {[string, string][]} */
  const legend = numbers.map((_, at) => [colourOf(at), known.names[at]]);
  const of = (/** @type {number} */ point) => numbers.indexOf(labels[point] - 1) + 1;
  return {
    palette: groupPalette(),
    of,
    legend: labels.every((/** @type {number} */ _, /** @type {number} */ point) => of(point))
      ? legend
      : [...legend, ["var(--quiet)", "another label, or none"]],
  };
}

/** @param {Marking} marking @param {number} mark @param {number} points @returns {Coloured} */
function byMarker(marking, mark, points) {
  const palette = ramp(3);
  const first = mark * Math.ceil(points / 4);
  const of = (/** @type {number} */ point) => (marking.marks[first + (point >> 2)] >> (2 * (point & 3))) & 3;
  const words = marking.byMean
    ? ["at or under the mean", "above the mean", "well above it"]
    : ["lacks it", "has it", "has more than most who have it"];
  const levels = new Set(upTo(points).map(of));
  return {
    palette,
    of,
    legend: upTo(3)
      .filter((level) => levels.has(level))
      .map((level) => [palette[level], words[level]]),
  };
}
