// The map: points to zoom, search and hover.

const MOST_ZOOM = 200;
const MOST_MATCHES = 6;
const FEW_POINTS = 300;

class PointMap {
  /** @param {MapData} data */
  constructor(data) {
    const groups = whole(PAGE.sections.groups);
    this.data = data;
    this.grouping = groups && groups.mapped;
    this.points = data.table.length;
    this.places = placesIn(data.table);
    this.partitions = partitionsOf(data);
    this.partition = this.partitions.findIndex((each) => each.isMain);
    this.colour = "group";
    /** @type {View} */
    this.view = { x: 0, y: 0, zoom: 1 };
    /** @type {number[]} */
    this.matches = [];
    this.chosen = -1;
    this.width = 0;
    this.pending = false;
    this.bySize = upTo(this.points).sort((a, b) => data.sizes[b] - data.sizes[a]);
    this.centres = this.findCentres();
    this.canvas = html("canvas", {
      tabindex: 0,
      role: "img",
      "aria-label": "The map. The arrow keys move it, + and - zoom, and 0 shows all.",
    });
    this.tip = html("div", { class: "tip", role: "status", hidden: "" });
    this.legend = html("ul", { class: "legend" });
    this.colouring = this.recolour();
    this.listen();
  }

  /** The member of each group that lies nearest to its medians. */
  findCentres() {
    const groups = this.data.table.columns[1].cells;
    const { x, y } = this.places;
    /** @type {number[][]} */
    const members = upTo(this.grouping ? this.grouping.shown : 0).map(() => []);
    for (let point = 0; point < this.points; point++) if (members[groups[point]]) members[groups[point]].push(point);
    return members.map((own) => {
      const [middleX, middleY] = [x, y].map(
        (axis) => Float32Array.from(own, (point) => axis[point]).sort()[own.length >> 1],
      );
      const distance = (/** @type {number} */ point) => Math.hypot(x[point] - middleX, y[point] - middleY);
      return own.reduce((best, point) => (distance(point) < distance(best) ? point : best), own.length ? own[0] : -1);
    });
  }

  /** @param {number} point @param {"ids" | "names"} spelling */
  textOf(point, spelling = "names") {
    const [column] = this.data.table.columns;
    return cellText(column, point, spelling) || cellText(column, point, "ids");
  }

  /** @returns {Coloured} */
  recolour() {
    const { data, grouping, colour } = this;
    const { groups, isMain } = this.partitions[this.partition];
    this.colouring =
      colour === "group"
        ? byGroup(groups, isMain)
        : colour === "confidence"
          ? byConfidence(numbersIn(data.table, "confidence"))
          : colour === "label" && data.labels && grouping && grouping.labels
            ? byLabel(data.labels, grouping.labels)
            : byMarker(/** @type {Marking} */ (grouping), Number(colour), this.points);
    this.legend.replaceChildren(
      ...this.colouring.legend.map(([own, text]) => html("li", {}, swatch(own), html("span", {}, text))),
    );
    this.redraw();
    return this.colouring;
  }

  projection() {
    const height = Math.round(Math.min(Math.max(this.width * 0.74, 340), 620));
    return projection(this.places, this.view, this.width, height);
  }

  redraw() {
    if (this.pending || !this.width) return;
    this.pending = true;
    requestAnimationFrame(() => {
      this.pending = false;
      const to = this.projection();
      const pen = penFor(this.canvas, to.width, to.height);
      drawPoints(pen, this.points, to, this.colouring);
      this.drawLabels(pen, to);
      this.canvas.style.touchAction = this.view.zoom > 1 ? "none" : "pan-y";
    });
  }

  /**
   * What is found comes first, then the groups, and on zooming in the largest members.
   * @param {CanvasRenderingContext2D} pen @param {Projection} to
   */
  drawLabels(pen, to) {
    const space = labelSpace();
    const [ink, paper] = [themeValue("ink"), themeValue("card")];
    const font = `${themeValue("small")} ${themeValue("sans")}`;
    const inView = (/** @type {number} */ point) =>
      Math.abs(to.x(point) / to.width - 0.5) < 0.5 && Math.abs(to.y(point) / to.height - 0.5) < 0.5;
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    /** @param {number} point @param {string} text @param {number} weight @param {number[]} shifts */
    const put = (point, text, weight, shifts) => {
      pen.font = `${weight} ${font}`;
      const room = pen.measureText(text).width;
      const x = Math.max(room / 2 + 4, Math.min(to.x(point), to.width - room / 2 - 4));
      const y = shifts
        .map((shift) => Math.max(10, Math.min(to.y(point) + shift, to.height - 10)))
        .find((own) => space(x, own, room + 12, 19));
      if (y === undefined) return;
      Object.assign(pen, { fillStyle: paper, globalAlpha: 0.8 });
      pen.fillRect(x - room / 2 - 3, y - 8, room + 6, 15);
      Object.assign(pen, { fillStyle: ink, globalAlpha: 1 });
      pen.fillText(text, x, y);
    };
    const marked = [this.chosen, ...this.matches.slice(0, 300)].filter((point) => point >= 0 && inView(point));
    for (const point of marked) {
      Object.assign(pen, { strokeStyle: ink, lineWidth: point === this.chosen ? 2.5 : 1.25 });
      pen.beginPath();
      pen.arc(to.x(point), to.y(point), 6, 0, 2 * Math.PI);
      pen.stroke();
    }
    for (const point of marked.slice(0, 20)) put(point, shortened(this.textOf(point), 30), 600, [-16]);
    const { grouping } = this;
    const most = to.width < 500 ? 16 : 26;
    this.centres.forEach((point, group) => {
      const early = group < (this.view.zoom * to.width) / 64;
      const visible =
        grouping &&
        grouping.count > 1 &&
        early &&
        point >= 0 &&
        inView(point) &&
        grouping.sizes[group] >= LEAST_COLOURED * grouping.members;
      if (visible) put(point, `${group} · ${shortened(groupName(grouping, group), most)}`, 650, [0, -19, 19]);
    });
    const named =
      this.view.zoom >= 3 || this.points <= FEW_POINTS ? this.bySize.filter(inView).slice(0, FEW_POINTS) : [];
    for (const point of named) if (!marked.includes(point)) put(point, shortened(this.textOf(point), most), 400, [-12]);
  }

