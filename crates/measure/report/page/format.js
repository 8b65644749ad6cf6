// Numbers and verdicts as text. What is unknown is a dash.

const orDash = (format) => (value) => (Number.isFinite(value) ? format(value) : "–");

function scaled(value, units) {
  const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(value / 0.9995) / 3)));
  return `${Number((value / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

const asCount = orDash((count) => count.toLocaleString("en"));
const asTime = orDash((microseconds) => scaled(microseconds, ["µs", "ms", "s"]));
const asBytes = orDash((bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB", "PB"]));
const asBandwidth = orDash((perSecond) => `${asBytes(perSecond)}/s`);
const asFactor = orDash((factor) => `${factor.toFixed(2)}×`);
const asShare = orDash((share) => `${Number((100 * share).toFixed(1))}%`);
const asChange = orDash((ratio) => `${ratio < 1 ? "−" : "+"}${Math.abs(100 * (ratio - 1)).toFixed(1)}%`);

const asDifference = orDash((microseconds) => `${microseconds < 0 ? "−" : "+"}${asTime(Math.abs(microseconds))}`);

const counted = (count, noun) => `${asCount(count)} ${noun}${count === 1 ? "" : "s"}`;

const verdict = (change, text) => html("span", { class: `verdict ${change}` }, text);

/** A colour alone would not say that the figure is in doubt, or leaves out what broke. */
const asVerdict = (change, ratio) =>
  verdict(change, asChange(ratio) + (["inconclusive", "broken"].includes(change) ? ` (${change})` : ""));

function asOutcome(outcome) {
  if (outcome?.status === "measured") return asTime(outcome.time_us);
  if (outcome?.cause == null) return "–";
  return html(
    "span",
    { class: `cause ${outcome.status}` },
    `${outcome.status} (${outcome.cause})`,
  );
}
