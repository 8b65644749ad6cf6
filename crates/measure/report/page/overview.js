// The first view: the totals, the bandwidth, the models and where most time is lost.

function overview() {
  const logarithms = points.filter((point) => point.gap > 0).map((point) => Math.log(point.gap));
  const unmeasured = points.filter((point) => point.outcomes.some((outcome) => outcome.cause != null));
  const losing = points.filter((point) => point.sums.lost > 0);
  const failures = (side) => points.filter((point) => point.outcomes.at(side)?.status === "failed").length;
  const failed = (side, label) => failures(side) > 0 && [verdict("broken", asCount(failures(side))), label];
  return [
    tiles(
      [asCount(patterns.length), "patterns"],
      [asCount(points.length), "points"],
      models.length > 0 && [asCount(models.length), "models"],
      hasTimes && [asCount(points.filter((point) => point.time != null).length), "points measured"],
      comparison && failed(0, "failed in the base"),
      failed(-1, comparison ? "failed in the head" : "failed"),
      logarithms.length > 0 && [
        asFactor(Math.exp(total(logarithms) / logarithms.length)),
        "gap to a copy, geomean",
      ],
    ),
    sideBySide(
      bandwidthCard(points),
      models.length > 0 &&
        card(
          COST_TITLE,
          table(models, modelColumns, { sortBy: modelColumns[1].title, limit: 11 }),
          costLegend(),
        ),
    ),
    losing.length > 0 &&
      card(
        "Where most time is lost",
        table(losing, columnsOfPoints("name holds largest runs time placed bandwidth gap lost models"), {
          sortBy: "Lost",
          limit: 10,
        }),
      ),
    unmeasured.length > 0 &&
      card("Failed or skipped", table(unmeasured, columnsOfPoints("name base time models"), { limit: 10 })),
  ];
}
