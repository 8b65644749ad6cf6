// The address: `#route/name?key=value`. The keys hold the searches, orders and marks of the view.

const address = (...route) => `#${route.map(encodeURIComponent).join("/")}`;

const link = (text, ...route) => html("a", { href: address(...route) }, text);

function currentRoute() {
  try {
    return location.hash.slice(1).split("?")[0].split("/").map(decodeURIComponent);
  } catch {
    return [];
  }
}

const viewSettings = () => new URLSearchParams(location.hash.split("?")[1]);

const remembered = (key) => viewSettings().get(key);

/** Adds no step to the history. A null takes its key out. */
function remember(changes) {
  const settings = viewSettings();
  for (const [key, value] of Object.entries(changes)) {
    if (value == null) settings.delete(key);
    else settings.set(key, value);
  }
  const route = location.hash.split("?")[0] || "#";
  history.replaceState(null, "", settings.size ? `${route}?${settings}` : route);
  document.querySelector("main").dataset.address = location.hash;
}
