// Draws the plots that plot.h describes. Text only ever becomes text nodes, never markup.

const SHADES = ["var(--ink) 0%", "var(--ink) 55%", "var(--card) 45%", "var(--ink) 30%"];
const MARKERS = [
  "M-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0",
  "M-3-3h6v6h-6z",
  "M0-4L3.8 2.8h-7.6z",
  "M0-4.2L4.2 0L0 4.2L-4.2 0z",
  "M0 4L3.8-2.8h-7.6z",
  "M-1.1-4h2.2v2.9H4v2.2H1.1V4h-2.2V1.1H-4v-2.2h2.9z",
  "M4 0L-2.8 3.8v-7.6z",
];
const NEUTRAL_MARKER = "M-3-3L3 3M3-3L-3 3";
const DASHES = ["none", "6 4", "1.5 3.5", "9 3 2 3"];
const FILLS = ["", "hollow", "tinted"];
const EDGE = { left: 50, right: 10, top: 22, bottom: 38 };
const REACH = 60; // pixels from which a point answers the pointer
const TIP_LINES = 12;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child));
  return node;
}
const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function colourOf({ hue, shade }) {
  const own = `var(--hue-${hue})`;
  const tint = SHADES[(shade - 1) % SHADES.length];
  return `color: ${shade > 1 ? `color-mix(in oklab, ${own}, ${tint})` : own}`;
}
const dashesOf = ({ dash, shade }) => DASHES[(shade > 1 ? (shade - 1) % 3 : dash) % DASHES.length];
// Two points are not a curve.
function joinedOf({ points, guide }) {
  const joined = points.filter((point) => !point.loose);
  return guide || joined.length > 2 ? joined : [];
}
const nameOf = (series) => [series.group, series.kind].filter((word) => word).join(" ");

function curve(look, corners) {
  return svg("polyline",
    { class: "curve", points: corners.join(" "), "stroke-dasharray": dashesOf(look) });
}

function marker(look, x, y) {
  return look.guide ? null : svg("path", {
    class: `marker ${FILLS[look.dash % FILLS.length]}`,
    d: MARKERS[(look.shade ? look.shade - 1 : look.hue) % MARKERS.length] ?? NEUTRAL_MARKER,
    transform: `translate(${x} ${y})`,
  });
}

function swatch(look) {
  const joined = joinedOf(look).length > 0;
  return svg("svg", { class: "swatch", style: colourOf(look), "aria-hidden": true },
    joined && curve(look, [[0, 6], [26, 6]]), marker(look, 13, 6));
}

function drawSeries(series, x, y) {
  const place = (point, height) => [x.at(point.x), y.at(point[height] ?? point.y)];
  const joined = joinedOf(series);
  const outline = [
    ...joined.map((point) => place(point, "high")),
    ...joined.map((point) => place(point, "low")).reverse(),
  ];
  const alone = series.points.filter((point) => point.loose || joined.length === 0);
  return svg("g", { class: "series", style: colourOf(series) },
    svg("polygon", { class: "band", points: outline.join(" ") }),
    alone.map((point) =>
      svg("path", { class: "whisker", d: `M${place(point, "low")}L${place(point, "high")}` })),
    curve(series, joined.map((point) => place(point, "y"))),
    series.points.map((point) => marker(series, ...place(point, "y"))));
}

// Each label takes the first line on which it meets no other.
function drawCrossovers(shown, x, width, bottom) {
  const marks = shown.flatMap((series) => series.marks.map((mark) => ({ ...mark, series })));
  const lineEnds = [];
  return marks.sort((a, b) => a.x - b.x).map((mark) => {
    const at = x.at(mark.x);
    const length = 7 * (mark.label ?? "").length;
    const start = at + 4 + length > width ? at - 4 - length : at + 4;
    const line = [...lineEnds, -Infinity].findIndex((end) => end < start);
    lineEnds[line] = start + length + 4;
    const [left, right] = [x.at(mark.low), x.at(mark.high)];
    const dashes = dashesOf(mark.series);
    return svg("g", { class: "crossover", style: colourOf(mark.series) },
      svg("rect", { x: left, width: right - left, y: EDGE.top, height: bottom - EDGE.top }),
      svg("line", { x1: at, x2: at, y1: EDGE.top, y2: bottom, "stroke-dasharray": dashes }),
      mark.label && svg("text", { x: start, y: EDGE.top + 12 + 14 * line }, mark.label));
  });
}

