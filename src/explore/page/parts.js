// NMF's components, each with its heaviest columns and its place on the map.

/** @param {Places} places @param {Numbers} shares of each point, from 0 to 255 @param {string} label */
function smallMap(places, shares, label) {
  const canvas = html("canvas", { role: "img", "aria-label": label });
  const most = Math.max(Uint8Array.from(shares).sort()[Math.floor(0.995 * (shares.length - 1))], 32);
  return whenSized(html("div", { class: "chart" }, canvas), (width) => {
    const colouring = {
      palette: ramp(9),
      of: (/** @type {number} */ point) => Math.min(Math.round((8 * shares[point]) / most), 8),
    };
    drawPoints(
      penFor(canvas, width, 170),
      shares.length,
      projection(places, { x: 0, y: 0, zoom: 1 }, width, 170),
      colouring,
    );
  });
}

/** @param {Parts} data */
function partsSection(data) {
  if (data.negative)
    return {
      content: [
        html(
          "p",
          {},
          "This table has negative values, so it is no sum of parts. `sparsum embed` gives its principal components.",
        ),
      ],
    };
  const map = whole(PAGE.sections.map);
  const places = map && placesIn(map.table);
  const [components, ids, weights] = ["component", "id", "weight"].map((name) => numbersIn(data.table, name));
  const card = (/** @type {number} */ component) => {
    const rows = upTo(data.table.length)
      .filter((row) => components[row] === component)
      .slice(0, 6);
    const points = places ? places.x.length : 0;
    const shares = data.shares && data.shares.subarray((component - 1) * points, component * points);
    return html(
      "article",
      { class: "card" },
      html("h4", {}, `Part ${component}`),
      places && shares && smallMap(places, shares, `Where part ${component} lies on the map`),
      barList(
        rows.map((row) => ({
          name: nameOf(ids[row]),
          share: weights[row] / weights[rows[0]],
          figure: `${(100 * weights[row]).toFixed(2)}%`,
        })),
      ),
    );
  };
  return {
    lead: `Each ${NOUNS.rows[0]} is a mix of ${data.rank} parts, found by NMF. A card has the ${NOUNS.columns[1]} that weigh most in a part, and colours the ${NOUNS.rows[1]} by how much of it they have.`,
    content: [html("div", { class: "grid cards narrow" }, [...new Set(components)].map(card))],
    downloads: [downloadButton("parts", () => linesOf(data.table))],
  };
}
