// The table of all patterns.

function patternsView() {
  /** The first point at which a search finds the pattern. */
  const foundPoint = ({ name, tags, operators, points }, fits) =>
    points.find((point) => fits([name, ...tags, ...operators, point.id, point.largest, ...modelsOf(point)]));
  const patternLink = (pattern, fits) => pointLink(foundPoint(pattern, fits), pattern.name);
  return card(
    counted(patterns.length, "pattern"),
    table(
      patterns,
      [
        textColumn(
          "Pattern",
          (pattern) => pattern.name,
          patternLink,
        ),
        textColumn(
          "Holds",
          (pattern) => pattern.tags[0],
          (pattern) => tags(pattern.tags),
        ),
        minor(numberColumn("Nodes", (pattern) => pattern.nodes)),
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
            (pattern, fits) => someModels([...new Set([...modelsOf(foundPoint(pattern, fits)), ...pattern.models])]),
          ),
      ],
      {
        sortBy: hasTimes ? "Time" : "Bytes",
        isFound: foundPoint,
        hint: "Search by name, operator, model or type, such as: softmax bert bf16",
      },
    ),
  );
}
