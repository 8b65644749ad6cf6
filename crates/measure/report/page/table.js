// A table that sorts, searches, and builds only the rows that it shows.

const MORE_ROWS = 200;

const textColumn = (title, value, cell = value) => ({ title, value, cell, isText: true });

const numberColumn = (title, value, format = asCount, help = null) => ({
  title,
  help,
  value,
  cell: (row) => format(value(row), row),
});

/** Unknown values come last in both directions. */
function sorted(rows, value, direction) {
  const keyed = rows.map((row) => [value(row), row]);
  keyed.sort(([a], [b]) => (a == null) - (b == null) || direction * ((a > b) - (a < b)));
  return keyed.map(([, row]) => row);
}

/**
 * `columns` may hold false for one that does not apply. `sortBy` is a title. `words` gives the text to search in
 * a row. `state` keeps the order and the search for the reader's return.
 */
function table(rows, columns, { sortBy, limit = 50, words, hint, state = {}, isCurrent } = {}) {
  columns = columns.filter(Boolean);
  const firstDirection = (title) => (columns.find((column) => column.title === title)?.isText ? 1 : -1);
  Object.assign(state, { sortBy, direction: firstDirection(sortBy), query: "", limit, ...state });
  const [body, footer] = [html("tbody"), html("p", { class: "note" })];
  const kind = (column) => (column.isText ? "text" : "number");
  const change = (changes) => {
    Object.assign(state, changes);
    draw();
  };

  const headings = columns.map((column) => {
    const { title, help } = column;
    const click = () =>
      change({ sortBy: title, direction: state.sortBy === title ? -state.direction : firstDirection(title) });
    return html("th", { class: kind(column), title: help }, html("button", { click }, title));
  });

  function matching() {
    const terms = state.query.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (text) => terms.every((term) => text.includes(term));
    return terms.length ? rows.filter((row) => fits(words(row).join(" ").toLowerCase())) : rows;
  }

  function draw() {
    const column = columns.find(({ title }) => title === state.sortBy);
    const found = column ? sorted(matching(), column.value, state.direction) : matching();
    const line = (row) =>
      html(
        "tr",
        { class: isCurrent?.(row) ? "current" : null },
        columns.map((column) => html("td", { class: kind(column) }, column.cell(row))),
      );
    body.replaceChildren(...found.slice(0, state.limit).map(line));
    headings.forEach((heading, index) => {
      heading.ariaSort = columns[index] !== column ? null : state.direction > 0 ? "ascending" : "descending";
    });
    const hasMore = found.length > state.limit;
    const more = html("button", { click: () => change({ limit: state.limit + MORE_ROWS }) }, "Show more");
    const count = hasMore
      ? `${asCount(state.limit)} of ${asCount(found.length)} rows `
      : counted(found.length, "row");
    footer.replaceChildren(count, hasMore ? more : "");
    footer.hidden = !hasMore && !state.query;
  }

  draw();
  const input = (event) => change({ query: event.target.value, limit });
  return html(
    "div",
    { class: "table" },
    words &&
      html("input", { type: "search", placeholder: hint, "aria-label": hint, value: state.query, input }),
    html("div", { class: "scrolls" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)),
    footer,
  );
}
