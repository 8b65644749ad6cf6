// The embedded data, linked up, with the sums that the views share. Times are those of the last sweep.

const data = JSON.parse(document.getElementById("data").textContent);
const { patterns, kernels, comparison } = data;
const hasTimes = data.sweeps.length > 0;
const points = patterns.flatMap((pattern) => pattern.points);
const models = data.models.map((name) => ({ name, uses: [] }));

/** The sum of the values that are known, or null if none is. */
const total = (values) => values.reduce((sum, value) => (value == null ? sum : sum + value), null);

const times = (value, runs) => (value == null ? null : value * runs);

const quotient = (above, below) => (above != null && below > 0 ? above / below : null);

/** Sums over `uses`, each a point and its runs. */
function totals(uses) {
  const sum = (each) => total(uses.map(({ point, runs }) => times(each(point), runs)));
  const [runs, bytes] = [sum(() => 1), sum((point) => point.bytes)];
  const timeWithCopy = sum((point) => (point.copy == null ? null : point.time));
  return {
    runs,
    bytes,
    time: sum((point) => point.time),
    lost: sum((point) => point.lost),
    gap: quotient(
      timeWithCopy,
      sum((point) => point.copy),
    ),
    measuredRuns: quotient(
      sum((point) => (point.time == null ? 0 : 1)),
      runs,
    ),
    measuredBytes: quotient(
      sum((point) => (point.time == null ? 0 : point.bytes)),
      bytes,
    ),
  };
}

for (const pattern of patterns) {
  for (const point of pattern.points) {
    const { time_us: time, sol_us: copy, kernels } = point.outcomes.at(-1) ?? {};
    Object.assign(point, { pattern, time, copy, kernels, name: `${pattern.name}@${point.id}` });
    point.gap = quotient(time, copy);
    point.lost = copy == null ? null : Math.max(0, time - copy);
    point.bandwidth = quotient(point.bytes, time / 1e6);
    point.uses = point.uses.map(([index, runs]) => ({ point, model: models[index], runs }));
    point.uses.forEach((use) => use.model.uses.push(use));
    // Where no model is known at all, each point counts once.
    point.runs = total(point.uses.map((use) => use.runs)) ?? (models.length ? 0 : 1);
  }
  pattern.models = [...new Set(pattern.points.flatMap((point) => point.uses.map((use) => use.model.name)))];
  Object.assign(pattern, totals(pattern.points.map((point) => ({ point, runs: point.runs }))));
}

const changeOfModel = new Map(comparison?.models?.map((change) => [change.model, change]));
for (const model of models)
  Object.assign(model, totals(model.uses), { compared: changeOfModel.get(model.name) });

async function unpack(base64) {
  const gzip = new Blob([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))]);
  return new Response(gzip.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