function drawAxes(data, x, y, right, bottom) {
  const middle = { "text-anchor": "middle" };
  return svg("g", { class: "axes" },
    x.ticks.flatMap(({ value, text }) => [
      svg("path", { class: "gridline", d: `M${x.at(value)} ${EDGE.top}V${bottom}` }),
      svg("text", { x: Math.min(x.at(value), right + EDGE.right - 3.4 * text.length),
        y: bottom + 16, ...middle }, text),
    ]),
    y.ticks.flatMap(({ value, text }) => [
      svg("path", { class: "gridline", d: `M${EDGE.left} ${y.at(value)}H${right}` }),
      svg("text", { x: EDGE.left - 6, y: y.at(value) + 4, "text-anchor": "end" }, text),
    ]),
    svg("path", { class: "frame", d: `M${EDGE.left} ${bottom}H${right}` }),
    svg("text", { x: (EDGE.left + right) / 2, y: bottom + 33, ...middle }, data.x.title),
    svg("text", { x: 4, y: 12 }, data.y.title));
}

class Plot {
  // `topic` is the plots that stand together, and share their axes.
  constructor(figure, topic) {
    this.topic = topic;
    this.data = JSON.parse(figure.querySelector("script").textContent);
    this.series = this.data.series.filter((series) => series.points.length > 0);
    const oneKind = this.series.every((series) => series.dash === this.series[0].dash);
    for (const series of this.series) {
      series.points.sort((a, b) => a.x - b.x);
      if (oneKind) series.dash = 0;
    }
    const aside = this.series.filter((series) => series.aside);
    const unshown = aside.length < this.series.length ? aside.map((series) => series.group) : [];
    this.hidden = { group: new Set(unshown), kind: new Set() };
    const label = `${this.data.y.title} against ${this.data.x.title}. Arrow keys read the values.`;
    this.picture = svg("svg", { role: "img", tabindex: 0, "aria-label": label });
    this.ring = svg("circle", { class: "ring", r: 7.5 });
    this.tip = html("div", { class: "tip", role: "status", hidden: "" });
    this.canvas = html("div", { class: "canvas" }, this.picture, this.tip);
    this.caption = html("figcaption", {});
    const legend = html("div", { class: "legend" },
      ["group", "kind"].map((facet) => html("div", {}, this.toggles(facet))));
    figure.append(legend, this.canvas, this.caption);
    this.listen();
  }

  toggles(facet) {
    const named = this.series.filter((series) => series[facet]);
    return [...new Map(named.map((series) => [series[facet], series]))].map(([name, series]) => {
      const look = { ...series, ...(facet === "group" ? { dash: 0 } : { hue: -1, guide: true }) };
      const pressed = !this.hidden[facet].has(name);
      const button = html("button", { type: "button", "aria-pressed": pressed }, swatch(look), name);
      button.addEventListener("click", () => {
        const wasHidden = this.hidden[facet].delete(name);
        if (!wasHidden) this.hidden[facet].add(name);
        button.setAttribute("aria-pressed", wasHidden);
        for (const plot of this.topic) plot.draw();
      });
      return button;
    });
  }

