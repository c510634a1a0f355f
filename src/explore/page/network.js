// A graph's degrees and components, and the links between its largest communities.

/**
 * The communities lie on a ring, each beside the one that it has most links to.
 * @param {Grouping} grouping @param {Network["links"]} links
 */
function communityGraph(grouping, links) {
  const between = links.filter(([from, to]) => from !== to).sort((a, b) => a[2] - b[2]);
  const weight = (/** @type {number} */ a, /** @type {number} */ b) =>
    (between.find(([from, to]) => from === Math.min(a, b) && to === Math.max(a, b)) || [0, 0, 0])[2];
  const order = [0];
  for (const left = upTo(Math.min(grouping.shown, 16)).slice(1); left.length; order.push(...left.splice(0, 1))) {
    left.sort((a, b) => weight(order[order.length - 1], b) - weight(order[order.length - 1], a));
  }
  const shown = between.filter(([from, to]) => order.includes(from) && order.includes(to));
  const draw = (/** @type {number} */ width) => {
    const size = Math.min(width, 460);
    const ring = size / 2 - 36;
    const place = (/** @type {number} */ group) => {
      const angle = (2 * Math.PI * order.indexOf(group)) / order.length;
      return [width / 2 + ring * Math.sin(angle), size / 2 - ring * Math.cos(angle)];
    };
    const curve = (/** @type {number[]} */ [from, to, edges]) => {
      const [a, b, share] = [place(from), place(to), edges / shown[shown.length - 1][2]];
      const bend = [(a[0] + b[0] + 2 * width) / 6, (a[1] + b[1] + 2 * size) / 6];
      return svg(
        "path",
        {
          class: "edge",
          d: `M${a} Q${bend} ${b}`,
          "stroke-width": 0.4 + 9 * share,
          opacity: 0.15 + 0.55 * Math.sqrt(share),
        },
        svg("title", {}, `${from} and ${to}: ${many(edges, ["edge", "edges"])}`),
      );
    };
    const disc = (/** @type {number} */ group) => {
      const [x, y] = place(group);
      const radius =
        11 + (Math.min(32, (2.8 * ring) / order.length) - 11) * Math.sqrt(grouping.sizes[group] / grouping.sizes[0]);
      return svg(
        "g",
        {},
        svg("title", {}, `${groupName(grouping, group)}: ${many(grouping.sizes[group], NOUNS.rows)}`),
        svg("circle", { class: "disc", cx: x, cy: y, r: radius, stroke: colourOf(group) }),
        svg("text", { class: "strong", x, y: y + 4, "text-anchor": "middle" }, String(group)),
      );
    };
    return /** @type {[number, Child[]]} */ ([size, [...shown.map(curve), ...order.map(disc)]]);
  };
  return figure(
    order.length < grouping.count ? `The ${order.length} largest communities` : "The communities",
    chart("The graph of communities", draw),
    note("A larger ring has more vertices, and a thicker line stands for more edges."),
  );
}

/** @param {Network} data */
function networkSection(data) {
  const groups = whole(PAGE.sections.groups);
  const vertices = PAGE.sections.map.members;
  const components = ["component", "components"];
  return {
    lead:
      `${many(data.edges, ["edge joins", "edges join"])} ${many(vertices, NOUNS.rows)} in ${many(data.componentCount, components)}` +
      `${data.componentCount > 1 ? `, the largest of which has ${percent(data.components.largest / vertices)} of them` : ""}.`,
    content: [
      html(
        "div",
        { class: "grid halves" },
        groups && communityGraph(groups.mapped, data.links),
        html(
          "div",
          { class: "stack" },
          spreadChart("Vertices by their number of neighbours", data.degrees, NOUNS.rows),
          data.componentCount > 1 && spreadChart("Components by their number of vertices", data.components, components),
        ),
      ),
    ],
    downloads: [downloadButton("links", () => [["community", "other", "edges"], ...data.links])],
  };
}
