// One pattern: its points, and the graph and models of one of them.

async function patternView(name, id) {
  const pattern = patterns.find((pattern) => pattern.name === name);
  if (!pattern) return note(`There is no pattern ${name}.`);
  const position = id == null ? 0 : pattern.points.findIndex((point) => point.id === id);
  if (position < 0) return note(link(name, "pattern", name), ` has no point ${id}.`);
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
      ...columnsOfPoints("largest bytes runs base time placed copy change kernels bandwidth gap lost models"),
    ],
    { limit: Math.max(50, position + 10), isCurrent: (row) => row === point },
  );
  listed.classList.add("short");
  whenShown(listed, () => listed.querySelectorAll(".current").forEach((row) => reveal(row.closest(".scrolls"), row)));
  const users = table(
    point.uses,
    [
      textColumn(
        "Model",
        (use) => use.model.name,
        (use) => modelLink(use.model.name),
      ),
      numberColumn("Runs", (use) => use.runs),
      hasTimes && numberColumn("Time", (use) => use.time, asTime),
      hasTimes && numberColumn("Lost", (use) => use.lost, asTime, LOST_HELP),
      hasTimes && numberColumn("Share", (use) => quotient(use.time, use.model.time), asShare),
      hasTimes && textColumn("Of", (use) => basisOf(use.model)),
    ],
    { sortBy: "Runs", limit: 10 },
  );
  return [
    html("h1", {}, pattern.name, tags(pattern.tags)),
    card(counted(pattern.points.length, "point"), listed),
    explained.some((it) => it.name === point.name) && note(link("Why is it slow?", "explained", point.name)),
    point.packedDiff && (await diffCard(point)),
    graph?.types[position]
      ? graphCards(graph, position, `Graph at ${point.id}`)
      : note("No corpus gave this point's graph."),
    point.uses.length > 0 && card(`Models at ${point.id}`, users),
  ];
}
