// A scatter plot of points, whose horizontal axis is logarithmic.

const PLOT = { width: 680, height: 372, left: 66, right: 668, top: 12, bottom: 330 };
/** Smaller values stand at the edge, so that a few tiny points do not take half of the plot. */
const MAX_DECADES = 6;

const extent = (values) =>
  values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

const range = (count, item) => Array.from({ length: count }, (_, index) => item(index));

/** An axis has `ticks`, their `format`, and `place`, which maps a value to between 0 and 1. */
function logAxis(values, format) {
  const [least, most] = extent(values).map((value) => Math.floor(Math.log10(value)));
  const [low, high] = [Math.max(least, most + 1 - MAX_DECADES), most + 1];
  const ticks = range(high - low + 1, (index) => 10 ** (low + index));
  return {
    ticks,
    format: (tick) => (low > least && tick === ticks[0] ? "≤ " : "") + format(tick),
    place: (value) => Math.max(0, Math.log10(value) - low) / (high - low),
  };
}

function linearAxis(most) {
  const unit = 10 ** Math.floor(Math.log10(most / 8));
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= most / 8);
  const steps = Math.floor(most / step) + 1;
  return { ticks: range(steps + 1, (index) => index * step), place: (value) => value / (steps * step) };
}

/** For ratios, with halving as far from 1 as doubling. */
function ratioAxis(ratios) {
  const reach = 1.08 * Math.max(0.1, ...extent(ratios).map((ratio) => Math.abs(Math.log(ratio))));
  const place = (ratio) => 0.5 + Math.log(ratio) / reach / 2;
  const ticks = [1];
  for (const ratio of [0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 100, 10, 4, 2, 1.5, 1.25, 1.1, 1.05]) {
    const hasRoom = ticks.every((tick) => Math.abs(place(tick) - place(ratio)) > 0.08);
    if (hasRoom && Math.abs(Math.log(ratio)) <= reach) ticks.push(ratio);
  }
  return { ticks, place };
}

/** Each of `marks` has `x`, `y`, `kind`, `radius`, and a `point` with a `text` if it can be opened. */
function scatter({ x, y, marks, rule }) {
  const { width, height, left, right, top, bottom } = PLOT;
  const across = (value) => (left + x.place(value) * (right - left)).toFixed(1);
  const up = (value) => (bottom - Math.min(1, y.place(value)) * (bottom - top)).toFixed(1);
  const level = (value, kind) =>
    svg("line", { class: kind, x1: left, x2: right, y1: up(value), y2: up(value) });
  const label = (text, attributes) => svg("text", attributes, text);
  const dot = (mark) =>
    Object.assign(svg("circle", { class: mark.kind, cx: across(mark.x), cy: up(mark.y), r: mark.radius }), {
      mark,
    });

  const tip = html("div", { class: "tip", hidden: "" });
  const mouseover = ({ target: { mark }, clientX, clientY }) => {
    tip.hidden = !mark?.point;
    if (tip.hidden) return;
    tip.replaceChildren(html("strong", {}, mark.point.name), mark.text());
    tip.style.left = `${Math.min(clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${clientY + 14}px`;
  };
  const click = ({ target: { mark } }) => {
    if (mark?.point) location.hash = address("pattern", mark.point.pattern.name, mark.point.id);
  };
  return html(
    "div",
    { class: "chart", mouseover, click, mouseleave: () => (tip.hidden = true) },
    svg(
      "svg",
      { viewBox: `0 0 ${width + 14} ${height}`, role: "img", "aria-label": `${y.title} against ${x.title}` },
      y.ticks.map((tick) => [
        level(tick, "grid"),
        label(y.format(tick), { x: left - 8, y: up(tick), dy: 4, "text-anchor": "end" }),
      ]),
      x.ticks.map((tick) => [
        svg("line", { class: "grid", x1: across(tick), x2: across(tick), y1: top, y2: bottom }),
        label(x.format(tick), { x: across(tick), y: bottom + 17, "text-anchor": "middle" }),
      ]),
      label(x.title, { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }),
      marks.map(dot),
      rule && [
        level(rule.y, "rule"),
        label(rule.text, { class: "rule", x: left + 8, y: up(rule.y), dy: 15 }),
      ],
    ),
    tip,
  );
}
