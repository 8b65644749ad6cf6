// Places a graph in layers from top to bottom. Each node has a `width` and `inputs`, which are earlier nodes.

const NODE_HEIGHT = 36;
const LAYER_HEIGHT = 60;
const NODE_GAP = 14;
const SWEEPS = 5;
/** Past this many bends, long edges are drawn straight, to keep huge graphs quick. */
const MAX_BENDS = 20000;

/** Gives each node `x` and `y`, its centre. Returns the size, and each edge as the places that it passes. */
function layOut(nodes) {
  assignLayers(nodes);
  const { layers, edges } = route(nodes);
  for (let sweep = 0; sweep < 2 * SWEEPS; sweep++) {
    if (sweep % 2) layers.forEach((layer) => align(layer, "above"));
    else layers.toReversed().forEach((layer) => align(layer, "below"));
  }
  const places = layers.flat();
  const [left, right] = extent(places.flatMap(({ x, width }) => [x - width / 2, x + width / 2]));
  for (const place of places) {
    place.x += NODE_GAP - left;
    place.y = (place.layer + 0.5) * LAYER_HEIGHT;
  }
  return { edges, width: right - left + 2 * NODE_GAP, height: layers.length * LAYER_HEIGHT };
}

function assignLayers(nodes) {
  for (const node of nodes)
    node.layer = node.inputs.reduce((layer, input) => Math.max(layer, input.layer + 1), 0);
  // Each node then sinks to just above its first user, so that a weight stands beside the place where it is used.
  for (const node of nodes.toReversed()) {
    node.layer = node.lowest ?? node.layer;
    for (const input of node.inputs) input.lowest = Math.min(input.lowest ?? Infinity, node.layer - 1);
  }
}

/** An edge gets a bend in each layer that it crosses. The edges from one node share theirs. */
function route(nodes) {
  const layers = range(extent(nodes.map((node) => node.layer))[1] + 1, () => []);
  const add = (place) => {
    layers[place.layer].push(Object.assign(place, { x: 0, above: [], below: [] }));
    return place;
  };
  const join = (upper, lower) => {
    upper.below.push(lower);
    lower.above.push(upper);
  };
  const edges = [];
  let bends = 0;
  for (const node of nodes) {
    node.trunk = [add(node)];
    for (const { trunk, layer } of node.inputs) {
      while (layer + trunk.length < node.layer && bends++ < MAX_BENDS) {
        trunk.push(add({ layer: layer + trunk.length, width: 0 }));
        join(trunk.at(-2), trunk.at(-1));
      }
      const passed = trunk.slice(0, node.layer - layer);
      join(passed.at(-1), node);
      edges.push([...passed, node]);
    }
  }
  return { layers, edges };
}

/** Moves each place as near to its neighbours on `side` as it can get without overlapping another. */
function align(layer, side) {
  for (const place of layer) {
    place.wanted = place[side].length ? total(place[side].map(({ x }) => x)) / place[side].length : place.x;
  }
  layer.sort((a, b) => a.wanted - b.wanted);
  // Places that would collide form a block, which stands at the mean of their wishes.
  const blocks = [];
  let used = 0;
  for (const place of layer) {
    place.offset = used + place.width / 2;
    used += place.width + NODE_GAP;
    const block = { count: 1, sum: place.wanted - place.offset };
    while (blocks.length && blocks.at(-1).sum / blocks.at(-1).count > block.sum / block.count) {
      const { count, sum } = blocks.pop();
      block.count += count;
      block.sum += sum;
    }
    blocks.push(block);
  }
  const shifts = blocks.flatMap(({ count, sum }) => range(count, () => sum / count));
  layer.forEach((place, index) => (place.x = shifts[index] + place.offset));
}
