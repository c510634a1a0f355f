// Columns over an axis, for counts of rows, values and times.

/**
 * @param {string} title @param {ArrayLike<number>} bins @param {(bin: number) => string} name @param {string[]} noun
 */
function histogram(title, bins, name, noun) {
  const [top, plot, bottom] = [18, 96, 22];
  const highest = Math.max(...Array.from(bins), 1);
  const draw = (/** @type {number} */ width) => {
    const step = Math.min(width / bins.length, 56);
    const space = labelSpace();
    /** @type {Child[]} */
    const shapes = [svg("line", { class: "axis", x2: step * bins.length, y1: top + plot + 0.5, y2: top + plot + 0.5 })];
    /** @param {string} text @param {number} bin @param {number} y */
    const put = (text, bin, y) => {
      const room = widthOf(text);
      const x = Math.max(room / 2, Math.min((bin + 0.5) * step, width - room / 2));
      if (space(x, y, room + 10, 14)) shapes.push(svg("text", { x, y, "text-anchor": "middle" }, text));
    };
    put(brief(highest), Array.from(bins).indexOf(highest), top - 5);
    for (const bin of [0, bins.length - 1, ...upTo(bins.length)]) put(name(bin), bin, top + plot + 16);
    for (const bin of upTo(bins.length)) {
      const height = bins[bin] ? Math.max((plot * bins[bin]) / highest, 1.5) : 0;
      const box = {
        class: "bar",
        x: bin * step + 0.08 * step,
        y: top + plot - height,
        width: 0.84 * step,
        height,
        rx: 1.5,
      };
      shapes.push(svg("rect", box, svg("title", {}, `${name(bin)}: ${many(bins[bin], noun)}`)));
    }
    return /** @type {[number, Child[]]} */ ([top + plot + bottom, shapes]);
  };
  return figure(title, chart(title, draw));
}

/**
 * Its bins are 0, 1, 2, 3 to 4, 5 to 8 and so on.
 * @param {string} title @param {Spread} spread @param {string[]} noun
 */
function spreadChart(title, spread, noun) {
  const first = spread.bins.findIndex((/** @type {number} */ members) => members > 0);
  const name = (/** @type {number} */ bin) =>
    bin + first < 3 ? String(bin + first) : `≤${brief(2 ** (bin + first - 1))}`;
  const made = histogram(title, spread.bins.slice(first), name, noun);
  made.append(note(`The median is ${count(spread.median)}, and the highest ${count(spread.largest)}.`));
  return made;
}
