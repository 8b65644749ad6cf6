// A scatter plot of points, whose horizontal axis is logarithmic.

const PLOT = { width: 680, height: 372, left: 66, right: 668, top: 12, bottom: 330 };
/** Smaller values stand at the edge, so that a few tiny points do not take half of the plot. */
const MAX_DECADES = 6;
/** No pointer tells dots apart that are nearer than this. */
const SAME_PLACE = 1;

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
  const dot = (mark) => {
    const [cx, cy] = [across(mark.x), up(mark.y)];
    const circle = svg("circle", { class: mark.kind, cx, cy, r: mark.radius, "aria-label": mark.point?.name });
    return Object.assign(circle, { mark, centre: [Number(cx), Number(cy)] });
  };
  const dots = marks.map(dot);
  const openable = sorted(
    dots.filter(({ mark }) => mark.point),
    ({ mark }) => mark.x,
    1,
  );
  focusable(openable);

  const distance = ({ centre: [cx, cy] }, [x, y]) => Math.hypot(cx - x, cy - y);
  /** The dot whose centre is nearest to the pointer, which need not be the one that is drawn on top. */
  const meant = ({ target, clientX, clientY, type, detail }) => {
    if (!target.mark?.point) return null;
    if (type === "focusin" || (type === "click" && !detail)) return target;
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(target.getScreenCTM().inverse());
    return sorted(openable, (dot) => distance(dot, [x, y]), 1)[0];
  };
  const [tip, choices] = [html("div", { class: "tip", hidden: "" }), html("p", { class: "note choices" })];
  const showTip = (event) => {
    const dot = meant(event);
    tip.hidden = !dot;
    if (!dot) return;
    tip.replaceChildren(html("strong", {}, dot.mark.point.name), dot.mark.text());
    const { right, bottom } = dot.getBoundingClientRect();
    tip.style.left = `${Math.min(right + 10, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${bottom + 10}px`;
  };
  const hideTip = () => (tip.hidden = true);
  const click = (event) => {
    const dot = meant(event);
    if (!dot) return;
    const alike = event.detail ? openable.filter((other) => distance(other, dot.centre) < SAME_PLACE) : [dot];
    const links = alike.map(({ mark }) => pointLink(mark.point));
    if (links.length === 1) location.hash = links[0].hash;
    else choices.replaceChildren(`${links.length} points lie there: `, ...links);
  };
  return html(
    "div",
    { class: "chart", click, mousemove: showTip, focusin: showTip, mouseleave: hideTip, focusout: hideTip },
    svg(
      "svg",
      { viewBox: `0 0 ${width + 14} ${height}`, role: "group", "aria-label": `${y.title} against ${x.title}` },
      y.ticks.map((tick) => [
        level(tick, "grid"),
        label(y.format(tick), { x: left - 8, y: up(tick), dy: 4, "text-anchor": "end" }),
      ]),
      x.ticks.map((tick) => [
        svg("line", { class: "grid", x1: across(tick), x2: across(tick), y1: top, y2: bottom }),
        label(x.format(tick), { x: across(tick), y: bottom + 17, "text-anchor": "middle" }),
      ]),
      label(x.title, { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }),
      dots,
      rule && [
        level(rule.y, "rule"),
        label(rule.text, { class: "rule", x: left + 8, y: up(rule.y), dy: 15 }),
      ],
    ),
    tip,
    choices,
  );
}
