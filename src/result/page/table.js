// A sortable table of any length. Only the rows in view are in the document.

/* exported LongTable */

const ROW_HEIGHT = 28; // as in frame.css
const TALLEST = 8e6;   // browsers limit an element's height

// The rows are the items 0 to count - 1. Each column has:
//   title       its heading
//   value(i)    a number or a string, to sort by
//   show(i)     optional: a string, a node or an array of them, in place of the value
//   number      optional: whether it is aligned on the right
//   width       optional: in pixels; the others share what is left
//   descending  optional: whether the first click puts the highest first
class LongTable {
  // onChoose(i) follows a click or an arrow key. rowClass(i) gives a row a class.
  constructor(container, {columns, count, onChoose = () => {}, rowClass = () => ""}) {
    Object.assign(this, {container, columns, onChoose, rowClass, chosen: -1});
    this.headings = columns.map((column, place) => this.makeHeading(column, place));
    this.body = element("tbody");
    this.table =
        element("table", {}, element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    this.table.style.minWidth = `${columns.reduce((sum, {width}) => sum + (width || 90), 0)}px`;
    this.track = element("div", {}, this.table);

    // Handlers are assigned, so that a new table in the same container replaces them.
    container.classList.add("long-table");
    container.replaceChildren(this.track);
    container.tabIndex = 0;
    container.onscroll = () => this.draw();
    container.onkeydown = (event) => this.step(event);
    new ResizeObserver(() => this.draw()).observe(container);
    this.reset(count);
  }

  makeHeading({title, number, width}, place) {
    const button = element("button", {title, onclick: () => this.sort(place)}, title);
    const heading = element("th", {className: number ? "number" : ""}, button);
    if (width) heading.style.width = `${width}px`;
    return heading;
  }

  // Starts over with `count` items, in their own order.
  reset(count) {
    this.order = Uint32Array.from({length: count}, (_, item) => item);
    this.headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    this.filter(null);
  }

  // Shows only the items that pass `test`, or all if it is null.
  filter(test) {
    this.test = test;
    this.items = test ? this.order.filter(test) : this.order;
    this.track.style.height = `${Math.min((this.items.length + 2) * ROW_HEIGHT, TALLEST)}px`;
    this.container.scrollTop = 0;
    this.draw();
  }

  // Equal values keep the items' order, and missing ones come last.
  sort(place) {
    const column = this.columns[place], was = this.headings[place].getAttribute("aria-sort");
    const descending = was ? was === "ascending" : Boolean(column.descending);
    const keys = sortKeys(Array.from(this.order, (_, item) => column.value(item)), descending);
    this.order.sort((a, b) => keys[a] - keys[b] || a - b);
    this.headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    this.headings[place].setAttribute("aria-sort", descending ? "descending" : "ascending");
    this.filter(this.test);
  }

  // The rows that fit, the last that can be at the top, and the scrolling that one row takes.
  measure() {
    const {clientHeight, scrollHeight} = this.container;
    const fit = Math.max(Math.floor(clientHeight / ROW_HEIGHT) - 1, 1);
    const last = Math.max(this.items.length - fit, 0);
    const pitch = Math.max(scrollHeight - clientHeight, 1) / Math.max(last, 1);
    return {fit, pitch, first: Math.min(Math.round(this.container.scrollTop / pitch), last)};
  }

  draw() {
    const {first, fit} = this.measure();
    this.body.replaceChildren(
        ...Array.from(this.items.subarray(first, first + fit), (item) => this.makeRow(item)));
  }

  makeRow(item) {
    const cells = this.columns.map(({value, show = value, number}) => {
      const shown = show(item);
      const cell = element("td", {className: number ? "number" : ""},
                           ...[].concat(shown === null ? "" : shown));
      if (typeof shown === "string") cell.title = shown;
      return cell;
    });
    const row = element("tr", {className: this.rowClass(item)}, ...cells);
    row.classList.toggle("chosen", item === this.chosen);
    row.onclick = () => this.pick(item);
    return row;
  }

  // Marks an item and brings it into view, without calling onChoose.
  choose(item) {
    this.chosen = item;
    const place = this.items.indexOf(item), {first, fit, pitch} = this.measure();
    if (place >= 0 && (place < first || place >= first + fit))
      this.container.scrollTop = (place - Math.floor(fit / 2)) * pitch;
    this.draw();
  }

  pick(item) {
    this.choose(item);
    this.onChoose(item);
  }

  step(event) {
    const move = {ArrowUp: -1, ArrowDown: 1}[event.key];
    const item = this.items[this.items.indexOf(this.chosen) + move];
    if (item === undefined) return;
    event.preventDefault();
    this.pick(item);
  }
}

// Numbers that sort as the values should. Text that is all numbers, as ids often are, sorts as
// numbers; other text goes by character code, which unlike a collator is quick enough.
function sortKeys(values, descending) {
  if (values.some((value) => typeof value === "string" && Number.isNaN(Number(value)))) {
    const places = new Map([...new Set(values)].sort().map((text, place) => [text, place]));
    values = values.map((value) => (value === "" || value === null ? null : places.get(value)));
  }
  return Float64Array.from(values, (value) => {
    const number = value === "" || value === null ? NaN : Number(value);
    return Number.isNaN(number) ? Infinity : descending ? -number : number;
  });
}