  listen() {
    const follow = (event) => this.point(this.spotNear(event));
    this.picture.addEventListener("pointermove", follow);
    this.picture.addEventListener("pointerdown", follow);
    // A finger leaves as soon as it has tapped, so its tip stays until the next tap.
    this.picture.addEventListener("pointerleave", (event) => {
      if (event.pointerType !== "touch") this.point(null);
    });
    document.addEventListener("pointerdown", (event) => {
      if (!this.picture.contains(event.target)) this.point(null);
    });
    this.picture.addEventListener("blur", () => this.point(null));
    this.picture.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      const next = this.spot ? this.spots.indexOf(this.spot) + step : Math.min(step, 0);
      if (step) this.point(this.spots.at(next % this.spots.length));
      if (event.key === "Escape") this.point(null);
    });
    // In a later frame, since drawing changes the height of what is observed.
    new ResizeObserver(() => requestAnimationFrame(() => {
      if (this.canvas.clientWidth !== this.width) this.draw();
    })).observe(this.canvas);
  }

  shown() {
    return this.series.filter(
      (series) => !this.hidden.group.has(series.group) && !this.hidden.kind.has(series.kind));
  }

  sharing(axis) {
    return this.topic.filter((plot) => plot.data[axis].title === this.data[axis].title);
  }

  draw() {
    const shown = this.shown();
    this.width = this.canvas.clientWidth;
    const height = Math.round(Math.min(320, Math.max(250, this.width * 0.5)));
    fill(this.picture, { height, viewBox: `0 0 ${this.width} ${height}` }, []).replaceChildren();
    this.point(null);
    this.spots = [];
    this.caption.replaceChildren(...shown.flatMap((series) =>
      series.marks.filter((mark) => mark.text).map((mark) =>
        html("p", {}, swatch(series), `${nameOf(series)}: ${mark.text}`))));
    if (this.series.length === 0) return;

    // Hiding a series gives its height to the others, but moves none of them sideways.
    const heights = this.sharing("y")
      .flatMap((plot) => (plot.shown().length > 0 ? plot.shown() : plot.series))
      .flatMap((series) => series.points)
      .flatMap((point) => [point.y, point.low ?? point.y, point.high ?? point.y]);
    const places = this.sharing("x").flatMap((plot) => plot.series)
      .flatMap((series) => series.points).map((point) => point.x);
    const [right, bottom] = [this.width - EDGE.right, height - EDGE.bottom];
    const x = makeAxis(this.data.x.scale, places, EDGE.left, right, 50);
    const y = makeAxis(this.data.y.scale, heights, bottom, EDGE.top, 26);
    this.picture.append(drawAxes(this.data, x, y, right, bottom),
      ...drawCrossovers(shown, x, this.width, bottom),
      ...shown.map((series) => drawSeries(series, x, y)));
    this.spots = shown.flatMap((series) =>
      series.points.map((point) => ({ series, point, x: x.at(point.x), y: y.at(point.y) })));
  }

  spotNear(event) {
    const box = this.picture.getBoundingClientRect();
    const distance = (spot) =>
      Math.hypot(box.left + spot.x - event.clientX, box.top + spot.y - event.clientY);
    return this.spots.filter((spot) => distance(spot) < REACH)
      .sort((a, b) => distance(a) - distance(b))[0];
  }

  // Shows the values of all series at that spot's case, or with no spot, nothing.
  point(spot) {
    this.spot = spot;
    this.tip.hidden = !spot;
    if (!spot) return this.ring.remove();
    this.picture.append(fill(this.ring, { cx: spot.x, cy: spot.y }, []));
    const peers = this.spots.filter((other) => other.point.at === spot.point.at)
      .sort((a, b) => Math.abs(a.y - spot.y) - Math.abs(b.y - spot.y))
      .slice(0, TIP_LINES).sort((a, b) => a.y - b.y);
    this.tip.replaceChildren(html("b", {}, spot.point.at), ...peers.map((peer) =>
      html("p", { class: peer === spot ? "nearest" : "" }, swatch(peer.series),
        html("span", {}, nameOf(peer.series)), html("span", { class: "value" }, peer.point.value),
        html("span", { class: "spread" }, peer.point.spread))),
      html("p", { class: "faint" }, spot.point.more));
    this.placeTip(spot);
  }

  // Beside the spot if there is room, and else above it, clear of a finger.
  placeTip({ x, y }) {
    const { offsetWidth: width, offsetHeight: height } = this.tip;
    const beside = [x + 16, x - 16 - width].find((left) => left >= 0 && left + width <= this.width);
    const left = beside ?? Math.max(0, Math.min(x - width / 2, this.width - width));
    const top = beside === undefined ? y - height - 16 : Math.max(0, y - height / 2);
    Object.assign(this.tip.style, { left: `${left}px`, top: `${top}px` });
  }
}

for (const plots of document.querySelectorAll(".plots")) {
  const topic = [];
  for (const figure of plots.children) topic.push(new Plot(figure, topic));
  for (const plot of topic) plot.draw();
}
