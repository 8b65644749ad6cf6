// What `ab` has found in the code.

async function diffCard(point) {
  const { diff, causes, fault } = await unpack(point.packedDiff);
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  const line = (text) => html("div", { class: `line ${kinds[text[0]] ?? ""}` }, text);
  return card(
    `Changed code at ${point.id}`,
    point.numerics && note(`Results: ${point.numerics}${fault ? `: ${fault}` : "."}`),
    causes.length > 0 && note(`What runs it differs: ${causes.join(", ")}`),
    diff && html("div", { class: "code diff" }, diff.trimEnd().split("\n").map(line)),
  );
}

function codeCards(columns) {
  const { code } = comparison;
  if (!code || code.same + code.changed === 0) return [];
  if (!code.changed) return note(`It fired on nothing: the code is the same for ${counted(code.same, "point")}.`);
  const byName = new Map(points.map((point) => [point.name, point]));
  return code.groups.map((group) =>
    card(
      `Code of ${counted(group.points.length, "point")}: ${group.marks.slice(0, 6).join(", ") || "various changes"}`,
      table(group.points.map((name) => byName.get(name)).filter(Boolean), columnsOfPoints(columns), { limit: 5 }),
    ),
  );
}
