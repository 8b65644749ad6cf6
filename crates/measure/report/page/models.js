// Time by model, and one model's points.

const modelsState = {};
const costOf = (model) => (hasTimes ? model.time : model.bytes);
const highestCost = extent(models.map(costOf))[1];
const MEASURED_HELP = "The share of the model that the time covers";

function costBar(model) {
  const part = (kind, cost) =>
    html("i", { class: kind, style: `width: ${(100 * cost) / highestCost || 0}%` });
  return html("span", { class: "bar" }, part("needed", costOf(model) - model.lost), part("lost", model.lost));
}

const modelColumns = [
  textColumn(
    "Model",
    (model) => model.name,
    (model) => modelLink(model.name),
  ),
  numberColumn(hasTimes ? "Time" : "Bytes", costOf, (cost, model) => [
    costBar(model),
    html("span", { class: "cost" }, (hasTimes ? asTime : asBytes)(cost)),
  ]),
  hasTimes && numberColumn("Runs measured", (model) => model.measuredRuns, asShare, MEASURED_HELP),
];
const COST_TITLE = hasTimes ? "Time by model" : "Bytes by model";
const costLegend = () =>
  points.some((point) => point.copy != null) &&
  legend([
    ["needed", "what copies would take"],
    ["lost", "lost beyond that"],
  ]);

function modelsView() {
  const change = (ratio, model) => asVerdict(model.compared.change, ratio);
  return card(
    COST_TITLE,
    table(
      models,
      [
        ...modelColumns,
        hasTimes && numberColumn("Bytes measured", (model) => model.measuredBytes, asShare, MEASURED_HELP),
        hasTimes && numberColumn("Gap", (model) => model.gap, asGap, GAP_HELP),
        comparison && numberColumn("Change", (model) => model.compared.ratio, change),
        numberColumn("Points", (model) => model.uses.length),
        numberColumn("Runs", (model) => model.runs),
      ],
      {
        sortBy: modelColumns[1].title,
        words: (model) => [model.name],
        hint: "Search models",
        state: modelsState,
      },
    ),
    costLegend(),
  );
}

function modelView(name) {
  const model = models.find((model) => model.name === name);
  if (!model) return note(`There is no model ${name}.`);
  const rows = model.uses.map(({ point, runs }) => ({ ...point, runs }));
  const share = (point) => quotient(times(costOf(point), point.runs), costOf(model));
  return [
    html("h1", {}, model.name),
    tiles(
      [asCount(rows.length), `points, run ${counted(model.runs, "time")}`],
      [asBytes(model.bytes), "moved"],
      hasTimes && [asTime(model.time), `in the ${asShare(model.measuredRuns)} of runs that were measured`],
      hasTimes && [asFactor(model.gap), "the time of plain copies"],
      comparison && [asVerdict(model.compared.change, model.compared.ratio), "against the base"],
    ),
    card(
      "Points",
      table(
        rows,
        [
          ...columnsOfPoints("name holds largest bytes runs time change gap"),
          numberColumn(
            "Share",
            share,
            asShare,
            hasTimes ? "Of the model's measured time" : "Of the model's bytes",
          ),
        ],
        { sortBy: "Share", limit: 15 },
      ),
    ),
    sideBySide(bandwidthCard(rows), comparison && changeCard(rows)),
  ];
}
