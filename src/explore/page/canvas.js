// Points on a canvas, for the map and for its small copies.

/**
 * @typedef {{palette: string[], of: (point: number) => number}} Colouring the later colours are drawn on top
 * @typedef {{x: number, y: number, zoom: number}} View the middle, where the points span -0.5 to 0.5
 */

/** @param {Table} table */
function placesIn(table) {
  const axes = [numbersIn(table, "x"), numbersIn(table, "y")];
  const bounds = axes.map((axis) => [
    Array.from(axis).reduce((a, b) => Math.min(a, b), Infinity),
    Array.from(axis).reduce((a, b) => Math.max(a, b), -Infinity),
  ]);
  const spans = bounds.map(([low, high]) => high - low || 1);
  const longest = Math.max(...spans);
  const [x, y] = axes.map((axis, at) =>
    Float32Array.from(axis, (place) => (place - (bounds[at][0] + bounds[at][1]) / 2) / longest),
  );
  // The longer side lies across the page.
  return spans[0] >= spans[1] ? { x, y, height: spans[1] / longest } : { x: y, y: x, height: spans[0] / longest };
}

/** @typedef {ReturnType<typeof placesIn>} Places */

/**
 * Sizes and clears it.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
function penFor(canvas, width, height) {
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  canvas.style.height = `${height}px`;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/**
 * From a point to pixels.
 * @param {Places} places @param {View} view @param {number} width @param {number} height
 */
function projection(places, view, width, height) {
  const scale = 0.92 * view.zoom * Math.min(width, height / places.height);
  return {
    scale,
    width,
    height,
    x: (/** @type {number} */ point) => width / 2 + (places.x[point] - view.x) * scale,
    y: (/** @type {number} */ point) => height / 2 - (places.y[point] - view.y) * scale,
  };
}

/** @typedef {ReturnType<typeof projection>} Projection */

/** @param {CanvasRenderingContext2D} pen @param {number} points @param {Projection} to @param {Colouring} colouring */
function drawPoints(pen, points, to, colouring) {
  const radius = Math.max(0.6, Math.min((0.15 * to.scale ** 0.85) / points ** 0.38, 6));
  /** @type {number[][]} */
  const layers = colouring.palette.map(() => []);
  for (let point = 0; point < points; point++) layers[colouring.of(point)].push(point);
  pen.globalAlpha = points > 2000 ? 0.75 : 0.9;
  layers.forEach((layer, at) => {
    pen.fillStyle = colouring.palette[at];
    for (const point of layer) {
      const [x, y] = [to.x(point), to.y(point)];
      if (x < -radius || y < -radius || x > to.width + radius || y > to.height + radius) continue;
      if (radius < 1.3) {
        pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
        continue;
      }
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  });
  pen.globalAlpha = 1;
}

/**
 * From none to most, in the theme's colours.
 * @param {number} steps
 */
function ramp(steps) {
  const stops = ["quiet", "middle", "strong"].map((name) =>
    [1, 3, 5].map((at) => parseInt(themeValue(name).slice(at, at + 2), 16)),
  );
  return upTo(steps).map((step) => {
    const place = (2 * step) / (steps - 1);
    const from = Math.min(Math.floor(place), 1);
    return `rgb(${stops[from].map((own, at) => Math.round(own + (stops[from + 1][at] - own) * (place - from)))})`;
  });
}
