// The profile and the sums over it. Nothing here touches the page.
//
// The call tree is in preorder, so the subtree of node n is the nodes from n up to end[n]. Node 0
// is the root, and function 0 is <Total>. samples.h describes the encoding.

const TICKS = 65536;

function numberReader(base64) {
  const bytes = atob(base64);
  let at = 0;
  return () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes.charCodeAt(at++);
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  };
}

function readTree(next) {
  const size = next();
  const [fn, parent, end] = [0, 0, 0].map(() => new Int32Array(size));
  const path = [];
  for (let node = 0; node < size; node++) {
    const depth = next();
    fn[node] = next();
    parent[node] = depth ? path[depth - 1] : -1;
    path[depth] = node;
    end[node] = node + 1;
  }
  for (let node = size - 1; node > 0; node--)
    end[parent[node]] = Math.max(end[parent[node]], end[node]);
  return { size, fn, parent, end };
}

// The samples of one event in one thread.
function readSeries(next) {
  const [thread, event, size] = [next(), next(), next()];
  const [node, line, tick] = [0, 0, 0].map(() => new Int32Array(size));
  const weight = new Float64Array(size);
  for (let i = 0; i < size; i++) {
    node[i] = next();
    line[i] = next();
    tick[i] = next();
    weight[i] = next();
  }
  return { thread, event, size, node, line, tick, weight };
}

function readProfile(json, base64) {
  const next = numberReader(base64);
  const profile = JSON.parse(json);
  profile.tree = readTree(next);
  profile.series = Array.from({ length: next() }, () => readSeries(next));
  return profile;
}

// The ticks that one unit of an event's weight lasts. Only the states of a thread last at all.
function ticksPerUnit(profile, event) {
  return profile.events[event].state ? TICKS / profile.duration : 0;
}

// The part of a sample that lies in a range of ticks.
function overlap(end, length, [from, to]) {
  if (length < 1) return end >= from && end < to ? 1 : 0;
  return Math.max(0, Math.min(end, to) - Math.max(end - length, from)) / length;
}

// Sums a metric by node, function and line, over one thread and a range of ticks if given.
function weigh(profile, metric, thread, range) {
  const { tree } = profile;
  const self = new Float64Array(tree.size);
  const lines = new Float64Array(profile.lines.length);
  for (const series of profile.series) {
    const factor = metric.factors[series.event];
    if (!factor || (thread !== null && series.thread !== thread)) continue;
    const lasts = ticksPerUnit(profile, series.event);
    for (let i = 0; i < series.size; i++) {
      let weight = series.weight[i];
      weight *= range ? factor * overlap(series.tick[i], weight * lasts, range) : factor;
      self[series.node[i]] += weight;
      lines[series.line[i]] += weight;
    }
  }
  const total = self.slice();
  for (let node = tree.size - 1; node > 0; node--) total[tree.parent[node]] += total[node];

  const exclusive = new Float64Array(profile.functions.length);
  const inclusive = new SubtreeSums(profile, total);
  for (let node = 1; node < tree.size; node++) {
    exclusive[tree.fn[node]] += self[node];
    inclusive.add(tree.fn[node], node);
  }
  return { self, total, lines, exclusive, inclusive: inclusive.sums, all: total[0] };
}

// Adds subtrees, met in preorder, to functions. One inside another that the same function already
// has is left out, so that recursion counts a sample once.
class SubtreeSums {
  constructor(profile, total) {
    this.end = profile.tree.end;
    this.total = total;
    this.sums = new Float64Array(profile.functions.length);
    this.covered = new Int32Array(profile.functions.length);
  }

  add(fn, node) {
    if (node < this.covered[fn]) return;
    this.sums[fn] += this.total[node];
    this.covered[fn] = this.end[node];
  }
}

function neighbours(profile, weights, of) {
  const { size, fn, parent } = profile.tree;
  const callers = new SubtreeSums(profile, weights.total);
  const callees = new SubtreeSums(profile, weights.total);
  for (let node = 1; node < size; node++) {
    if (fn[node] === of) callers.add(fn[parent[node]], node);
    if (fn[parent[node]] === of) callees.add(fn[node], node);
  }
  return { callers: callers.sums, callees: callees.sums };
}

// The weight of the stacks that hold any of the marked functions.
function weightUnder({ tree }, weights, marked) {
  let sum = 0;
  for (let node = 1; node < tree.size; ) {
    if (marked[tree.fn[node]]) {
      sum += weights.total[node];
      node = tree.end[node];
    } else node++;
  }
  return sum;
}

// The places of an array's values that are not zero.
function nonZero(values) {
  const places = [];
  for (let i = 0; i < values.length; i++) if (values[i]) places.push(i);
  return places;
}

// A box of the flame graph is {fn, value, parent, open}, where open() makes its children. They are
// made only once they are wide enough to see, which is what keeps a huge tree quick.

function topDownBox(tree, weights, node = 0) {
  const open = () => {
    const children = [];
    for (let child = node + 1; child < tree.end[node]; child = tree.end[child])
      if (weights.total[child]) children.push(topDownBox(tree, weights, child));
    return children;
  };
  return { fn: tree.fn[node], value: weights.total[node], open };
}

// `nodes` are where the box's stacks go on towards the root, and `values` their weights.
function bottomUpBox(tree, fn, value, nodes, values) {
  const open = () => {
    const groups = new Map();
    for (let i = 0; i < nodes.length; i++) {
      const node = nodes[i];
      if (!node) continue;
      let group = groups.get(tree.fn[node]);
      if (!group) groups.set(tree.fn[node], (group = { value: 0, nodes: [], values: [] }));
      group.value += values[i];
      group.nodes.push(tree.parent[node]);
      group.values.push(values[i]);
    }
    return [...groups].map(([f, g]) => bottomUpBox(tree, f, g.value, g.nodes, g.values));
  };
  return { fn, value, open };
}

function rootBox({ tree }, weights, inverted) {
  if (!inverted) return topDownBox(tree, weights);
  const leaves = nonZero(weights.self);
  return bottomUpBox(tree, 0, weights.all, leaves, leaves.map((node) => weights.self[node]));
}

function childrenOf(box) {
  if (!box.children) {
    box.children = box.open().sort((a, b) => b.value - a.value || a.fn - b.fn);
    for (const child of box.children) child.parent = box;
    box.open = null;
  }
  return box.children;
}
