// A model's whole step, from the times of its graphs.

const STEP_PARTS = [
  ["library", "library calls"],
  ["needed", "kernels at the memory limit"],
  ["lost", "time to gain"],
  ["unknown", "other generated kernels"],
];

const bar = (parts, whole) =>
  html(
    "span",
    { class: "bar" },
    parts.map(([kind, value, title]) =>
      html("i", { class: kind, title, style: `width: ${(100 * value) / whole || 0}%` }),
    ),
  );

const stepBar = ({ sums }, whole) =>
  bar(
    STEP_PARTS.map(([kind, text]) => [kind, sums[kind], `${text}: ${asTime(sums[kind])}`]),
    whole,
  );

/** What a model's time is of. */
function basisOf({ step, partialStep }) {
  if (step) return step.open.length ? `whole step, without ${step.open.join(", ")}` : "whole step";
  const timed = partialStep && ` (${partialStep.measured} of ${counted(partialStep.graphs, "graph")} timed)`;
  return `captured kernels only${timed || ""}`;
}

function stepCard({ step }) {
  const parts = step.parts.filter((part) => part.kind !== "region");
  const share = (time) => quotient(time, step.time_us);
  return card(
    "The step",
    html("div", { class: "step" }, stepBar(step, step.time_us)),
    legend(STEP_PARTS.map(([kind, text]) => [kind, `${text}: ${asShare(share(step.sums[kind]))}`])),
    step.open.length > 0 && note(`Left open, since they cannot run alone: ${step.open.join(", ")}`),
    parts.length > 0 &&
      table(
        parts,
        [
          textColumn("Outside the regions", (part) => part.name),
          textColumn("Kind", (part) => part.kind),
          numberColumn("Calls", (part) => part.calls),
          numberColumn("Time", (part) => part.time_us, asTime),
          numberColumn("Of the step", (part) => share(part.time_us), asShare),
        ],
        { sortBy: "Time", limit: 6 },
      ),
  );
}
