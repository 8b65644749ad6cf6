// A pattern's graph at one point, drawn and as code. Choosing a value in either marks it in both.

const CHARACTER_WIDTH = 6.7;
const SMALLEST_SCALE = 0.55;
const NODE_KINDS = ["input", "pointwise", "reduction", "view", "other"];

/** The parameters and calls at the point, with constant parameters written into the calls. */
function valuesAt(graph, position) {
  const constants = new Map(graph.params.map((name, index) => [name, graph.constants[position][index]]));
  const params = graph.params.map((name) => ({ name, short: name, kind: "input", inputs: [] }));
  const values = [...params, ...graph.nodes].map((value, index) => ({
    ...value,
    type: graph.types[position][index],
    isConstant: constants.get(value.name) != null,
    arguments: value.arguments?.replace(/'[^']*'|[\w.]+=?/g, (word) => constants.get(word) ?? word),
  }));
  for (const value of values) {
    value.inputs = [...new Set(value.inputs)]
      .map((index) => values[index])
      .filter((input) => !input.isConstant);
    value.width = 18 + CHARACTER_WIDTH * Math.max(value.short.length, 0.9 * value.type.length);
  }
  const outputs = graph.outputs.map((index) => values[index]);
  outputs.forEach((output) => (output.isOutput = true));
  return { values: values.filter((value) => !value.isConstant), outputs };
}

function edgePath([first, ...others]) {
  let [x, y] = [first.x, first.y + NODE_HEIGHT / 2];
  let path = `M${x},${y}`;
  for (const place of others) {
    const top = place.y - NODE_HEIGHT / 2;
    path += `C${x},${(y + top) / 2} ${place.x},${(y + top) / 2} ${place.x},${top}`;
    [x, y] = [place.x, place.y + NODE_HEIGHT / 2];
    if (!place.width) path += `V${y}`;
  }
  return path;
}

function drawNode(value, click) {
  const { name, x, y, width, kind, isOutput } = value;
  return svg(
    "g",
    { class: `node ${kind}${isOutput ? " output" : ""}`, transform: `translate(${x},${y})`, "data-node": name, click },
    svg("title", {}, name),
    svg("rect", {
      x: -width / 2,
      y: -NODE_HEIGHT / 2,
      width,
      height: NODE_HEIGHT,
      rx: kind === "input" ? 14 : 5,
    }),
    svg("text", { y: value.type ? -2 : 4 }, value.short),
    svg("text", { class: "type", y: 12 }, value.type),
  );
}

function codeLine(value, click) {
  return html(
    "div",
    { class: "line linked", "data-node": value.name, click },
    value.name,
    value.type && html("span", { class: "faint" }, `: ${value.type}`),
    value.operator && [" = ", html("b", {}, value.operator), `(${value.arguments})`],
  );
}

/** A pane for `picture`, which opens with `startX` in its middle, and the buttons that scale it. */
function zoomable(picture, width, height, startX) {
  const pane = html("div", { class: "graph pane" }, picture);
  const scale = () => picture.clientWidth / width;
  const show = (newScale, x, y) => {
    picture.style.width = `${newScale * width}px`;
    pane.scrollTo(x * newScale - pane.clientWidth / 2, y * newScale - pane.clientHeight / 2);
  };
  const zoom = (newScale) =>
    show(
      newScale,
      (pane.scrollLeft + pane.clientWidth / 2) / scale(),
      (pane.scrollTop + pane.clientHeight / 2) / scale(),
    );
  const button = (text, newScale) => html("button", { click: () => zoom(newScale()) }, text);
  const opening = () => show(Math.max(SMALLEST_SCALE, Math.min(1, pane.clientWidth / width)), startX, 0);
  whenShown(pane, () => requestAnimationFrame(opening));
  const fitting = () => Math.min(1, pane.clientWidth / width, pane.clientHeight / height);
  return [pane, [button("−", () => scale() / 1.4), button("+", () => scale() * 1.4), button("Fit", fitting)]];
}

function graphCards(graph, position, title, onChoice = () => {}) {
  const { values, outputs } = valuesAt(graph, position);
  if (!values.length) return note("This graph is empty.");
  const { edges, width, height } = layOut(values);
  const paths = edges.map((edge) => svg("path", { d: edgePath(edge) }));
  const choose = (chosen) => {
    for (const value of values) {
      for (const element of [value.shape, value.line]) element.classList.toggle("chosen", value === chosen);
    }
    edges.forEach((edge, index) =>
      paths[index].classList.toggle("chosen", edge[0] === chosen || edge.at(-1) === chosen),
    );
  };
  for (const value of values) {
    value.shape = drawNode(value, () => {
      choose(value);
      remember({ node: value.name });
      onChoice(value.name);
      reveal(code, value.line);
    });
    value.line = codeLine(value, () => {
      choose(value);
      remember({ node: value.name });
      onChoice(value.name);
      value.shape.scrollIntoView({ block: "nearest", inline: "center" });
    });
  }
  for (const form of ["shape", "line"]) focusable(values.map((value) => value[form]));
  const marked = values.find((value) => value.name === remembered("node"));
  choose(marked);
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}` },
    paths,
    values.map((value) => value.shape),
  );
  const [pane, zoomButtons] = zoomable(picture, width, height, sorted(values, (value) => value.y, 1)[0].x);
  const code = html(
    "div",
    { class: "code pane" },
    values.map((value) => [
      value.source && html("div", { class: "line faint", "data-node": value.name }, `# ${value.source}`),
      value.line,
    ]),
    html("div", { class: "line" }, `return ${outputs.map((output) => output.name).join(", ")}`),
  );
  if (marked) whenShown(code, () => reveal(code, marked.line));
  const kinds = [...NODE_KINDS.map((kind) => [`node ${kind}`, kind]), ["node output", "returned"]];
  return sideBySide(card([title, zoomButtons], pane, legend(kinds)), card("Code", code));
}
