// The groups: a card for each, the shares of their markers, and how they agree with known labels.

const CARDS_AT_FIRST = 9;

/**
 * Its first markers.
 * @param {Grouping} grouping @param {number} group @param {number} most
 */
function markersOf(grouping, group, most) {
  const table = grouping.markers;
  if (!table) return [];
  const [groups, ids] = [numbersIn(table, "cluster"), numbersIn(table, "id")];
  return upTo(table.length)
    .filter((row) => groups[row] === group)
    .slice(0, most)
    .map((row) => ids[row]);
}

/**
 * By its markers, or else by its typical members.
 * @param {Grouping} grouping @param {number} group
 */
function groupName(grouping, group) {
  const markers = markersOf(grouping, group, 3).map((place) => nameOf(place));
  const typical = grouping.typical
    ? grouping.typical[group].slice(0, 3).map((place) => nameOf(place, grouping.of))
    : [];
  const names = markers.length ? markers : typical;
  if (names.length && PAGE.kind === "graph") return `around ${names[0]}`;
  while (names.length > 1 && names.join(", ").length > 26) names.pop();
  return names.join(", ") || `${GROUP[0]} ${group}`;
}

/**
 * As in "has A and B: 92% inside, 3% outside".
 * @param {Grouping} grouping @param {number} group
 */
function groupDescription({ descriptions, marked, byMean }, group) {
  if (!descriptions || !marked || !descriptions[group].marks.length) return "";
  const { marks, inside, outside } = descriptions[group];
  return `${byMean ? "is high in" : "has"} ${listed(marks.map((mark) => nameOf(marked[mark])))}: ${percent(inside)} inside, ${percent(outside)} outside`;
}

/** @param {Grouping} grouping @param {number} group */
function groupCard(grouping, group) {
  const chips = (/** @type {string} */ title, /** @type {string[]} */ names) =>
    names.length > 0 &&
    html(
      "div",
      {},
      html("h5", {}, title),
      html(
        "ul",
        { class: "chips" },
        names.map((name) => html("li", { title: name }, name)),
      ),
    );
  const description = groupDescription(grouping, group);
  const typical = grouping.typical ? grouping.typical[group].map((place) => nameOf(place, grouping.of)) : [];
  return html(
    "article",
    { class: "card" },
    html(
      "h4",
      {},
      grouping.typical && swatch(colourOf(group)),
      html("span", {}, `${group} · ${groupName(grouping, group)}`),
    ),
    note(
      `${many(grouping.sizes[group], NOUNS[grouping.of])} (${percent(grouping.sizes[group] / grouping.members)}), stability ${grouping.stabilities[group].toFixed(2)}`,
    ),
    description && html("p", {}, `${capital(description)}.`),
    chips(
      "Markers",
      markersOf(grouping, group, 6).map((place) => nameOf(place)),
    ),
    chips("Typical", typical.slice(0, grouping.markers ? 2 : 5)),
  );
}

/** @param {Grouping} grouping */
function groupCards(grouping) {
  const cards = upTo(grouping.shown).map((group) => groupCard(grouping, group));
  const more = cards.length > CARDS_AT_FIRST + 3 ? cards.splice(CARDS_AT_FIRST) : [];
  return [
    html("div", { class: "grid cards" }, cards),
    more.length > 0 &&
      html(
        "details",
        {},
        html("summary", {}, `${more.length} smaller ${GROUP[1]}`),
        html("div", { class: "grid cards" }, more),
      ),
    grouping.shown < grouping.count &&
      note(
        `This leaves out the smallest: ${count(grouping.count - grouping.shown)} of the ${many(grouping.count, GROUP)}.`,
      ),
  ];
}

/**
 * A row for each name and a column for each group.
 * @param {string} label @param {Grouping} grouping @param {string[]} names
 * @param {(row: number, group: number) => Element} cell
 */
function groupMatrix(label, grouping, names, cell) {
  const groups = upTo(grouping.shown);
  const head = (/** @type {number} */ group) =>
    html(
      "th",
      { scope: "col", title: groupName(grouping, group) },
      grouping.typical && swatch(colourOf(group)),
      String(group),
    );
  return scrolling(
    label,
    html(
      "table",
      { class: "matrix" },
      html("thead", {}, html("tr", {}, html("th", { scope: "col" }, GROUP[0]), groups.map(head))),
      html(
        "tbody",
        {},
        names.map((name, row) =>
          html(
            "tr",
            {},
            html("th", { scope: "row", title: name }, name),
            groups.map((group) => cell(row, group)),
          ),
        ),
      ),
    ),
  );
}

