// A small lattice, from left to right: each box adds columns to the boxes that lead to it.

/**
 * @typedef {{lines: string[], all: string, support: number, uppers: number[], layer: number, y: number,
 *   height: number}} Box
 */

const LINE_HEIGHT = 17;

/** @param {Table} concepts @param {Table} pairs @returns {Box[]} */
function latticeBoxes(concepts, pairs) {
  const intents = setsIn(concepts, "intent");
  const [lowers, uppers] = ["lower", "upper"].map((name) =>
    setsIn(pairs, name).map((set) => intents.findIndex((own) => String(own) === String(set))),
  );
  const boxes = intents.map((intent, at) => {
    const above = uppers.filter((_, pair) => lowers[pair] === at);
    const added = intent.filter((place) => !above.some((upper) => intents[upper].includes(place)));
    const names = setNames(added.length || intent.length > 3 ? added : intent);
    const lines =
      names.length > 6
        ? [...names.slice(0, 5), `and ${names.length - 5} more`]
        : names.length
          ? names
          : [intent.length ? "all of those before it" : `all ${NOUNS.rows[1]}`];
    return {
      lines,
      all: setNames(intent).join("\n"),
      support: numbersIn(concepts, "support")[at],
      uppers: above,
      layer: 0,
      y: 0,
      height: LINE_HEIGHT * lines.length + 10,
    };
  });
  for (const box of boxes.slice().sort((a, b) => b.support - a.support))
    box.layer = Math.max(0, ...box.uppers.map((upper) => boxes[upper].layer + 1));
  return boxes;
}

/**
 * Each lies near the middle of those before it, and those that lead somewhere lie together. Returns the height.
 * @param {Box[]} boxes @param {Box[][]} layers
 */
function stackBoxes(boxes, layers) {
  const gap = 8;
  const height = Math.max(...layers.map((layer) => layer.reduce((sum, box) => sum + box.height + gap, 0)));
  const leads = (/** @type {Box} */ box) => boxes.filter((other) => other.uppers.includes(boxes.indexOf(box))).length;
  for (const layer of layers) {
    const wish = (/** @type {Box} */ box) =>
      box.uppers.length ? box.uppers.reduce((sum, upper) => sum + boxes[upper].y, 0) / box.uppers.length : height / 2;
    layer.sort((a, b) => wish(a) - wish(b) || leads(b) - leads(a) || b.support - a.support);
    let [top, left] = [0, layer.reduce((sum, box) => sum + box.height + gap, 0)];
    for (const box of layer) {
      top = Math.min(Math.max(top, wish(box) - left / 2), height - left);
      box.y = top + (box.height + gap) / 2;
      [top, left] = [top + box.height + gap, left - box.height - gap];
    }
  }
  return height;
}

/** @param {Rules} rules */
function latticeFigure({ concepts, pairs, byArea }) {
  const boxes = latticeBoxes(concepts, pairs);
  const layers = upTo(1 + Math.max(...boxes.map((box) => box.layer))).map((layer) =>
    boxes.filter((box) => box.layer === layer),
  );
  const height = stackBoxes(boxes, layers);
  const draw = (/** @type {number} */ width) => {
    const gap = 56;
    const wide = Math.min((width - 2 - gap * (layers.length - 1)) / layers.length, 300);
    const left = (/** @type {Box} */ box) => 1 + box.layer * (wide + gap);
    const link = (/** @type {Box} */ from, /** @type {Box} */ to) =>
      svg("path", {
        class: "link",
        d: `M${left(from) + wide},${from.y} C${left(from) + wide + gap / 2},${from.y} ${left(to) - gap / 2},${to.y} ${left(to)},${to.y}`,
      });
    const shape = (/** @type {Box} */ box) => {
      const [top, support] = [box.y - box.height / 2, count(box.support)];
      return svg(
        "g",
        {},
        svg("title", {}, box.all),
        svg("rect", { class: "box", x: left(box), y: top, width: wide, height: box.height, rx: 6 }),
        box.lines.map((line, at) =>
          svg(
            "text",
            { class: "strong", x: left(box) + 10, y: top + 18 + LINE_HEIGHT * at },
            fitted(line, wide - 20 - (at ? 0 : widthOf(support))),
          ),
        ),
        svg("text", { x: left(box) + wide - 8, y: top + 18, "text-anchor": "end" }, support),
      );
    };
    return /** @type {[number, Child[]]} */ ([
      height,
      [...boxes.flatMap((box) => box.uppers.map((upper) => link(boxes[upper], box))), ...boxes.map(shape)],
    ]);
  };
  const drawing = chart("The lattice", draw);
  const longest = Math.max(...boxes.flatMap((box) => box.lines.map(widthOf)));
  drawing.style.minWidth = `${layers.length * (Math.min(longest + 70, 300) + 56) - 56}px`;
  return figure(
    `The ${concepts.length} ${byArea ? "combinations that cover the most entries" : "most stable combinations"}`,
    scrolling("The lattice", drawing),
    note(
      `A box stands for the ${NOUNS.rows[1]} that have its ${NOUNS.columns[1]} and those of the boxes that lead to it, and gives their number.`,
    ),
  );
}
