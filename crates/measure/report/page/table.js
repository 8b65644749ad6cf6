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

/** It is hidden in a narrow window. */
const minor = (column) => column && { ...column, isMinor: true };

/** Whether `words` hold each term of `query`. A type must start a word, so that `f16` does not find `bf16`. */
function searchFor(query) {
  const tests = (query.toLowerCase().match(/\S+/g) ?? []).map((term) => {
    const isType = /^(bf|[fiubc])\d/.test(term);
    return (text) => (isType ? ` ${text}`.includes(` ${term}`) : text.includes(term));
  });
  return (words) => tests.every((test) => test(words.join(" ").toLowerCase()));
}

/** Tells the tables of one view apart in its address. */
let tablesInView = 0;

/**
 * `columns` may hold false for one that does not apply. `sortBy` is a title. `isFound` says whether a search, which
 * is a test of words, finds a row. Cells get that test too.
 */
function table(rows, columns, { sortBy, limit = 50, isFound, hint, isCurrent } = {}) {
  columns = columns.filter(Boolean);
  const firstDirection = (title) => (columns.find((column) => column.title === title)?.isText ? 1 : -1);
  const first = { sort: sortBy, direction: firstDirection(sortBy), search: "", rows: limit };
  const number = tablesInView++ || "";
  const state = {};
  for (const [key, value] of Object.entries(first)) {
    const text = remembered(key + number);
    state[key] = typeof value === "number" ? Number(text) || value : (text ?? value);
  }
  const [body, footer] = [html("tbody"), html("p", { class: "note" })];
  const kind = (column) => (column.isText ? "text" : "number") + (column.isMinor ? " minor" : "");
  const change = (changes) => {
    Object.assign(state, changes);
    const entries = Object.entries(state).map(([key, value]) => [key + number, value === first[key] ? null : value]);
    remember(Object.fromEntries(entries));
    draw();
  };

  const headings = columns.map((column) => {
    const { title, help } = column;
    const click = () =>
      change({ sort: title, direction: state.sort === title ? -state.direction : firstDirection(title) });
    return html("th", { class: kind(column), title: help }, html("button", { click }, title));
  });

  function draw() {
    const [column, fits] = [columns.find(({ title }) => title === state.sort), searchFor(state.search)];
    const matching = isFound ? rows.filter((row) => isFound(row, fits)) : rows;
    const found = column ? sorted(matching, column.value, state.direction) : matching;
    const line = (row) =>
      html(
        "tr",
        { class: isCurrent?.(row) ? "current" : null },
        columns.map((column) => html("td", { class: kind(column) }, column.cell(row, fits))),
      );
    body.replaceChildren(...found.slice(0, state.rows).map(line));
    headings.forEach((heading, index) => {
      heading.ariaSort = columns[index] !== column ? null : state.direction > 0 ? "ascending" : "descending";
    });
    const hasMore = found.length > state.rows;
    const more = html("button", { click: () => change({ rows: state.rows + MORE_ROWS }) }, "Show more");
    const count = hasMore
      ? `${asCount(state.rows)} of ${asCount(found.length)} rows `
      : counted(found.length, "row");
    footer.replaceChildren(count, hasMore ? more : "");
    footer.hidden = !hasMore && !state.search;
  }

  draw();
  const input = (event) => change({ search: event.target.value, rows: limit });
  return html(
    "div",
    { class: "table" },
    isFound &&
      html("input", { type: "search", placeholder: hint, "aria-label": hint, value: state.search, input }),
    html("div", { class: "scrolls" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)),
    footer,
  );
}
