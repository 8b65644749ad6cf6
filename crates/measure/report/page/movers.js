// What changed between two sweeps.

const changeKinds = [
  ["slower", "slower"],
  ["faster", "faster"],
  ["inconclusive", "inconclusive"],
  ["same", "same"],
];

const BASES = { step: "whole step", projected: "whole step, projected", kernels: "captured kernels only" };

function changeCard(shown) {
  const compared = sorted(
    shown.filter((point) => point.ratio),
    (point) => point.change !== "same",
    1,
  );
  if (!compared.length) return null;
  const marks = compared.map((point) => ({
    x: point.outcomes[0].time_us,
    y: point.ratio,
    kind: point.change,
    radius: point.change === "same" && compared.length > 1000 ? 2 : 3.6,
    point,
    text: () => `${asTime(point.outcomes[0].time_us)} to ${asTime(point.time)}: ${asChange(point.ratio)}`,
  }));
  return card(
    "Change against time",
    scatter({
      x: {
        ...logAxis(
          marks.map((mark) => mark.x),
          asTime,
        ),
        title: "time in the base",
      },
      y: { ...ratioAxis(marks.map((mark) => mark.y)), format: asChange, title: "change" },
      marks,
    }),
    legend(changeKinds),
  );
}

function movedModelsCard() {
  const moved = comparison.models?.filter(
    (model) => model.slower + model.faster + model.broken > 0 || ["slower", "faster", "broken"].includes(model.change),
  );
  return (
    moved?.length > 0 &&
    card(
      "Models that moved, or have a point that did",
      table(
        moved,
        [
          textColumn(
            "Model",
            (model) => model.model,
            (model) => modelLink(model.model),
          ),
          numberColumn("Head", (model) => model.head_us, asTime),
          numberColumn(
            "Change",
            (model) => model.ratio,
            (ratio, model) => asVerdict(model.change, ratio),
          ),
          textColumn("Of", (model) => BASES[model.basis]),
          numberColumn(
            "Runs",
            (model) => model.measured_runs,
            asShare,
            "The share of its runs that both sweeps measured",
          ),
          numberColumn(
            "Bytes",
            (model) => model.measured_bytes,
            asShare,
            "The share of its bytes that both sweeps measured",
          ),
        ],
        { limit: 11 },
      ),
      note("Runs and bytes are the shares of the model that both sweeps measured."),
    )
  );
}

function graphsCard() {
  const outcome = (title, side) =>
    numberColumn(
      title,
      (graph) => graph[side].time_us,
      (_, graph) => asOutcome(graph[side]),
    );
  return card(
    "Whole graphs",
    table(
      comparison.graphs,
      [
        textColumn("Graph", (graph) => `${graph.dir}@${graph.point}`),
        outcome("Base", "base"),
        outcome("Head", "head"),
        numberColumn(
          "Change",
          (graph) => graph.ratio,
          (ratio, graph) => asVerdict(graph.change, ratio),
        ),
      ],
      { limit: 10 },
    ),
    comparison.disagreements?.map((sentence) => note(sentence)),
  );
}

function moversView() {
  const section = (title, changes, columns) => {
    const found = points.filter((point) => changes.includes(point.change));
    const rows = sorted(found, (point) => point.ratio && Math.abs(point.sums.difference), -1);
    return rows.length > 0 && card(title, table(rows, columnsOfPoints(columns), { limit: 15 }));
  };
  const [moved, uncompared] = [
    "name holds largest base time change difference kernels gap models",
    "name base time models",
  ];
  const count = (change) => comparison.counts[change] ?? 0;
  const tile = (change, label) => [verdict(count(change) ? change : "same", asCount(count(change))), label];
  return [
    tiles(
      [asChange(comparison.geomean_ratio), "geometric mean"],
      ...changeKinds.map(([change, label]) => tile(change, label)),
      tile("broken", "broken"),
      [asCount(total(["fixed", "unmeasured", "only_base", "only_head"].map(count))), "others not compared"],
    ),
    sideBySide(changeCard(points), movedModelsCard()),
    comparison.graphs && graphsCard(),
    section("Broken", ["broken"], uncompared),
    section("Slower", ["slower"], moved),
    section("Faster", ["faster"], moved),
    section("Inconclusive", ["inconclusive"], moved),
    codeCards(moved),
    section("Fixed", ["fixed"], uncompared),
    section("Not measured in both", ["unmeasured", "only_base", "only_head"], uncompared),
  ];
}
