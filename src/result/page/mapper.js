// The Mapper page: the graph, the colours that it can take, and the node that is chosen.

/* global layOutGraph */

const {settings, nodes, columns, ids, k} = report.content;
const MOST_CONTRASTS = 7;

// A bare number makes a poor name.
function spellOut(name) {
  return /^\d+$/.test(name) ? `column ${name}` : name;
}

[...columns, ...ids].forEach((column) => (column.name = spellOut(column.name)));

const places = new Map(nodes.map((node, place) => [node.index, place]));
const links = nodes.flatMap(
    (node, a) => node.links.map(([target, shared]) => ({a, b: places.get(target), shared})));
const neighbours = nodes.map(() => []);
for (const {a, b} of links) {
  neighbours[a].push(b);
  neighbours[b].push(a);
}

const largest = Math.max(1, ...nodes.map(({size}) => size));
const radii = nodes.map(({size}) => 0.13 + 0.29 * Math.sqrt(size / largest));
const layout = layOutGraph({
  neighbours,
  radii,
  trend: nodes.map(({index}) => index),
  aspect: byId("graph").clientWidth / byId("graph").clientHeight,
});

let chosen = -1, colouring;

// ---- Colours ----

function lensName(lens) {
  const name = settings.lens[lens];
  if (name !== "pca") return spellOut(name.replace(/^column:/, ""));
  return `component ${lens === 1 && settings.lens[0] === "pca" ? 2 : 1}`;
}

function swatch(fill) {
  const dot = element("span", {className: "swatch"});
  dot.style.background = fill;
  return dot;
}

// A colouring has a `title`, a `legend()`, and for a node its `slices()` as [colour, share] pairs,
// its `value()` to sort by and its `text()`. The legend comes first, and settles the range.
function byNumber(title, value) {
  let low, high;
  return {
    title,
    value,
    text: (node) => formatNumber(value(node)),
    legend() {
      [low, high] = extent([nodes.map(value)]);
      const ramp = element("span", {className: "ramp"});
      const stops = [0, 0.25, 0.5, 0.75, 1].map(rampColour);
      ramp.style.background = `linear-gradient(to right, ${stops})`;
      return [formatNumber(low), ramp, formatNumber(high)];
    },
    slices(node) {
      if (value(node) === null) return [[colour("crowd"), 1]];
      return [[rampColour((value(node) / 2 - low / 2) / (high / 2 - low / 2)), 1]];
    },
  };
}

for (const id of ids) {
  id.classes = id.classes.map((name, i) => ({name: name || "(empty)", tally: i + 1}))
                   .sort((a, b) => a.name.localeCompare(b.name, "en", {numeric: true}))
                   .map((entry, i) => ({...entry, fill: categoryColour(i)}));
}

// The classes of an id that a node has, as {name, fill, share}, the commonest first.
function classesOf(node, id) {
  const shares = ids[id].classes.map(
      ({name, fill, tally}) => ({name, fill, share: (node.tallies[id][tally] || 0) / node.size}));
  return shares.filter(({share}) => share > 0).sort((a, b) => b.share - a.share);
}

function byClass(title, id) {
  const commonest = (node) => classesOf(node, id)[0];
  return {
    title,
    id,
    value: (node) => commonest(node).name,
    text: (node) => `${commonest(node).name} (${formatShare(commonest(node).share)})`,
    legend: () => ids[id].classes.map(({name, fill}) => element("span", {}, swatch(fill), name)),
    slices: (node) => classesOf(node, id).map(({fill, share}) => [fill, share]),
  };
}

function highestScore(node) {
  node.highest = node.highest || node.rows.reduce((most, row) => Math.max(most, row[1]), 0);
  return node.highest;
}

const byColumn = columns.map(
    ({name, mean}, j) => byNumber(name, (node) => mean + node.offsets[j]));
const byLabel = ids.flatMap(({name, numeric, classes}, id) => {
  if (classes.length) return [byClass(name, id)];
  return numeric ? [byNumber(name, (node) => node.tallies[id][0])] : [];
});
const groups = {
  "Outlier score": k ? [byNumber("mean outlier score", (node) => node.score),
                        byNumber("highest outlier score", highestScore)] : [],
  "Lens": settings.lens.map((_, lens) => byNumber(
      `lens: ${lensName(lens)}`, ({bin}) => bin[lens][0] / 2 + bin[lens][1] / 2)),
  "Id": byLabel,
  "Mean of a column": byColumn,
};
const colourings = Object.values(groups).flat();

function offerColourings() {
  for (const [label, members] of Object.entries(groups)) {
    const group = element("optgroup", {label});
    members.forEach(({title}) => group.append(element("option", {}, title)));
    if (members.length) byId("colouring").append(group);
  }
  byId("colouring").onchange = ({target}) => colourBy(colourings[target.selectedIndex]);
}

// ---- The graph ----

