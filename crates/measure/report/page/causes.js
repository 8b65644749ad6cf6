// What `explain` has found. Choosing a kernel marks its nodes and source lines, and choosing a node its kernel.

const asCause = (cause) => cause.replaceAll("_", " ");

/** Among the points whose first cause it is, if there are such. */
function exampleOf([cause, all]) {
  const bySize = sorted(all, (it) => it.point.bytes, 1).map((it) => it.point);
  return (bySize.find((point) => point.causes[0].cause === cause) ?? bySize[0]).name;
}

function causesView() {
  const found = explained.flatMap((point) => point.causes.map((it) => ({ ...it, point, gain: it.time_us * point.runs })));
  const causes = Object.entries(Object.groupBy(found, (it) => it.cause));
  const ranked = [
    textColumn("Cause", ([cause]) => asCause(cause)),
    numberColumn("To gain", ([, all]) => total(all.map((it) => it.gain)), asTime, "In one step of each model"),
    numberColumn("Points", ([, all]) => all.length),
    textColumn("Smallest example", exampleOf, (row) => link(exampleOf(row), "explained", exampleOf(row))),
  ];
  const causesOf = (point) => point.causes.map((it) => asCause(it.cause));
  const columns = [
    textColumn(
      "Point",
      (point) => point.name,
      (point) => link(point.name, "explained", point.name),
    ),
    numberColumn("Time", (point) => point.time, asTime),
    numberColumn("Copy", (point) => point.copy, asTime),
    numberColumn("Native", (point) => point.native, asTime),
    textColumn("Causes", (point) => causesOf(point).join(", ")),
  ];
  const isFound = (point, fits) => fits([point.name, ...causesOf(point)]);
  return [
    card("Causes", table(causes, ranked, { sortBy: "To gain" })),
    card(counted(explained.length, "point"), table(explained, columns, { isFound, hint: "Search points and causes" })),
  ];
}

function programCard(title, program, choose) {
  if (program.failure != null) return card(title, note(`None: ${program.failure}`));
  for (const [place, kernel] of program.kernels.entries()) {
    kernel.key = `${title}-${place}`;
    kernel.button = html("button", { click: () => choose(kernel), title: kernel.name }, String(place));
  }
  // Those of a library's kernel are not known.
  const moved = (key) => (kernel) => (kernel.read_bytes + kernel.written_bytes ? kernel[key] : null);
  const columns = [
    textColumn(
      "Kernel",
      (kernel) => program.kernels.indexOf(kernel),
      (kernel) => kernel.button,
    ),
    numberColumn("Time", (kernel) => kernel.time_us, asTime),
    numberColumn("Reads", moved("read_bytes"), asBytes),
    numberColumn("Writes", moved("written_bytes"), asBytes),
    numberColumn("Needed", moved("least_bytes"), asBytes),
    minor(numberColumn("Blocks", (kernel) => kernel.blocks)),
    minor(numberColumn("Registers", (kernel) => kernel.registers)),
    minor(numberColumn("Spilled", (kernel) => kernel.spilled_bytes, asBytes)),
    minor(numberColumn("Occupancy", (kernel) => kernel.occupancy, asShare, "What its blocks could fill of a multiprocessor")),
  ];
  return card(`${title}: ${asTime(program.time_us)}`, table(program.kernels, columns));
}

function findingCards({ causes, ladder, copy_us: copy }) {
  const evidence = (it) =>
    (it.kernels.length ? `kernel ${it.kernels[0]}: ` : "") +
    it.evidence +
    (it.kernels.length > 1 ? `; also ${it.kernels.slice(1).join(", ")}` : "");
  const findings = [
    textColumn("Cause", (it) => asCause(it.cause)),
    numberColumn("Time", (it) => it.time_us, asTime),
    textColumn("Evidence", evidence),
  ];
  const rungs = [
    textColumn("Rung", (it) => it.name),
    textColumn("Option", (it) => it.option),
    textColumn("Time", (it) => (it.time_us == null ? (it.failure ?? "the same code") : asTime(it.time_us))),
  ];
  const none = copy == null ? "There is no copy to set it against." : "It is at the memory's limit.";
  return sideBySide(
    card("Causes", causes.length ? table(causes, findings) : note(none)),
    ladder.length > 0 && card("The ladder", table(ladder, rungs)),
  );
}

async function explainedView(name) {
  const listed = explained.find((point) => point.name === name);
  if (!listed) return note(`${name} is not explained.`);
  const answer = await unpack(listed.code);
  const all = [...answer.inductor.kernels, ...answer.native.kernels];
  const point = points.find((point) => point.name === name);
  const graph = point?.pattern.graph && (await unpack(point.pattern.graph));
  const position = point?.pattern.points.indexOf(point);
  const detail = html("div", { id: "kernel" });

  function show(kernel) {
    all.forEach((it) => (it.button.ariaPressed = it === kernel));
    for (const it of drawn.querySelectorAll("[data-node]")) {
      it.classList.toggle("held", kernel.nodes.includes(it.dataset.node));
    }
    const code = html("div", { class: "code numbered diff" });
    showLines(code, kernel.text, 1, () => null);
    detail.replaceChildren(card(kernel.name, note(kernel.configuration), kernel.source_lines.map((it) => note(it)), code));
  }
  function choose(kernel) {
    remember({ kernel: kernel.key });
    show(kernel);
  }
  function chooseHolder(node) {
    const holder = all.find((kernel) => kernel.nodes.includes(node));
    if (holder) choose(holder);
  }

  const findings = findingCards(answer);
  const programs = [programCard("Inductor", answer.inductor, choose), programCard("Native", answer.native, choose)];
  const drawn = graph?.types[position]
    ? graphCards(graph, position, "Graph", chooseHolder)
    : note("No corpus gave this point's graph.");
  if (all.length) show(all.find((kernel) => kernel.key === remembered("kernel")) ?? all[0]);
  const title = html("h1", {}, name, tags([answer.device, `copy: ${asTime(answer.copy_us)}`]));
  return [title, findings, programs, drawn, detail];
}
