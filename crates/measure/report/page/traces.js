// Two traces: what is added, gone and changed, with each changed text beside its earlier one.

const stateOf = (pair) => (pair.parts.length ? "changed" : pair.retuned.length ? "retuned" : "same");

function changesView() {
  const { added, gone, pairs } = traceDiff;
  const paired = pairs.map((pair, index) => ({ ...pair, index, state: stateOf(pair) }));
  const rows = [
    ...gone.map((name) => ({ names: [name, ""], state: "gone", parts: [] })),
    ...added.map((name) => ({ names: ["", name], state: "added", parts: [] })),
    ...sorted(paired, (pair) => pair.state, 1),
  ];
  const columns = [
    textColumn(
      "Change",
      (row) => row.state,
      (row) => (["changed", "retuned"].includes(row.state) ? link(row.state, "change", row.index) : row.state),
    ),
    textColumn("Before", (row) => row.names[0]),
    textColumn("After", (row) => row.names[1]),
    textColumn("In", (row) => row.parts.join(", ")),
  ];
  const isFound = (row, fits) => fits([row.state, ...row.names, ...row.parts]);
  const order = note("Before is the first trace that was given, and After the second.");
  return card(counted(rows.length, "kernel"), order, table(rows, columns, { isFound, hint: "Search kernels" }));
}

/** The two sides of a unified diff, padded so that the lines they share stay level. */
function bothSides(diff) {
  const sides = [[], []];
  const line = (kind, text) => html("div", { class: `line ${kind}` }, text);
  const level = () => {
    const length = Math.max(...sides.map((side) => side.length));
    for (const side of sides) while (side.length < length) side.push(line("", ""));
  };
  for (const text of diff.trimEnd().split("\n")) {
    if (text[0] === "-") sides[0].push(line("removed", text.slice(1)));
    else if (text[0] === "+") sides[1].push(line("added", text.slice(1)));
    else {
      level();
      sides.forEach((side) => side.push(text[0] === "@" ? line("hunk", text) : line("", text.slice(1))));
    }
  }
  level();
  return html(
    "div",
    { class: "code diff halves" },
    sides.map((side, place) => html("div", {}, line("hunk", ["Before", "After"][place]), side)),
  );
}

async function changeView(index) {
  const pair = traceDiff.pairs[Number(index)];
  if (!pair) return note(`There is no pair ${index}.`);
  const differences = await unpack(pair.packedDiff);
  const columns = [textColumn("Part", (it) => it.part), textColumn("Change", (it) => it.summary)];
  return [
    html("h1", {}, [...new Set(pair.names)].join(", now ")),
    pair.retuned.length > 0 && note(`The autotuner chose otherwise: ${pair.retuned.join(", ")}`),
    differences.length > 0 && card("What differs", table(differences, columns)),
    differences.filter((it) => it.diff).map((it) => card(it.part, bothSides(it.diff))),
  ];
}
