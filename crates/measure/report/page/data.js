// The embedded data, linked up, with the sums that the views share. Times are those of the last sweep.

const data = JSON.parse(document.getElementById("data").textContent);
const { patterns, kernels, comparison, explained, traceDiff } = data;
const hasTimes = data.sweeps.length > 0;
const points = patterns.flatMap((pattern) => pattern.points);

/** The sum of the values that are known, or null if none is. */
const total = (values) => values.reduce((sum, value) => (value == null ? sum : sum + value), null);

const times = (value, runs) => (value == null ? null : value * runs);

const quotient = (above, below) => (above != null && below > 0 ? above / below : null);

/** With its regions by name, and the sums that its bar shows. */
function summed(step) {
  const sums = { library: 0, needed: 0, lost: 0, unknown: 0 };
  for (const { kind, time_us: time, limit_us: limit } of step.parts) {
    if (limit != null) [sums.needed, sums.lost] = [sums.needed + limit, sums.lost + time - limit];
    else sums[["region", "generated"].includes(kind) ? "unknown" : "library"] += time;
  }
  const regions = step.parts.filter((part) => part.kind === "region");
  return { ...step, sums, regions: new Map(regions.map((part) => [part.name, part])) };
}

const models = data.models.map((name, index) => {
  const step = data.steps[index];
  const isWhole = step && step.measured === step.graphs;
  return { name, uses: [], step: isWhole ? summed(step) : null, partialStep: isWhole ? null : step };
});
const hasSteps = models.some((model) => model.step);

/** All of a model's runs of a point: with their time in place, if that is known. */
function useOf(point, model, runs) {
  const placed = model?.step?.regions.get(point.name);
  const [time, copy] = placed
    ? [placed.time_us, placed.limit_us]
    : [times(point.time, runs), times(point.copy, runs)];
  const difference = point.ratio ? time - time / point.ratio : null;
  return { point, model, runs, time, copy, difference, lost: copy == null ? null : Math.max(0, time - copy) };
}

function totals(uses) {
  const sum = (each) => total(uses.map(each));
  const bytesOf = (use) => times(use.point.bytes, use.runs);
  const [runs, bytes] = [sum((use) => use.runs), sum(bytesOf)];
  const measured = (each) => sum((use) => (use.time == null ? 0 : each(use)));
  return {
    runs,
    bytes,
    time: sum((use) => use.time),
    lost: sum((use) => use.lost),
    difference: sum((use) => use.difference),
    gap: quotient(
      sum((use) => (use.copy == null ? null : use.time)),
      sum((use) => use.copy),
    ),
    measuredRuns: quotient(
      measured((use) => use.runs),
      runs,
    ),
    measuredBytes: quotient(measured(bytesOf), bytes),
  };
}

for (const pattern of patterns) {
  const all = [];
  for (const point of pattern.points) {
    const { time_us: time, sol_us: copy, kernels } = point.outcomes.at(-1) ?? {};
    Object.assign(point, { pattern, time, copy, kernels, name: `${pattern.name}@${point.id}` });
    point.gap = quotient(time, copy);
    point.bandwidth = quotient(point.bytes, time / 1e6);
    point.uses = point.uses.map(([index, runs]) => useOf(point, models[index], runs));
    point.uses.forEach((use) => use.model.uses.push(use));
    // Where no model is known at all, each point counts once.
    const uses = point.uses.length ? point.uses : [useOf(point, null, models.length ? 0 : 1)];
    point.sums = totals(uses);
    all.push(...uses);
  }
  pattern.models = [...new Set(pattern.points.flatMap((point) => point.uses.map((use) => use.model.name)))];
  Object.assign(pattern, totals(all));
}

const changeOfModel = new Map(comparison?.models?.map((change) => [change.model, change]));
for (const model of models) {
  Object.assign(model, totals(model.uses), { compared: changeOfModel.get(model.name) });
  if (model.step) Object.assign(model, { time: model.step.time_us, measuredRuns: 1, measuredBytes: 1 });
}

async function unpack(base64) {
  const gzip = new Blob([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))]);
  return new Response(gzip.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
