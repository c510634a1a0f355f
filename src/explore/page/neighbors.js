// What is like what: pick one, and see its neighbours.

const MOST_CHOICES = 8;

/** @param {Neighbors} data */
function neighborsSection(data) {
  const [ids, neighbors, similarities] = ["id", "neighbor", "similarity"].map((name) => numbersIn(data.table, name));
  /** @type {Map<number, number[]>} */
  const lists = new Map();
  for (let row = 0; row < data.table.length; row++) lists.set(ids[row], [...(lists.get(ids[row]) || []), row]);
  const all = [...lists.keys()];
  const search = searcher(all, (place) => [nameOf(place), PAGE.columns.ids[place]]);
  const input = html("input", { type: "search" });
  const choices = html("div", { class: "found" });
  const result = html("div", { class: "card", "aria-live": "polite", tabindex: -1 });

  /** @param {number} place */
  const choice = (place) => {
    const choose = () => {
      show(place);
      if (document.activeElement === document.body) result.focus({ preventScroll: true });
    };
    return lists.has(place)
      ? html(
          "button",
          { type: "button", class: "link", title: PAGE.columns.ids[place], onclick: choose },
          nameOf(place),
        )
      : nameOf(place);
  };
  /** @param {number} place */
  function show(place) {
    const rows = (lists.get(place) || []).map((row) => ({
      name: choice(neighbors[row]),
      share: similarities[row],
      figure: similarities[row].toFixed(3),
    }));
    result.replaceChildren(html("h4", {}, html("span", {}, `Most like ${nameOf(place)}`)), barList(rows));
  }
  const update = () => {
    const found = input.value.trim() ? search(input.value) : all;
    choices.replaceChildren(
      ...(found.length ? found.slice(0, MOST_CHOICES).map(choice) : [note("None of those on this page matches.")]),
    );
    if (found.length) show(found[0]);
  };
  input.addEventListener("input", update);
  update();

  const [noun, others] = [NOUNS.columns, NOUNS.rows];
  const measure =
    PAGE.kind === "graph"
      ? `the share of their links that go to the same vertices (Jaccard)${data.undirected ? ", whatever their direction" : ". These are the vertices of the second side"}`
      : data.metric === "jaccard"
        ? `the share of their ${others[1]} that have both (Jaccard)`
        : `the cosine of their values over all ${others[1]}`;
  return {
    lead: `Two ${noun[1]} are alike by ${measure}.`,
    content: all.length
      ? [
          html(
            "div",
            { class: "picker" },
            html("div", { class: "controls" }, labelled(`Pick among the ${noun[1]}`, input), choices),
            result,
          ),
          data.asked < data.among &&
            note(
              `You can pick ${count(data.asked)} of the ${many(data.among, noun)}: the commonest${PAGE.kind === "graph" || PAGE.hidesRows ? "" : ", and the markers"}. Their neighbours are from all${PAGE.leastRows ? ` that share ${many(PAGE.leastRows, others)} with them` : ""}.`,
            ),
        ]
      : [html("p", { class: "warning" }, `No two ${noun[1]} have enough in common to be called alike.`)],
    downloads: [downloadButton("neighbors", () => linesOf(data.table))],
  };
}
