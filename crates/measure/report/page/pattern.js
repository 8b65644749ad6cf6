// One pattern: its points, and the graph and models of one of them.

async function patternView(name, id) {
  const pattern = patterns.find((pattern) => pattern.name === name);
  if (!pattern) return note(`There is no pattern ${name}.`);
  const position = Math.max(
    0,
    pattern.points.findIndex((point) => point.id === id),
  );
  const point = pattern.points[position];
  const graph = pattern.graph && (await unpack(pattern.graph));
  const listed = table(
    pattern.points,
    [
      textColumn(
        "Point",
        (point) => point.id,
        (point) => pointLink(point, point.id),
      ),
      ...columnsOfPoints("largest bytes runs base time change kernels bandwidth gap models"),
    ],
    { limit: Math.max(6, position + 1), isCurrent: (row) => row === point },
  );
  const users = table(
    point.uses,
    [
      textColumn(
        "Model",
        (use) => use.model.name,
        (use) => modelLink(use.model.name),
      ),
      numberColumn("Runs", (use) => use.runs),
      hasTimes && numberColumn("Time", (use) => times(point.time, use.runs), asTime),
      hasTimes &&
        numberColumn(
          "Of its measured time",
          (use) => quotient(times(point.time, use.runs), use.model.time),
          asShare,
        ),
    ],
    { sortBy: "Runs", limit: 10 },
  );
  return [
    html("h1", {}, pattern.name, tags(pattern.tags)),
    card(counted(pattern.points.length, "point"), listed),
    point.packedDiff && (await diffCard(point)),
    graph?.types[position]
      ? graphCards(graph, position, `Graph at ${point.id}`)
      : note("No corpus gave this point's graph."),
    point.uses.length > 0 && card(`Models at ${point.id}`, users),
  ];
}