  /** @param {number} point or -1 */
  choose(point) {
    this.tip.hidden = point < 0;
    if (point === this.chosen) return;
    this.chosen = point;
    this.redraw();
    if (point < 0) return;
    const { data, grouping } = this;
    const { groups, isMain } = this.partitions[this.partition];
    const [name, id] = [this.textOf(point), this.textOf(point, "ids")];
    const label =
      data.labels &&
      grouping &&
      grouping.labels &&
      grouping.labels.names[grouping.labels.numbers.indexOf(data.labels[point] - 1)];
    const others =
      PAGE.kind === "graph" ? ["edge", "edges"] : NOUNS[data.table.columns[0].holds === "rows" ? "columns" : "rows"];
    const side = data.table.columns.find((column) => column.name === "side" && column.holds === "texts");
    const lines = [
      side && `a ${side.cells[point]} of the file`,
      name !== id && `id ${id}`,
      `${GROUP[0]} ${groups[point]}${isMain ? `, with confidence ${numbersIn(data.table, "confidence")[point].toFixed(2)}` : " at this level"}`,
      label && `labelled ${label}`,
      many(data.sizes[point], others),
    ];
    this.tip.replaceChildren(
      html("strong", {}, name),
      ...lines.filter(Boolean).map((line) => html("div", {}, String(line))),
    );
  }

  /** @param {number} x @param {number} y */
  pointNear(x, y) {
    const to = this.projection();
    let [best, least] = [-1, 14 ** 2];
    for (let point = 0; point < this.points; point++) {
      const square = (to.x(point) - x) ** 2 + (to.y(point) - y) ** 2;
      if (square < least) [best, least] = [point, square];
    }
    return best;
  }

  /** @param {number} right @param {number} down in pixels */
  move(right, down) {
    const { view } = this;
    const within = (/** @type {number} */ place) => Math.max(-0.5, Math.min(place, 0.5));
    const { scale } = this.projection();
    [view.x, view.y] = view.zoom > 1 ? [within(view.x - right / scale), within(view.y + down / scale)] : [0, 0];
    this.redraw();
  }

  /**
   * What lies so far from the middle stays there.
   * @param {number} factor
   */
  zoom(factor, right = 0, down = 0) {
    const before = this.view.zoom;
    this.view.zoom = Math.max(1, Math.min(before * factor, MOST_ZOOM));
    this.move(right * (1 - this.view.zoom / before), down * (1 - this.view.zoom / before));
  }

  /** @param {number} point */
  goTo(point) {
    this.view = { x: this.places.x[point], y: this.places.y[point], zoom: Math.max(this.view.zoom, 4) };
    this.choose(point);
    this.redraw();
  }

  listen() {
    const { canvas } = this;
    canvas.addEventListener(
      "wheel",
      (event) => {
        if (event.deltaY > 0 && this.view.zoom === 1) return;
        event.preventDefault();
        this.zoom(
          Math.exp(-event.deltaY / 400),
          event.offsetX - this.width / 2,
          event.offsetY - canvas.clientHeight / 2,
        );
      },
      { passive: false },
    );
    canvas.addEventListener("pointermove", (event) => {
      if (event.buttons) this.move(event.movementX, event.movementY);
      else this.choose(this.pointNear(event.offsetX, event.offsetY));
    });
    canvas.addEventListener("pointerdown", (event) => this.choose(this.pointNear(event.offsetX, event.offsetY)));
    canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.choose(-1));
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: () => this.move(60, 0),
      ArrowRight: () => this.move(-60, 0),
      ArrowUp: () => this.move(0, 60),
      ArrowDown: () => this.move(0, -60),
      "+": () => this.zoom(1.5),
      "=": () => this.zoom(1.5),
      "-": () => this.zoom(1 / 1.5),
      0: () => this.zoom(0),
    };
    canvas.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      keys[event.key]();
    });
    document.addEventListener("theme", () => this.recolour());
  }
}

