// The tabs, what is said on every view, and which view an address means.

/** A title, the view of all, and the view of one, each under its route. */
const tabs = [
  patterns.length > 0 && ["Overview", { overview }],
  patterns.length > 0 && ["Patterns", { patterns: patternsView, pattern: patternView }],
  models.length > 0 && ["Models", { models: modelsView, model: modelView }],
  comparison && ["Movers", { movers: moversView }],
  explained.length > 0 && ["Causes", { causes: causesView, explained: explainedView }],
  traceDiff && ["Changes", { changes: changesView, change: changeView }],
  kernels.length > 0 && ["Kernels", { kernels: kernelsView, kernel: kernelView }],
].filter(Boolean);

function describeSweep([name, setup], index) {
  const [machine] = setup.machines;
  const facts = [
    setup.backend ?? setup.tool,
    ...new Set(setup.machines.map((machine) => machine.name)),
    machine?.torch && `torch ${machine.torch}`,
    machine?.triton && `triton ${machine.triton}`,
    setup.l2 && `L2 ${setup.l2}`,
    ...Object.entries(setup.inductor_config).map(
      ([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`,
    ),
  ];
  const role = comparison && ["base ", "head "][index];
  return html(
    "div",
    { title: setup.timestamp },
    role,
    html("b", {}, name),
    ` ${facts.filter(Boolean).join(" · ")}`,
  );
}

async function show() {
  const [hash, [route, ...names]] = [location.hash, currentRoute()];
  const current = tabs.find(([, views]) => Object.hasOwn(views, route)) ?? tabs[0];
  const views = current?.[1] ?? { empty: () => note("There is nothing to show.") };
  tablesInView = 0;
  const view = await (Object.hasOwn(views, route) ? views[route] : Object.values(views)[0])(...names);
  // The reader may have moved on while this view was unpacked.
  if (hash !== location.hash) return;
  const tabLink = (tab) =>
    html(
      "a",
      { href: address(Object.keys(tab[1])[0]), "aria-current": tab === current ? "page" : null },
      tab[0],
    );
  document.querySelector("nav").replaceChildren(...tabs.map(tabLink));
  const warnings = data.warnings.map((warning) => html("p", { class: "warning" }, warning));
  document.querySelector("main").replaceWith(html("main", { "data-address": hash }, warnings, view));
  scrollTo(0, 0);
}

document.querySelector("header").append(html("div", { class: "sweeps" }, data.sweeps.map(describeSweep)));
addEventListener("hashchange", show);
show();