/** @param {Grouping} grouping */
function dotPlot(grouping) {
  const { marked, shares } = grouping;
  if (!marked || !shares || !marked.length) return undefined;
  const each = grouping.shown > 12 ? 1 : grouping.shown > 5 ? 2 : 3;
  const columns = [...new Set(upTo(grouping.shown).flatMap((group) => markersOf(grouping, group, each)))];
  const dot = (/** @type {number} */ row, /** @type {number} */ group) => {
    const share = shares[group * marked.length + marked.indexOf(columns[row])];
    const size = 18 * Math.sqrt(share);
    return html(
      "td",
      { title: percent(share), "aria-label": percent(share) },
      html("i", { class: "dot", style: `width: ${size}px; height: ${size}px; opacity: ${0.35 + 0.65 * share}` }),
    );
  };
  return figure(
    "Where the markers occur",
    groupMatrix(
      "The dot plot",
      grouping,
      columns.map((place) => nameOf(place)),
      dot,
    ),
    note(
      `A dot's area is the share of the ${GROUP[0]}'s ${NOUNS.rows[1]} that ${grouping.byMean ? "are above the mean" : "have the marker"}.`,
    ),
  );
}

/** @param {Grouping} grouping */
function crossTable(grouping) {
  const known = grouping.labels;
  if (!known) return undefined;
  const members = (/** @type {number} */ label, /** @type {number} */ group) =>
    known.cells[group * known.names.length + label];
  const lines = upTo(known.names.length).map((label) => upTo(grouping.shown).map((group) => members(label, group)));
  const home = lines.map((line) => line.indexOf(Math.max(...line)));
  const order = upTo(lines.length).sort((a, b) => home[a] - home[b]);
  const cell = (/** @type {number} */ row, /** @type {number} */ group) => {
    const line = lines[order[row]];
    const share = line[group] / line.reduce((a, b) => a + b, 0) || 0;
    return html(
      "td",
      { style: `background: rgba(var(--shade), ${0.5 * share})` },
      line[group] > 0 && count(line[group]),
    );
  };
  return figure(
    "Beside the known labels",
    groupMatrix(
      "The cross-table",
      grouping,
      order.map((label) => known.names[label]),
      cell,
    ),
    note(
      `Of ${many(known.labelled, NOUNS[grouping.of])} with a label, the ARI is ${known.ari.toFixed(3)} and the NMI ${known.nmi.toFixed(3)}, where 1 is full agreement.`,
      known.names.length < known.all &&
        ` The table has ${count(known.names.length)} of the ${count(known.all)} labels, the commonest.`,
    ),
  );
}

/** @param {Grouping} grouping */
function groupingPart(grouping) {
  const members = NOUNS[grouping.of][1];
  if (grouping.count === 1) return [html("p", { class: "warning" }, `The ${members} do not split into ${GROUP[1]}.`)];
  const verdict = grouping.structure
    ? "which stand out from noise"
    : "but those have no structure beyond what noise gives";
  const cards = groupCards(grouping);
  const plots = html("div", { class: "plots" }, dotPlot(grouping), crossTable(grouping));
  return [
    html(
      "p",
      { class: !grouping.structure && "warning" },
      `The ${members} fall into ${many(grouping.count, GROUP)}, ${verdict}. The modularity is ${grouping.modularity.toFixed(3)}, ` +
        `beside ${grouping.nullModularity.toFixed(3)} for a rewired graph, and the mean stability is ${grouping.stability.toFixed(2)}.`,
    ),
    ...(grouping.structure
      ? [...cards, plots]
      : [html("details", {}, html("summary", {}, `Show the ${GROUP[1]} anyway`), cards, plots)]),
  ];
}

/** @param {Grouping} grouping */
function groupLines(grouping) {
  const line = (/** @type {number} */ group) => [
    group,
    grouping.sizes[group],
    exact(grouping.stabilities[group]),
    groupName(grouping, group),
    groupDescription(grouping, group),
  ];
  return [
    [PAGE.kind === "graph" ? "community" : "cluster", "size", "stability", "name", "description"],
    ...upTo(grouping.shown).map(line),
  ];
}

/** @param {Groups} groups */
function groupsSection({ mapped, ofRows }) {
  const heading = (/** @type {Grouping} */ grouping) => ofRows && html("h3", {}, `Groups of ${NOUNS[grouping.of][1]}`);
  const { markers } = ofRows || mapped;
  return {
    lead: `Stability, from 0 to 1, is how well a ${GROUP[0]} comes back when the search is disturbed and run again.`,
    content: [mapped, ofRows].flatMap((grouping) => (grouping ? [heading(grouping), ...groupingPart(grouping)] : [])),
    downloads: [
      downloadButton("groups", () => groupLines(mapped)),
      ofRows && downloadButton(`groups-of-${NOUNS.rows[1]}`, () => groupLines(ofRows)),
      markers && downloadButton("markers", () => linesOf(markers)),
    ],
  };
}
