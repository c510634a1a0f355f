// The recommenders that were tried, and some lists of the one that was fitted.

const BASELINES = ["popularity", "trending", "buy-again"];

/** @param {Recommending} data */
function candidateChart(data) {
  const blend = { method: "their blend", ndcg: Number(data.ndcg), low: NaN, high: NaN, weight: 1 };
  const rows = [blend, ...data.candidates.slice().sort((a, b) => b.ndcg - a.ndcg)];
  const most = Math.max(blend.ndcg, ...data.candidates.map((row) => row.high)) || 1;
  const line = (/** @type {Candidate} */ row) => {
    const at = (/** @type {number} */ score) => `${(96 * score) / most + 2}%`;
    const kind = row === blend ? "blend" : BASELINES.includes(row.method) ? "baseline" : "model";
    return html(
      "tr",
      { class: kind },
      html("th", { scope: "row" }, row.method, kind === "baseline" && html("span", { class: "faint" }, " (baseline)")),
      html(
        "td",
        { class: "interval" },
        svg(
          "svg",
          { width: "100%", height: 14, "aria-hidden": true },
          row !== blend && svg("line", { x1: at(row.low), x2: at(row.high), y1: 7, y2: 7 }),
          svg("circle", { cx: at(row.ndcg), cy: 7, r: 5 }),
        ),
      ),
      html("td", { class: "number" }, row.ndcg.toFixed(4)),
      html("td", { class: "number faint wide" }, row !== blend && `${row.low.toFixed(4)} to ${row.high.toFixed(4)}`),
      html("td", { class: "number" }, row !== blend && percent(row.weight)),
    );
  };
  const head = (/** @type {string} */ text, kind = "number") => html("th", { scope: "col", class: kind }, text);
  return figure(
    "How well each foresees what was set aside",
    html(
      "table",
      { class: "candidates" },
      html(
        "thead",
        {},
        html(
          "tr",
          {},
          head("candidate", ""),
          html("td"),
          head("nDCG"),
          head("95% interval", "number wide"),
          head("weight"),
        ),
      ),
      html("tbody", {}, rows.map(line)),
    ),
    note(
      `It set aside ${data.set_aside}. nDCG runs from 0 to 1, and is higher the nearer to the top of a list of 10 those records come.`,
    ),
  );
}

/** @param {Recommending["lists"][0]} list */
function sampleList({ given, table }) {
  const [items, reasons] = [numbersIn(table, "item"), setsIn(table, "because")];
  const start = PAGE.hidesRows
    ? [
        html("h5", {}, "For someone who has"),
        html(
          "ul",
          { class: "chips" },
          given.map((place) => html("li", { title: nameOf(place) }, nameOf(place))),
        ),
      ]
    : [html("h4", {}, html("span", {}, `For ${nameOf(given[0], "rows")}`))];
  const item = (/** @type {number} */ row) =>
    html(
      "li",
      {},
      html("span", {}, nameOf(items[row])),
      reasons[row].length > 0 && note(`because of ${nameOf(reasons[row][0])}`),
    );
  return html(
    "article",
    { class: "card" },
    html("div", {}, start),
    html("ol", { class: "list" }, upTo(table.length).map(item)),
  );
}

/** @param {Recommending} data */
function recommendingSection(data) {
  const line = (/** @type {Candidate} */ row) => [
    row.method,
    ...[row.ndcg, row.low, row.high].map((score) => (score < 0 ? "" : score)),
    row.weight,
  ];
  return {
    lead: "Where the data allows it, several recommenders are tuned on a part of it, and those that help are blended.",
    content: [
      html("p", { class: "verdict" }, `${capital(data.verdict)}.`),
      data.ndcg && candidateChart(data),
      html("h3", {}, "Sample lists"),
      html("div", { class: "grid cards" }, data.lists.map(sampleList)),
    ],
    downloads: [
      downloadButton("candidates", () => [
        ["method", "ndcg", "ndcg_low", "ndcg_high", "weight"],
        ...data.candidates.map(line),
      ]),
    ],
  };
}
