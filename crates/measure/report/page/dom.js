// Building elements. Strings become text nodes, so nothing from an input is ever read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const note = (...text) => html("p", { class: "note" }, text);

const card = (title, ...body) => html("section", { class: "card" }, html("h2", {}, title), body);

const sideBySide = (...cards) => html("div", { class: "side-by-side" }, cards);

const tags = (names) => names.map((name) => html("span", { class: "tag" }, name));

const legend = (entries) =>
  html(
    "div",
    { class: "legend" },
    entries.map(([kind, text]) => html("span", {}, html("i", { class: kind }), text)),
  );

/** Each of `figures` is a value and what it is, or false. */
function tiles(...figures) {
  const tile = ([value, label]) => html("div", { class: "card" }, html("strong", {}, value), label);
  return html("div", { class: "tiles" }, figures.filter(Boolean).map(tile));
}

/** Brings `element` to the middle of `pane` without moving the page. */
function reveal(pane, element) {
  const [outer, inner] = [pane.getBoundingClientRect(), element.getBoundingClientRect()];
  pane.scrollTop += inner.top - outer.top - outer.height / 2;
}

/** Makes `items` one stop of the Tab key. Arrows move among them, and Enter or the space bar clicks. */
function focusable(items) {
  const steps = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1, Home: -Infinity, End: Infinity };
  let current = items[0];
  items.forEach((item, index) => {
    const focus = () => {
      current.tabIndex = -1;
      (current = item).tabIndex = 0;
    };
    const keydown = (event) => {
      if (event.key in steps) items[Math.max(0, Math.min(items.length - 1, index + steps[event.key]))].focus();
      else if (["Enter", " "].includes(event.key)) item.dispatchEvent(new MouseEvent("click", { bubbles: true }));
      else return;
      event.preventDefault();
    };
    fill(item, { tabindex: index ? -1 : 0, role: "button", focus, keydown }, []);
  });
}

/** Does `action` once `element` is in the page and has a size. */
function whenShown(element, action) {
  const observer = new ResizeObserver(() => {
    if (!element.clientWidth) return;
    observer.disconnect();
    action();
  });
  observer.observe(element);
}
