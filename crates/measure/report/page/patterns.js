// The table of all patterns.

const patternsState = {};

function patternsView() {
  const words = (pattern) => [
    pattern.name,
    ...pattern.tags,
    ...pattern.operators,
    ...pattern.models,
    ...pattern.points.flatMap((point) => [point.id, point.largest]),
  ];
  return card(
    counted(patterns.length, "pattern"),
    table(
      patterns,
      [
        textColumn(
          "Pattern",
          (pattern) => pattern.name,
          (pattern) => link(pattern.name, "pattern", pattern.name),
        ),
        textColumn(
          "Holds",
          (pattern) => pattern.tags[0],
          (pattern) => tags(pattern.tags),
        ),
        numberColumn("Nodes", (pattern) => pattern.nodes),
        numberColumn("Points", (pattern) => pattern.points.length),
        numberColumn("Runs", (pattern) => pattern.runs, asCount, "How often the models run its points"),
        numberColumn("Bytes", (pattern) => pattern.bytes, asBytes, "Over all runs"),
        hasTimes &&
          numberColumn("Time", (pattern) => pattern.time, asTime, "Over all runs of its measured points"),
        hasTimes && numberColumn("Lost", (pattern) => pattern.lost, asTime, LOST_HELP),
        hasTimes && numberColumn("Gap", (pattern) => pattern.gap, asGap, GAP_HELP),
        models.length > 0 &&
          textColumn(
            "Models",
            (pattern) => pattern.models[0],
            (pattern) => someModels(pattern.models),
          ),
      ],
      {
        sortBy: hasTimes ? "Time" : "Bytes",
        words,
        hint: "Search by name, operator, model or type, such as: softmax bert bf16",
        state: patternsState,
      },
    ),
  );
}
