// Time by model, and one model's points.

const costOf = (model) => (hasTimes ? model.time : model.bytes);
const highestCost = extent(models.map(costOf))[1];
const MEASURED_HELP = "The share of the model that the time covers";

const costBar = (model) =>
  model.step
    ? stepBar(model.step, highestCost)
    : bar(
        [
          ["needed", costOf(model) - model.lost],
          ["lost", model.lost],
        ],
        highestCost,
      );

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
  hasTimes && textColumn("Of", basisOf),
  hasTimes && numberColumn("Runs measured", (model) => model.measuredRuns, asShare, MEASURED_HELP),
];
const COST_TITLE = hasTimes ? "Time by model" : "Bytes by model";
const costLegend = () =>
  (hasSteps || points.some((point) => point.copy != null)) && legend(hasSteps ? STEP_PARTS : STEP_PARTS.slice(1, 3));

function modelsView() {
  const change = (ratio, model) => asVerdict(model.compared?.change, ratio);
  return card(
    COST_TITLE,
    table(
      models,
      [
        ...modelColumns,
        hasTimes && minor(numberColumn("Bytes measured", (model) => model.measuredBytes, asShare, MEASURED_HELP)),
        hasTimes && numberColumn("Gap", (model) => model.gap, asGap, GAP_HELP),
        comparison && numberColumn("Change", (model) => model.compared?.ratio, change),
        minor(numberColumn("Points", (model) => model.uses.length)),
        minor(numberColumn("Runs", (model) => model.runs)),
      ],
      {
        sortBy: modelColumns[1].title,
        isFound: (model, fits) => fits([model.name]),
        hint: "Search models",
      },
    ),
    costLegend(),
  );
}

function modelView(name) {
  const model = models.find((model) => model.name === name);
  if (!model) return note(`There is no model ${name}.`);
  const rows = model.uses.map((use) => ({ ...use.point, sums: totals([use]) }));
  const share = (point) => quotient(costOf(point.sums), costOf(model));
  const shareTitle = hasTimes ? `Of the ${model.step ? "step" : "captured kernels"}` : "Share";
  const covered = model.step ? basisOf(model) : `${basisOf(model)}, in the ${asShare(model.measuredRuns)} of runs that were measured`;
  return [
    html("h1", {}, model.name),
    tiles(
      [asCount(rows.length), `points, run ${counted(model.runs, "time")}`],
      [asBytes(model.bytes), "moved"],
      hasTimes && [asTime(model.time), covered],
      model.step && [asBytes(model.step.peak_bytes), "at the peak, without inputs"],
      hasTimes && [asFactor(model.gap), "the time of plain copies"],
      model.compared && [asVerdict(model.compared.change, model.compared.ratio), "against the base"],
    ),
    model.step && stepCard(model),
    card(
      "Points",
      table(
        rows,
        [
          ...columnsOfPoints("name holds largest bytes runs time placed copy change gap lost"),
          numberColumn(shareTitle, share, asShare),
        ],
        { sortBy: shareTitle, limit: 15 },
      ),
    ),
    sideBySide(bandwidthCard(rows), comparison && changeCard(rows)),
  ];
}
