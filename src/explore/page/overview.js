// The section on the data: how it was read, its spread, and what is odd about it.

const ROLES = ["row id", "column id", "value", "time", "", "not read"];

/** @param {Overview} data */
function firstLines(data) {
  const { fields } = data;
  const heads = fields.map((field) =>
    html(
      "th",
      { scope: "col" },
      html("span", { class: field.role < 4 ? "role" : "role unread" }, ROLES[field.role]),
      field.name,
    ),
  );
  const line = (/** @type {number} */ at) =>
    html(
      "tr",
      {},
      fields.map(({ cells, role }) => {
        const cell = cells[at];
        return html(
          "td",
          { class: role > 3 && "faint" },
          cell === null ? html("span", { class: "masked", role: "img", "aria-label": "hidden" }) : cell,
        );
      }),
    );
  const table = html(
    "table",
    { class: "lines" },
    html("thead", {}, html("tr", {}, heads)),
    html("tbody", {}, upTo(fields[0].cells.length).map(line)),
  );
  return figure(
    data.showsRecords
      ? PAGE.hidesRows
        ? "An entry from each of its first rows"
        : "Its first entries"
      : "Its first lines",
    scrolling("The first lines", table),
    note(
      `It was read in the format ${PAGE.format}${data.layout ? `: ${data.layout}` : ""}.${PAGE.transposed ? " Then it was transposed." : ""}`,
      PAGE.hidesRows &&
        ` The row ids are kept off this page; --show-rows adds them.${PAGE.leastRows ? "" : " With so few rows, it can still tell what one of them has."}`,
    ),
  );
}

/**
 * Unix times in seconds, or in a thousandth of the last, become dates.
 * @param {number} first @param {number} last
 */
function timeSpeller(first, last) {
  const unit = [1, 1e3, 1e6, 1e9].find((each) => first / each > 1e8 && last / each < 5e9);
  if (!unit) return (/** @type {number} */ time) => String(Number(time.toPrecision(8)));
  const days = (last - first) / unit / 86400;
  const [from, to] = days > 1500 ? [0, 7] : days > 4 ? [0, 10] : [5, 16];
  return (/** @type {number} */ time) => new Date((1000 * time) / unit).toISOString().slice(from, to).replace("T", " ");
}

/** @param {Overview} data */
function spreads(data) {
  const { times, values } = data;
  const records = ["record", "records"];
  const [rows, columns] =
    PAGE.kind === "graph"
      ? [
          ["source", "sources"],
          ["target", "targets"],
        ]
      : [NOUNS.rows, NOUNS.columns];
  const charts = [
    spreadChart(`${capital(rows[1])} by their number of ${columns[1]}`, data.rows, rows),
    spreadChart(`${capital(columns[1])} by their number of ${rows[1]}`, data.columns, columns),
  ];
  if (values && values.levels.length > 1) {
    const order = upTo(values.levels.length).sort((a, b) => values.levels[a] - values.levels[b]);
    charts.push(
      histogram(
        "Records by their value",
        order.map((at) => values.bins[at]),
        (at) => exact(values.levels[order[at]]),
        records,
      ),
    );
  }
  if (times && times.last > times.first) {
    const spell = timeSpeller(times.first, times.last);
    const start = (/** @type {number} */ bin) =>
      spell(times.first + ((times.last - times.first) * bin) / (times.bins.length - 1));
    charts.push(histogram("Records over time", times.bins, start, records));
  }
  const common = data.commonest.map(({ column, entries }) => ({
    name: nameOf(column),
    share: entries / data.commonest[0].entries,
    figure: count(entries),
  }));
  return [...charts, figure(`The commonest ${columns[1]}`, barList(common.slice(0, 6)))];
}

/** @param {Overview} data */
function oddities(data) {
  const { values } = data;
  const [records, lines] = [
    ["record", "records"],
    ["line", "lines"],
  ];
  const found = [
    PAGE.skipped > 0 && `The options skipped ${many(PAGE.skipped, lines)}.`,
    PAGE.records > PAGE.entries &&
      `${percent(1 - PAGE.entries / PAGE.records)} of the records repeat an earlier pair, and are merged with it.`,
    values && values.negative > 0 && `The value is below 0 in ${many(values.negative, records)}.`,
    values && values.zeros > 0 && `The value is 0 in ${many(values.zeros, records)}.`,
    values && values.levels.length === 1 && `Every value is ${exact(values.levels[0])}.`,
  ];
  for (const [own, other] of /** @type {Axis[][]} */ (
    PAGE.kind === "graph"
      ? []
      : [
          ["rows", "columns"],
          ["columns", "rows"],
        ]
  )) {
    const [all, { bins, largest }] = [own === "rows" ? PAGE.rowCount : PAGE.columnCount, data[own]];
    found.push(
      bins[0] > 0 &&
        `There is no entry for ${many(bins[0], NOUNS[own])}${values && values.negative ? ", once returns are taken off" : ""}.`,
      bins[1] > all / 5 && `${percent(bins[1] / all)} of the ${NOUNS[own][1]} have only one ${NOUNS[other][0]}.`,
      all > 50 &&
        largest > PAGE.entries / 10 &&
        `One ${NOUNS[own][0]} has ${percent(largest / PAGE.entries)} of all entries.`,
    );
  }
  const network = whole(PAGE.sections.network);
  const loops = network ? network.edges - network.counted : 0;
  if (loops > 0)
    found.push(
      `${many(loops, ["edge is a loop, or repeats another", "edges are loops, or repeat another"])} backwards. Degrees and links leave such edges out.`,
    );
  const everywhere = data.commonest.filter(({ entries }) => entries === PAGE.rowCount && PAGE.format !== "dense");
  if (everywhere.length)
    found.push(`Every ${NOUNS.rows[0]} has ${listed(everywhere.slice(0, 3).map(({ column }) => nameOf(column)))}.`);
  const items = found.filter(Boolean).map((text) => html("li", {}, String(text)));
  return figure(
    "Worth knowing",
    items.length ? html("ul", {}, items) : html("p", {}, "Nothing is odd about this table."),
  );
}

/** @param {Overview} data */
function overviewSection(data) {
  return {
    content: [firstLines(data), html("div", { class: "grid" }, spreads(data), oddities(data))],
    downloads: [downloadButton("data", () => linesOf(data.table))],
  };
}
