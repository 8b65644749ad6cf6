// The kernels of a trace: source beside IR. Choosing a line in either marks all that belong to its source line.

function kernelsView() {
  return card(
    counted(kernels.length, "compiled kernel"),
    table(
      kernels,
      [
        textColumn(
          "Kernel",
          (kernel) => kernel.name,
          (kernel) => link(kernel.name || "(no name)", "kernel", kernel.hash),
        ),
        textColumn("Variant", (kernel) => kernel.hash.slice(0, 12)),
        numberColumn("Launches", (kernel) => kernel.launches),
        numberColumn("Warps", (kernel) => kernel.warps),
        numberColumn("Stages", (kernel) => kernel.pipeline_stages),
        numberColumn("Shared memory", (kernel) => kernel.shared_bytes, asBytes),
      ],
      { isFound: (kernel, fits) => fits([kernel.name, kernel.hash]), hint: "Search kernels" },
    ),
  );
}

/** `originOf` gives the source line for a line's number, if it is linked to one. */
function showLines(pane, text, firstLine, originOf) {
  const lines = text
    .trimEnd()
    .split("\n")
    .map((line, index) => {
      const origin = originOf(firstLine + index);
      const kind = origin == null ? "line" : "line linked";
      return html("div", { class: kind, "data-number": firstLine + index, "data-origin": origin }, line);
    });
  focusable(lines.filter((line) => line.dataset.origin != null));
  pane.replaceChildren();
  fill(pane, {}, lines).scrollTop = 0;
}

async function kernelView(hash) {
  const kernel = kernels.find((kernel) => kernel.hash === hash);
  if (!kernel) return note(`There is no kernel ${hash}.`);
  const { file, first_line: firstLine, source, stages, python } = await unpack(kernel.code);
  const panes = ["source", "ir"].map((id) => html("div", { id, class: "code numbered pane" }));
  let chosen = remembered("line");

  function mark(clickedPane) {
    for (const pane of panes) {
      for (const line of pane.children) line.classList.toggle("chosen", line.dataset.origin === chosen);
      const first = pane.querySelector(".chosen");
      if (first && pane !== clickedPane) reveal(pane, first);
    }
  }

  function showStage(index) {
    const [name, text] = stages[index];
    const lines = Object.entries(python).flatMap(([origin, users]) =>
      (users[`${name}_lines`] ?? []).map((line) => [Number(line), origin]),
    );
    const origins = new Map(lines);
    showLines(panes[1], text, 1, (line) => origins.get(line));
    buttons.forEach((button, at) => (button.ariaPressed = at === index));
    mark(panes[0]);
  }

  for (const pane of panes) {
    pane.addEventListener("click", ({ target }) => {
      chosen = target.dataset.origin ?? null;
      remember({ line: chosen });
      mark(pane);
    });
  }
  const buttons = stages.map(([name], index) => {
    const click = () => {
      remember({ ir: name });
      showStage(index);
    };
    return html("button", { click }, name.toUpperCase());
  });
  if (source != null) showLines(panes[0], source, firstLine, (line) => (line in python ? line : null));
  const stage = stages.findIndex(([name]) => name === remembered("ir"));
  if (stages.length) showStage(Math.max(0, stage));
  whenShown(panes[stages.length ? 1 : 0], () => mark(null));
  return [
    html("h1", {}, kernel.name, tags([kernel.hash.slice(0, 12)])),
    sideBySide(
      card("Source", source == null ? note("The trace does not hold it.") : [panes[0], note(file)]),
      card(
        ["IR", buttons],
        stages.length
          ? [panes[1], note("Click a line with a bar to see where it comes from, or what it becomes.")]
          : note("The trace does not hold it."),
      ),
    ),
  ];
}