// The whole graph, at one scale on both axes, and with no node absurdly large.
function fitView() {
  const {clientWidth: width, clientHeight: height} = byId("graph");
  const unit = Math.max(layout.width / (width - 40), layout.height / (height - 40), 1 / 90);
  const around = (size, pixels) => [(size - unit * pixels) / 2, (size + unit * pixels) / 2];
  return {x: {range: around(layout.width, width)},
          y: {range: around(layout.height, height).map((y) => y - layout.height)}};
}

// A node's disc in pixels.
function discOf(place, {scaleX, scaleY}) {
  const radius = Math.max(scaleX.pixel(radii[place]) - scaleX.pixel(0), 1.5);
  return [scaleX.pixel(layout.xs[place]), scaleY.pixel(-layout.ys[place]), radius];
}

function drawLinks(context, discs) {
  const plain = colour("crowd"), marked = colour("ink");
  const faintness = links.length > 3 * nodes.length ? 0.4 : 0.75;
  for (const {a, b, shared} of links) {
    const touched = a === chosen || b === chosen;
    context.strokeStyle = touched ? marked : plain;
    context.globalAlpha = touched ? 0.9 : faintness;
    context.lineWidth = 0.7 + Math.min(discs[a][2], discs[b][2], 10) * 0.3 *
                                  Math.sqrt(shared / Math.min(nodes[a].size, nodes[b].size));
    context.beginPath();
    context.moveTo(discs[a][0], discs[a][1]);
    context.lineTo(discs[b][0], discs[b][1]);
    context.stroke();
  }
  context.globalAlpha = 1;
}

function drawNode(context, [x, y, radius], slices) {
  let angle = -Math.PI / 2;
  for (const [fill, share] of slices) {
    context.beginPath();
    context.moveTo(x, y);
    context.arc(x, y, radius, angle, angle += 2 * Math.PI * share);
    context.fillStyle = fill;
    context.fill();
  }
}

function drawRing(context, [x, y, radius], strokeStyle, lineWidth) {
  Object.assign(context, {strokeStyle, lineWidth});
  context.beginPath();
  context.arc(x, y, radius + lineWidth, 0, 2 * Math.PI);
  context.stroke();
}

function drawGraph(context, plot) {
  const discs = nodes.map((_, place) => discOf(place, plot));
  drawLinks(context, discs);
  nodes.forEach((node, place) => drawNode(context, discs[place], colouring.slices(node)));
  if (chosen >= 0) drawRing(context, discs[chosen], colour("ink"), 2.5);
}

// The node whose rim is nearest to these pixels, if that is near at all; otherwise -1.
function nodeAt(x, y) {
  let found = -1, least = 6;
  nodes.forEach((_, place) => {
    const [centreX, centreY, radius] = discOf(place, graph);
    const gap = Math.hypot(x - centreX, y - centreY) - radius;
    if (gap < least) [found, least] = [place, gap];
  });
  return found;
}

const graph = new Plot(byId("graph"), {
  ...fitView(),
  bare: true,
  zoomable: true,
  draw: drawGraph,
  hover(x, y) {
    const node = nodes[nodeAt(x, y)];
    byId("graph").classList.toggle("over", Boolean(node));
    return node &&
        `${node.name}\n${plural(node.size, "row")}\n${colouring.title}: ${colouring.text(node)}`;
  },
  click: (x, y) => choose(nodeAt(x, y)),
});

new ResizeObserver(() => Object.assign(graph, fitView()).resetView()).observe(byId("graph"));
byId("zoom-in").onclick = () => graph.zoom(1.5);
byId("zoom-out").onclick = () => graph.zoom(1 / 1.5);
byId("zoom-fit").onclick = () => graph.resetView();

// ---- The chosen node ----

// How far each column's mean in the node is from the table's, in deviations; the farthest first.
function contrastsOf(node) {
  node.contrasts = node.contrasts ||
      columns.map(({deviation}, j) => ({j, distance: node.offsets[j] / deviation}))
          .filter(({distance}) => Number.isFinite(distance))
          .sort((a, b) => Math.abs(b.distance) - Math.abs(a.distance))
          .slice(0, MOST_CONTRASTS);
  return node.contrasts;
}

function formatDistance(distance) {
  const size = Math.abs(distance).toFixed(1);
  return size === "0.0" ? size : `${distance < 0 ? "−" : "+"}${size}`;
}

// To about a hundredth of a deviation.
function formatMean(mean, deviation) {
  const step = 10 ** Math.floor(Math.log10(deviation) - 1.5);
  return formatNumber(Math.round(mean / step) * step, 14);
}

function contrastRow(node, {j, distance}, _, [farthest]) {
  const {name, mean, deviation} = columns[j];
  const fill = element("span", {className: distance < 0 ? "low" : "high"});
  fill.style.width = `${50 * Math.abs(distance) / Math.max(Math.abs(farthest.distance), 1)}%`;
  const number = (text) => element("td", {className: "number", title: text}, text);
  return element(
      "tr", {onclick: () => colourBy(byColumn[j])}, element("td", {title: name}, name),
      number(formatMean(mean + node.offsets[j], deviation)), number(formatMean(mean, deviation)),
      element("td", {}, element("span", {className: "contrast"}, fill)),
      number(formatDistance(distance)));
}

