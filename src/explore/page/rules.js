// The best rules, to sort and to filter.

const RULES_AT_FIRST = 12;

/** @type {[string, (number: number) => string][]} */
const MEASURES = [
  ["support", count],
  ["confidence", percent],
  ["lift", (lift) => lift.toFixed(2)],
  ["leverage", (leverage) => leverage.toFixed(4)],
];

/** @param {number[]} set */
function setNames(set) {
  return set.map((place) => nameOf(place));
}

/** @param {Table} table */
function ruleTable(table) {
  const sides = [setsIn(table, "premise"), setsIn(table, "conclusion")];
  const texts = upTo(table.length).map((row) =>
    folded(sides.flatMap((side) => side[row].flatMap((place) => [nameOf(place), PAGE.columns.ids[place]])).join("\n")),
  );
  const state = { order: "leverage", falling: true, all: false };
  const input = html("input", { type: "search", placeholder: "a name, or a part of one" });
  const body = html("tbody");
  const status = html("span", { class: "note", "aria-live": "polite" });
  const more = html("button", { type: "button" });
  const heads = MEASURES.map(([name]) => {
    const sort = () => {
      [state.falling, state.order] = [state.order !== name || !state.falling, name];
      update();
    };
    return html(
      "th",
      { scope: "col", class: "number" },
      html("button", { type: "button", class: "link", onclick: sort }, name),
    );
  });
  const line = (/** @type {number} */ row) =>
    html(
      "tr",
      {},
      sides.map((side) =>
        html(
          "td",
          {},
          html(
            "ul",
            { class: "chips" },
            setNames(side[row]).map((name) => html("li", { title: name }, name)),
          ),
        ),
      ),
      MEASURES.map(([name, spell]) => html("td", { class: "number" }, spell(numbersIn(table, name)[row]))),
    );
  function update() {
    const keys = numbersIn(table, state.order);
    const words = folded(input.value).split(/\s+/);
    const rows = upTo(table.length).filter((row) => words.every((word) => texts[row].includes(word)));
    rows.sort((a, b) => (state.falling ? keys[b] - keys[a] : keys[a] - keys[b]));
    body.replaceChildren(...rows.slice(0, state.all ? undefined : RULES_AT_FIRST).map(line));
    heads.forEach((head, at) =>
      head.setAttribute(
        "aria-sort",
        MEASURES[at][0] !== state.order ? "none" : state.falling ? "descending" : "ascending",
      ),
    );
    status.textContent = rows.length
      ? `${count(body.children.length)} of ${many(rows.length, ["rule", "rules"])}`
      : "No rule matches.";
    more.textContent = state.all ? "Show fewer" : "Show all";
    more.hidden = rows.length <= RULES_AT_FIRST;
  }
  input.addEventListener("input", update);
  more.addEventListener("click", () => {
    state.all = !state.all;
    update();
  });
  update();
  const head = html(
    "tr",
    {},
    html("th", { scope: "col" }, "if it has"),
    html("th", { scope: "col" }, "it also has"),
    heads,
  );
  return [
    html("div", { class: "controls across" }, labelled("Only rules with", input)),
    scrolling("The rules", html("table", { class: "rules" }, html("thead", {}, head), body)),
    html("div", { class: "actions" }, more, status),
  ];
}

/** @param {Rules} data */
function noRule(data) {
  return `No rule that holds in at least ${many(data.support, NOUNS.rows)} is stronger than chance would give.`;
}

/** @param {Rules} data */
function rulesSection(data) {
  const rows = NOUNS.rows;
  const found =
    data.table.length > 0
      ? [
          ...ruleTable(data.table),
          note(
            `Support counts the ${rows[1]} that have both sides, and confidence is their share of those that have the first. Lift is how many times as often ` +
              `that happens as by chance, and leverage the share of all ${rows[1]} by which it exceeds chance.`,
          ),
        ]
      : [html("p", { class: "warning" }, noRule(data))];
  return {
    lead:
      `${data.table.length < data.most ? "These are all the rules" : `These are the ${data.most} rules of the highest leverage, among those`} that hold in at least ` +
      `${many(data.support, rows)}, are more than chance, and have nothing needless in their premise. A lower --min-support finds rarer ones.`,
    content: [...found, data.concepts.length > 1 && latticeFigure(data)],
    downloads: [
      downloadButton("rules", () => linesOf(data.table)),
      downloadButton("concepts", () => linesOf(data.concepts)),
    ],
  };
}
