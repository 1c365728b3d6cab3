// The page of subspace clusters: their counts by width and size, their columns, and the largest.

const found = report.content;
const columns = found.columns.map(([number, name, uses]) => ({number, name, uses}));
const shapes = found.shapes.map(([width, size, count]) => ({width, size, count}));
const clusters = found.listed
                     .map(([number, size, dims, rows, ids]) => ({number, size, dims, rows, ids}))
                     .sort((a, b) => b.size - a.size || b.dims.length - a.dims.length);
const largest = shapes.length ? shapes[0].size : 0;
let chosenShape = null;

function describeRun() {
  const units = found.units < 1e9 ? formatCount(found.units) : found.units.toPrecision(2);
  showFacts([
    ["Clusters", formatCount(found.clusters)],
    ["Subspaces", formatCount(found.subspaces)],
    ["Largest", plural(largest, "row")],
    ["Dense units", units.replace("e+", "e")],
  ]);
  const radius = found.radius || `${found.epsilon} × √columns`;
  byId("definition").textContent =
      `A unit is ${found.tau + 1} rows that span less than ${found.epsilon} in at least ` +
      `${plural(found.minDims, "column")}. Units with the same columns are united` +
      (found.dbscan ? `, and divided by DBSCAN at a radius of ${radius}.` : ".");
}

function showCluster(cluster) {
  const chips = (texts, className) => element(
      "div", {className}, ...texts.map((text) => element("span", {className: "chip"}, text)));
  const label = (row, i) => (cluster.ids ? `${row}: ${cluster.ids[i]}` : String(row));
  const part = cluster.rows.length < cluster.size ? `The first ${cluster.rows.length} of ` : "";
  byId("detail").replaceChildren(
      element("h2", {}, `Cluster ${cluster.number}`),
      element("h3", {}, plural(cluster.dims.length, "column")),
      chips(cluster.dims.map((j) => columns[j].name), "chips few"),
      element("h3", {}, part + plural(cluster.size, "row")),
      chips(cluster.rows.map(label), "chips"));
}

const clusterTable = new LongTable(byId("clusters"), {
  count: clusters.length,
  onChoose: (i) => showCluster(clusters[i]),
  columns: [
    {title: "Cluster", value: (i) => clusters[i].number, number: true, width: 90},
    {title: "Rows", value: (i) => clusters[i].size, number: true, width: 80, descending: true},
    {
      title: "Size",
      value: (i) => clusters[i].size,
      show: (i) => meter(clusters[i].size / largest),
      width: 110,
      descending: true,
    },
    {
      title: "Columns",
      value: (i) => clusters[i].dims.length,
      number: true,
      width: 90,
      descending: true,
    },
    {
      title: "Subspace",
      value: (i) => clusters[i].number,
      show: (i) => clusters[i].dims.map((j) => columns[j].name).join(", "),
    },
  ],
});

const byUse = columns.map((_, j) => j).sort((a, b) => columns[b].uses - columns[a].uses);
const columnTable = new LongTable(byId("columns"), {
  count: columns.length,
  onChoose: (i) => {
    const {name, uses} = columns[byUse[i]];
    const test = ({dims}) => dims.includes(byUse[i]);
    narrow({test, count: uses, text: ` in ${name}`, column: i});
  },
  columns: [
    {title: "Number", value: (i) => columns[byUse[i]].number, number: true, width: 80},
    {title: "Name", value: (i) => columns[byUse[i]].name},
    {
      title: "Clusters",
      value: (i) => columns[byUse[i]].uses,
      show: (i) => formatCount(columns[byUse[i]].uses),
      number: true,
      width: 90,
      descending: true,
    },
  ],
});

function describeShape({width, size}) {
  return `${plural(size, "row")} in ${plural(width, "column")}`;
}

// A disc for each width and size, larger the more clusters have it.
function drawShapes(context, plot) {
  const most = shapes.reduce((high, {count}) => Math.max(high, count), 2);
  const [accent, alert] = [colour("accent"), colour("alert")];
  context.globalAlpha = 0.7;
  for (const shape of shapes) {
    const radius = 4 + 10 * Math.log(shape.count) / Math.log(Math.max(most, 100));
    context.fillStyle = shape === chosenShape ? alert : accent;
    context.beginPath();
    context.arc(plot.scaleX.pixel(shape.size), plot.scaleY.pixel(shape.width), radius, 0,
                2 * Math.PI);
    context.fill();
  }
}

function plotShapes() {
  const [sizes, widths] = [shapes.map(({size}) => size), shapes.map(({width}) => width)];
  const smallest = shapes.length ? sizes[sizes.length - 1] : 1;
  const [narrowest, widest] = extent([[found.minDims - 0.6, found.minDims + 0.6], widths]);
  const at = (x, y) => shapes[plot.nearest(sizes, widths, x, y, 14)];
  const plot = new Plot(byId("shapes"), {
    x: {range: [smallest / 1.2, Math.max(largest, 4) * 1.2], label: "Rows", log: true, whole: true},
    y: {range: [narrowest, widest * 1.05 + 0.5], label: "Columns", whole: true},
    draw: drawShapes,
    hover: (x, y) => {
      const shape = at(x, y);
      return shape ? `${plural(shape.count, "cluster")} of ${describeShape(shape)}` : "";
    },
    click: (x, y) => {
      const shape = at(x, y);
      const test = ({size, dims}) => size === shape.size && dims.length === shape.width;
      narrow(shape && {test, count: shape.count, text: ` of ${describeShape(shape)}`, shape});
    },
  });
  return plot;
}

const shapePlot = plotShapes();

// Lists the clusters that pass `test`. There are `count` of them, though the page may hold fewer.
function narrow({test = null, count = found.clusters, text = "", shape = null, column = -1} = {}) {
  chosenShape = shape;
  shapePlot.redraw();
  columnTable.choose(column);
  clusterTable.filter(test && ((i) => test(clusters[i])));
  const {items} = clusterTable;
  const part = items.length < count ? `This page has ${formatCount(items.length)} of ` : "";
  byId("showing").textContent = part + plural(count, "cluster") + text;
  byId("all").hidden = !test;
  if (items.length) clusterTable.pick(items[0]);
  else byId("detail").replaceChildren(element("p", {className: "note"}, "No cluster to show."));
}

byId("all").onclick = () => narrow();
describeRun();
narrow();
