// Places a graph in the plane, the same way every time. Each connected piece is laid out so that
// distances on the page follow those along the links, which opens up loops and straightens flares.
// The pieces are then packed side by side.

/* exported layOutGraph */

const MOST_PIVOTS = 120; // a larger piece keeps its distances to only this many of its nodes
const ROUNDS = 40;

// The number of links on the way from `start` to each node that it reaches.
function hopsFrom(start, neighbours) {
  const hops = new Map([[start, 0]]);
  for (const [node, far] of hops) {
    for (const next of neighbours[node]) if (!hops.has(next)) hops.set(next, far + 1);
  }
  return hops;
}

function findPieces(neighbours) {
  const pieces = [], seen = new Set();
  neighbours.forEach((_, start) => {
    if (seen.has(start)) return;
    pieces.push([...hopsFrom(start, neighbours).keys()]);
    pieces[pieces.length - 1].forEach((node) => seen.add(node));
  });
  return pieces;
}

// [a, b, hops] for the pairs whose distance is kept: linked ones, and each with a pivot. The next
// pivot is always the node farthest from those so far.
function choosePairs(piece, neighbours) {
  const pairs = [], gaps = new Map(piece.map((node) => [node, Infinity]));
  for (let count = Math.min(piece.length, MOST_PIVOTS); count > 0; count--) {
    const pivot = piece.reduce((a, b) => (gaps.get(b) > gaps.get(a) ? b : a));
    for (const [node, hops] of hopsFrom(pivot, neighbours)) {
      if (hops > 1 && gaps.get(node) > 0) pairs.push([pivot, node, hops]);
      gaps.set(node, Math.min(gaps.get(node), hops));
    }
  }
  for (const a of piece) for (const b of neighbours[a]) if (a < b) pairs.push([a, b, 1]);
  return pairs;
}

// Stochastic gradient descent on the stress: each pair in turn moves toward its distance, by ever
// smaller steps.
function relax(pairs, {xs, ys}, random) {
  for (let i = pairs.length - 1; i > 0; i--) {
    const other = Math.floor(random() * (i + 1));
    [pairs[i], pairs[other]] = [pairs[other], pairs[i]];
  }
  const flat = Int32Array.from(pairs.flat());
  const first = pairs.reduce((most, pair) => Math.max(most, pair[2]), 1) ** 2;
  for (let round = 0; round < ROUNDS; round++) {
    const step = first * (0.02 / first) ** (round / (ROUNDS - 1));
    for (let i = 0; i < flat.length; i += 3) {
      const a = flat[i], b = flat[i + 1], hops = flat[i + 2];
      const dx = xs[a] - xs[b], dy = ys[a] - ys[b], length = Math.sqrt(dx * dx + dy * dy) || 1;
      const share = Math.min(step / (hops * hops), 1) * (length - hops) / (2 * length);
      xs[a] -= share * dx;
      ys[a] -= share * dy;
      xs[b] += share * dx;
      ys[b] += share * dy;
    }
  }
}

// Pushes apart the discs that cover each other. Sorted by x, each need only look a little ahead.
function separate(piece, {xs, ys, radii}) {
  const sorted = [...piece], widest = Math.max(...piece.map((node) => radii[node]));
  for (let round = 0; round < ROUNDS; round++) {
    sorted.sort((a, b) => xs[a] - xs[b]);
    sorted.forEach((a, i) => {
      for (let j = i + 1; j < sorted.length && xs[sorted[j]] - xs[a] < 2.3 * widest; j++) {
        const b = sorted[j], dx = xs[b] - xs[a], dy = ys[b] - ys[a];
        const length = Math.sqrt(dx * dx + dy * dy) || 1;
        const share = (1.15 * (radii[a] + radii[b]) - length) / (2 * length);
        if (share <= 0) continue;
        xs[a] -= share * dx;
        ys[a] -= share * dy;
        xs[b] += share * dx;
        ys[b] += share * dy;
      }
    });
  }
}

// Lays the piece along its long axis, with `trend` rising to the right, and its corner at 0.
function straighten(piece, {xs, ys, radii}, trend) {
  const mean = (of) => piece.reduce((sum, node) => sum + of(node), 0) / piece.length;
  const x = mean((node) => xs[node]), y = mean((node) => ys[node]);
  const angle = Math.atan2(2 * mean((node) => (xs[node] - x) * (ys[node] - y)),
                           mean((node) => (xs[node] - x) ** 2 - (ys[node] - y) ** 2)) / 2;
  const along = (node) => (xs[node] - x) * Math.cos(angle) + (ys[node] - y) * Math.sin(angle);
  const across = (node) => (ys[node] - y) * Math.cos(angle) - (xs[node] - x) * Math.sin(angle);
  const sign = mean((node) => along(node) * trend[node]) < 0 ? -1 : 1;
  for (const node of piece) [xs[node], ys[node]] = [sign * along(node), across(node)];

  const [width, height] = [xs, ys].map((values) => {
    const low = Math.min(...piece.map((node) => values[node] - radii[node]));
    piece.forEach((node) => (values[node] -= low));
    return Math.max(...piece.map((node) => values[node] + radii[node]));
  });
  return {piece, width, height};
}

// Fills shelves of that width with the boxes in order, and gives the size of it all.
function shelve(boxes, room, gap) {
  let x = 0, top = 0, width = 0, height = 0;
  for (const box of boxes) {
    if (x > 0 && x + box.width > room) [x, top] = [0, height + gap];
    Object.assign(box, {x, y: top});
    width = Math.max(width, x + box.width);
    height = Math.max(height, top + box.height);
    x += box.width + gap;
  }
  return {width, height};
}

// Tries shelves of several widths for the one that best fills a view of that `aspect`.
function pack(boxes, aspect) {
  const gap = 0.6, widest = Math.max(0, ...boxes.map(({width}) => width));
  boxes.sort((a, b) => b.piece.length - a.piece.length || b.height - a.height);
  const rooms = Array.from({length: 60}, (_, i) => widest * 1.1 ** i);
  const zoomOut = (room) => {
    const {width, height} = shelve(boxes, room, gap);
    return Math.max(width / aspect, height);
  };
  return shelve(boxes, rooms.reduce((a, b) => (zoomOut(b) < zoomOut(a) ? b : a)), gap);
}

// Gives {xs, ys, width, height, pieces}, in units of one link's length, as the radii are.
function layOutGraph({neighbours, radii, trend, aspect}) {
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const [xs, ys] = [0, 1].map(() => Float64Array.from(radii, random));
  const places = {xs, ys, radii}, pieces = findPieces(neighbours);
  const boxes = pieces.map((piece) => {
    relax(choosePairs(piece, neighbours), places, random);
    separate(piece, places);
    return straighten(piece, places, trend);
  });
  const size = pack(boxes, aspect);
  for (const {piece, x, y} of boxes) {
    for (const node of piece) [xs[node], ys[node]] = [xs[node] + x, ys[node] + y];
  }
  return {xs, ys, pieces, ...size};
}
