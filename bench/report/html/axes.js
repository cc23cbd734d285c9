"use strict";
// Axes: their range, their ticks, and how those are spelt.

const spell = (value) => String(Number(value.toPrecision(3)));

// `units` is [factor, suffix] in rising order.
function inUnits(value, units) {
  const [factor, suffix] = units.findLast(([each]) => value >= each * 0.999) ?? units[0];
  return spell(value / factor) + suffix;
}

const BINARY_UNITS = ["", "Ki", "Mi", "Gi", "Ti"].map((prefix, i) => [1024 ** i, prefix]);
const TICK_TEXT = {
  count: (value) => (value < 1e4 ? String(value) : inUnits(value, BINARY_UNITS)),
  bytes: (value) => inUnits(value, BINARY_UNITS.map(([size, prefix]) => [size, ` ${prefix}B`])),
  time: (value) => inUnits(value, [[1e-3, " ns"], [1, " µs"], [1e3, " ms"], [1e6, " s"]]),
  number: (value) =>
    value < 1e-4 ? value.toExponential(0) : inUnits(value, [[1, ""], [1e3, "k"], [1e6, "M"]]),
  linear: spell,
};

// Each of `steps` times every `stride`th power of `base`, from `least` to `most`.
function multiples(base, stride, steps, least, most) {
  const found = [];
  const first = Math.floor(Math.log(least) / Math.log(base) / stride) * stride;
  for (let power = first; base ** power <= most; power += stride) {
    found.push(...steps.map((step) => step * base ** power));
  }
  return found.filter((value) => value >= least && value <= most);
}

// The finest round ticks of which there are at most `room`.
function ticksOf(scale, least, most, room) {
  const binary = scale === "count" || scale === "bytes";
  const choices = binary ? [] : [[1, [1, 1.5, 2, 3, 5, 7]], [1, [1, 2, 5]], [1, [1, 3]]];
  // Strides that divide ten meet 1 KiB and 1 MiB.
  const strides = scale === "bytes" ? [1, 2, 5, 10, 20, 40] : [1, 2, 3, 4, 6, 8, 12, 16, 32];
  choices.push(...strides.map((stride) => [stride, [1]]));
  return choices
    .map(([stride, steps]) => multiples(binary ? 2 : 10, stride, steps, least, most))
    .map((ticks) => ticks.filter((value) => !binary || value >= 1))
    .find((ticks) => ticks.length <= room) ?? [];
}

function linearScale(values, room) {
  const top = 1.06 * values.reduce((a, b) => Math.max(a, b));
  const step = multiples(10, 1, [1, 2, 5], top / room, 10 * top)[0];
  return {
    share: (value) => value / top,
    ticks: Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => i * step),
  };
}

function logarithmicScale(scale, values, room) {
  const low = Math.log(values.reduce((a, b) => Math.min(a, b)));
  const high = Math.log(values.reduce((a, b) => Math.max(a, b)));
  // Under a factor of three, noise would look like a trend, and there might be no tick.
  const margin = Math.max(0.05 * (high - low), (Math.log(3) - (high - low)) / 2);
  return {
    share: (value) => (Math.log(value) - low + margin) / (high - low + 2 * margin),
    ticks: ticksOf(scale, Math.exp(low - margin), Math.exp(high + margin), room),
  };
}

// Maps `values` to the pixels from `start` to `end`, with ticks about `spacing` or more apart.
function makeAxis(scale, values, start, end, spacing) {
  const room = Math.max(2, Math.abs(end - start) / spacing);
  const { share, ticks } =
    scale === "linear" ? linearScale(values, room) : logarithmicScale(scale, values, room);
  return {
    at: (value) => Math.round(10 * (start + share(value) * (end - start))) / 10,
    ticks: ticks.map((value) => ({ value, text: TICK_TEXT[scale](value) })),
  };
}