/**
 * The largest first, but an exact match before all.
 * @param {number[]} order @param {(at: number) => string[]} texts
 */
function searcher(order, texts) {
  /** @type {string[][] | undefined} */
  let index;
  return (/** @type {string} */ query) => {
    const all = (index = index || order.map((at) => texts(at).map(folded)));
    const wanted = folded(query.trim());
    const words = wanted.split(/\s+/);
    const found = upTo(order.length).filter(
      (at) => wanted && all[at].some((text) => words.every((word) => text.includes(word))),
    );
    return found
      .sort((a, b) => Number(all[b].includes(wanted)) - Number(all[a].includes(wanted)))
      .map((at) => order[at]);
  };
}

/** @param {PointMap} map @param {string[]} noun */
function mapSearch(map, noun) {
  const search = searcher(map.bySize, (point) => [map.textOf(point), map.textOf(point, "ids")]);
  const found = html("div", { class: "found", "aria-live": "polite" });
  const input = html("input", {
    type: "search",
    placeholder: map.points ? shortened(map.textOf(map.bySize[0]), 24) : "",
  });
  input.addEventListener("input", () => {
    map.matches = search(input.value);
    const buttons = map.matches
      .slice(0, MOST_MATCHES)
      .map((point) =>
        html("button", { type: "button", class: "link", onclick: () => map.goTo(point) }, map.textOf(point)),
      );
    found.replaceChildren(
      ...(input.value.trim() ? [note(`${many(map.matches.length, ["match", "matches"])}`), ...buttons] : []),
    );
    map.redraw();
  });
  input.addEventListener("keydown", (event) => event.key === "Enter" && map.matches.length && map.goTo(map.matches[0]));
  return [labelled(`Find among the ${noun[1]}`, input), found];
}

/** @param {PointMap} map */
function mapControls(map) {
  const { grouping, partitions } = map;
  const option = (/** @type {string | number} */ value, /** @type {string} */ text) => html("option", { value }, text);
  const markers =
    grouping && grouping.marks && grouping.marked
      ? Array.from(grouping.marked, (place, at) => option(at, nameOf(place)))
      : [];
  const colour = html(
    "select",
    {},
    option("group", GROUP[0]),
    option("confidence", "confidence"),
    map.data.labels && grouping && option("label", "known label"),
    markers.length > 0 && html("optgroup", { label: "marker" }, markers),
  );
  const level = html("output");
  const slider = html("input", {
    type: "range",
    min: 0,
    max: partitions.length - 1,
    value: map.partition,
    disabled: partitions.length < 2 && "",
  });
  const update = () => {
    [map.colour, map.partition] = [colour.value, slider.valueAsNumber];
    level.textContent = many(partitions[map.partition].count, GROUP);
    slider.setAttribute("aria-valuetext", level.textContent);
    map.choose(-1);
    map.recolour();
  };
  colour.addEventListener("change", update);
  slider.addEventListener("input", () => {
    colour.value = "group";
    update();
  });
  update();
  return [labelled("Colour by", colour), html("label", {}, html("span", {}, "Coarse to fine: ", level), slider)];
}

/** @param {MapData} data */
function mapSection(data) {
  const map = new PointMap(data);
  const noun = NOUNS[data.table.columns[0].holds === "rows" ? "rows" : "columns"];
  const zoomer = (/** @type {string} */ sign, /** @type {string} */ label, /** @type {number} */ factor) =>
    html("button", { type: "button", "aria-label": label, title: label, onclick: () => map.zoom(factor) }, sign);
  const stage = html(
    "div",
    { class: "stage" },
    map.canvas,
    map.tip,
    html(
      "div",
      { class: "zoomers" },
      zoomer("+", "Zoom in", 1.6),
      zoomer("−", "Zoom out", 1 / 1.6),
      zoomer("↺", "Show all", 0),
    ),
  );
  whenSized(stage, (width) => {
    map.width = width;
    map.redraw();
  });
  return {
    lead: `Each point is one of the ${noun[1]}, and those that ${PAGE.kind === "graph" ? "are linked" : "are alike"} lie together. Long distances mean little.`,
    content: [
      map.grouping &&
        !map.grouping.structure &&
        html(
          "p",
          { class: "warning" },
          `The ${noun[1]} form no clear ${GROUP[1]}: the search finds no structure beyond what noise gives.`,
        ),
      html(
        "div",
        { class: "map" },
        stage,
        html("div", { class: "controls" }, mapSearch(map, noun), mapControls(map), map.legend),
      ),
      data.candidates < data.members &&
        note(
          `It leaves out the ${many(data.members - data.candidates, noun)} that have fewer than ${many(data.leastSize, NOUNS.rows)}.`,
        ),
      map.points < data.candidates &&
        note(
          `It shows, searches and downloads a random ${count(map.points)} of ${many(data.candidates, noun)}. The ${GROUP[1]} were found among all.`,
        ),
    ],
    downloads: [downloadButton("map", () => linesOf(data.table))],
  };
}