function describeBin({bin}) {
  const side = ([low, high], lens) =>
      `${lensName(lens)} from ${formatNumber(low)} to ${formatNumber(high)}`;
  return bin.map(side).join(", ");
}

function showClasses(node) {
  const chip = ({name, fill, share}) =>
      element("span", {}, swatch(fill), `${name} (${formatShare(share)})`);
  const shown = colouring.id >= 0 ? colouring.id : ids.findIndex(({classes}) => classes.length);
  byId("node-classes").replaceChildren(
      ...(shown < 0 ? [] : [`${ids[shown].name}:`, ...classesOf(node, shown).map(chip)]));
}

let listed = [];
const rowTable = new LongTable(byId("rows"), {
  count: 0,
  columns: [
    {title: "Row", value: (i) => listed[i][0], number: true, width: 76},
    ...ids.map(({name}, id) => ({title: name, value: (i) => listed[i][id + 2]})),
    {title: `Score, k = ${k}`, value: (i) => listed[i][1], show: (i) => formatNumber(listed[i][1]),
     number: true, descending: true, width: 104},
  ],
});

function choose(place) {
  if (place < 0) return;
  const node = nodes[(chosen = place)];
  byId("node-name").textContent = node.name;
  byId("node-summary").textContent = `${plural(node.size, "row")} and ${
      plural(neighbours[place].length, "link")}; ${describeBin(node)}`;
  showClasses(node);
  byId("contrast-rows").replaceChildren(...contrastsOf(node).map(contrastRow.bind(null, node)));
  listed = [...node.rows].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
  byId("rows-title").textContent = listed.length < node.size
      ? `Its ${formatCount(listed.length)} most outlying rows`
      : "Its rows, the most outlying first";
  rowTable.reset(listed.length);
  nodeTable.choose(place);
  graph.redraw();
}

// ---- The list of nodes ----

const pieceOf = [];
[...layout.pieces].sort((a, b) => b.length - a.length)
    .forEach((piece, i) => piece.forEach((place) => (pieceOf[place] = i + 1)));

function describeContrasts(node) {
  const phrase = ({j, distance}) => `${columns[j].name} (${formatDistance(distance)})`;
  return contrastsOf(node).slice(0, 3).map(phrase).join(", ");
}

let nodeTable;

function listNodes() {
  nodeTable = new LongTable(byId("nodes"), {
    count: nodes.length,
    onChoose: choose,
    columns: [
      {title: "Node", value: (i) => i, show: (i) => nodes[i].name, width: 170},
      {title: "Rows", value: (i) => nodes[i].size, show: (i) => formatCount(nodes[i].size),
       number: true, descending: true, width: 90},
      {title: "Links", value: (i) => neighbours[i].length, number: true, descending: true,
       width: 80},
      {title: "Piece", value: (i) => pieceOf[i], number: true, width: 80},
      {title: colouring.title, value: (i) => colouring.value(nodes[i]), descending: true,
       show: (i) => [swatch(colouring.slices(nodes[i])[0][0]), colouring.text(nodes[i])],
       width: 220},
      {title: "What sets it apart, in deviations", show: (i) => describeContrasts(nodes[i]),
       value: (i) => Math.max(0, ...contrastsOf(nodes[i]).map(({distance}) => Math.abs(distance))),
       descending: true},
    ],
  });
}

function colourBy(wanted) {
  colouring = wanted;
  byId("colouring").selectedIndex = colourings.indexOf(wanted);
  byId("legend").replaceChildren(...wanted.legend());
  listNodes();
  choose(chosen);
}

// ---- The start ----

function describeNetwork() {
  const {keptRows, placedRows, nodeCount, linkCount, units} = report.content;
  const whole = nodes.length === nodeCount;
  showFacts([
    ["Rows", formatCount(keptRows)],
    ["Noise", formatCount(keptRows - placedRows)],
    ["Nodes", formatCount(nodeCount)],
    ["Links", formatCount(linkCount)],
    ...(whole ? [["Pieces", formatCount(layout.pieces.length)]] : []),
    ["Lens", settings.lens.join(", ")],
    ["Intervals", formatCount(settings.intervals)],
    ["Overlap", formatShare(settings.overlap)],
    ["Epsilon", formatNumber(settings.epsilon)],
  ]);
  byId("graph-note").textContent = !nodes.length
      ? "Every row is noise. Try a larger --epsilon, or fewer --intervals or --min-points."
      : (whole ? "" : `Only the ${formatCount(nodes.length)} largest nodes are shown. `) +
        "A node is a cluster of rows, and linked nodes share rows. Click a node, drag to pan, or " +
        "zoom with Ctrl and the wheel.";
  byId("units").textContent = {
    input: "",
    clipped: "Means are of the values as clipped.",
    unit: "Means are of the rows as the metric sees them, scaled to length 1.",
  }[units];
  byId("details").hidden = byId("listing").hidden = !nodes.length;
}

describeNetwork();
offerColourings();
chosen = nodes.findIndex(({size}) => size === largest);
colourBy(byLabel.find(({id}) => id >= 0 && ids[id].classes.length > 1) || colourings[0]);
