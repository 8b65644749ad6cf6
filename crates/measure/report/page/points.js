// What several views show of points: their columns, and their bandwidth.

const GAP_KINDS = [
  ["near", "within 1.25× of a copy", 1.25],
  ["apart", "up to 2×", 2],
  ["far", "further", Infinity],
];
const GAP_HELP = "The time over that of a plain copy of as many bytes";
const LOST_HELP = "The time beyond that of a plain copy, times the runs; in place, where whole graphs were timed";
const DIFFERENCE_HELP = "The change in time, over all runs";

const gapKind = (gap) => (gap == null ? "plain" : GAP_KINDS.find(([, , most]) => gap <= most)[0]);
const asGap = (gap) => html("span", { class: `gap ${gapKind(gap)}` }, asFactor(gap));
const pointLink = (point, text = point.name) => link(text, "pattern", point.pattern.name, point.id);
const modelLink = (name) => link(name, "model", name);
const someModels = ([first, ...others]) =>
  first != null && [modelLink(first), others.length > 0 && ` +${others.length}`];
const modelsOf = (point) => point.uses.map((use) => use.model.name);

const pointColumns = {
  name: textColumn(
    "Point",
    (point) => point.name,
    (point) => pointLink(point),
  ),
  holds: textColumn(
    "Holds",
    (point) => point.pattern.tags[0],
    (point) => tags(point.pattern.tags),
  ),
  largest: textColumn("Largest input", (point) => point.largest),
  bytes: numberColumn("Bytes", (point) => point.bytes, asBytes),
  runs: models.length > 0 && numberColumn("Runs", (point) => point.sums.runs),
  base:
    comparison &&
    numberColumn(
      "Base",
      (point) => point.outcomes[0]?.time_us,
      (_, point) => asOutcome(point.outcomes[0]),
    ),
  time:
    hasTimes &&
    numberColumn(
      comparison ? "Head" : "Time",
      (point) => point.time,
      (_, point) => asOutcome(point.outcomes.at(-1)),
    ),
  change:
    comparison &&
    numberColumn(
      "Change",
      (point) => point.ratio,
      (ratio, point) => asVerdict(point.change, ratio),
    ),
  difference:
    comparison && numberColumn("Difference", (point) => point.sums.difference, asDifference, DIFFERENCE_HELP),
  copy: hasTimes && numberColumn("Copy", (point) => point.copy, asTime, "A plain copy of as many bytes"),
  placed:
    hasSteps &&
    numberColumn("In place", (point) => quotient(point.sums.time, point.sums.runs), asTime, "One run within a step"),
  lost: hasTimes && numberColumn("Lost", (point) => point.sums.lost, asTime, LOST_HELP),
  kernels: hasTimes && numberColumn("Kernels", (point) => point.kernels),
  bandwidth: hasTimes && numberColumn("Bandwidth", (point) => point.bandwidth, asBandwidth),
  gap: hasTimes && numberColumn("Gap", (point) => point.gap, asGap, GAP_HELP),
  models:
    models.length > 0 &&
    textColumn(
      "Models",
      (point) => modelsOf(point)[0],
      (point) => someModels(modelsOf(point)),
    ),
};

const MINOR_COLUMNS = ["holds", "largest", "bytes", "kernels", "bandwidth"];

const columnsOfPoints = (names) =>
  names.split(" ").map((name) => (MINOR_COLUMNS.includes(name) ? minor(pointColumns[name]) : pointColumns[name]));

function bandwidthCard(shown) {
  const timed = shown.filter((point) => point.bandwidth > 0 && point.bandwidth < Infinity);
  if (!timed.length) return null;
  const radius = timed.length > 1000 ? 2 : 3.6;
  const copies = timed
    .filter((point) => point.copy > 0)
    .map((point) => ({
      x: point.bytes,
      y: point.bandwidth * point.gap,
      kind: "copy",
      radius: radius * 0.6,
    }));
  const marks = timed.map((point) => ({
    x: point.bytes,
    y: point.bandwidth,
    kind: gapKind(point.gap),
    radius,
    point,
    text: () =>
      `${asBytes(point.bytes)} in ${asTime(point.time)}: ${asBandwidth(point.bandwidth)}, gap ${asFactor(point.gap)}`,
  }));
  const fastest = sorted(data.sweeps.at(-1)[1].machines, (machine) => machine.peak_bandwidth, -1)[0];
  const limit = fastest?.peak_bandwidth;
  // A few points that read less than their bytes say must not flatten the others.
  const highest = Math.min(extent([...marks, ...copies].map((mark) => mark.y))[1], 1.5 * (limit ?? Infinity));
  return card(
    "Bandwidth against bytes",
    scatter({
      x: {
        ...logAxis(
          timed.map((point) => point.bytes),
          asBytes,
        ),
        title: "bytes moved by one run",
      },
      y: { ...linearAxis(Math.max(highest, limit ?? 0)), format: asBandwidth, title: "bandwidth" },
      marks: [...copies, ...marks],
      rule: limit && { y: limit, text: `${fastest.name}: ${asBandwidth(limit)}` },
    }),
    copies.length > 0 && legend([...GAP_KINDS, ["copy", "the copy itself"]]),
  );
}
