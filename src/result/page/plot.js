// A canvas with axes that follows its container's size, the screen's density and the theme.

/* exported Plot, extent */

// The range of the finite values in some arrays, widened on each side by `margin` of its span.
function extent(arrays, margin = 0) {
  let low = Infinity, high = -Infinity;
  for (const values of arrays) {
    for (const value of values) {
      if (!Number.isFinite(value)) continue;
      low = Math.min(low, value);
      high = Math.max(high, value);
    }
  }
  if (low > high) return [0, 1];
  const room = low === high ? Math.abs(low) / 2 || 1 : high * margin - low * margin;
  return [Math.max(low - room, -Number.MAX_VALUE), Math.min(high + room, Number.MAX_VALUE)];
}

// Maps an axis's range to the pixels from `start` to `end`. Halving keeps any span finite.
class Scale {
  constructor({range, log, linear}, start, end) {
    Object.assign(this, {range, log, linear, start, end});
    [this.low, this.high] = range.map((value) => this.warp(value));
  }

  warp(value) {
    if (this.linear) return Math.asinh(value / this.linear);
    return this.log ? Math.log10(value) : value / 2;
  }

  pixel(value) {
    const share = (this.warp(value) - this.low) / (this.high - this.low);
    return this.start + (this.end - this.start) * Math.min(Math.max(share, -1e4), 1e4);
  }

  value(pixel) {
    const share = (pixel - this.start) / (this.end - this.start);
    const warped = this.low + (this.high - this.low) * share;
    if (this.linear) return this.linear * Math.sinh(warped);
    return this.log ? 10 ** warped : 2 * warped;
  }

  // Round values, about `spacing` pixels apart or more.
  ticks(spacing) {
    const room = Math.max(Math.abs(this.end - this.start) / spacing, 2), [low, high] = this.range;
    const span = this.high - this.low;
    const from = (first, step) => Array.from({length: 2 * room + 3}, (_, i) => (first + i) * step);
    let ticks;
    if (this.linear && span >= 3) {
      ticks = this.signedPowers(spacing / 2);
    } else if (this.log && span >= 1) {
      const step = Math.ceil(span / room), leads = 3 * span <= room ? [1, 2, 5] : [1];
      ticks = from(Math.floor(this.low / step), step)
                  .flatMap((power) => leads.map((lead) => Number(`${lead}e${power}`)));
    } else {
      const rough = high / room - low / room, power = 10 ** Math.floor(Math.log10(rough));
      const step = power * [1, 2, 5, 10].find((lead) => 1.3 * lead * power >= rough);
      ticks = from(Math.floor(low / step), step);
    }
    return ticks.filter((tick) => tick >= low && tick <= high);
  }

  // 0, and on either side the powers of ten that lie at least `spacing` pixels apart.
  signedPowers(spacing) {
    const ticks = [0], apart = (a, b) => Math.abs(this.pixel(a) - this.pixel(b)) >= spacing;
    for (let power = Math.floor(Math.log10(this.linear)); power <= 308; power++) {
      const tick = Number(`1e${power}`);
      if (apart(tick, ticks[0])) ticks.unshift(tick, -tick);
    }
    return ticks;
  }
}

// Plots are found through the document, so that a removed one can be garbage-collected.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  document.querySelectorAll("canvas").forEach((each) => each.dispatchEvent(new Event("theme")));
});

// The options, which may be changed on the plot before a redraw():
//   x, y               {range: [low, high], label, log, whole, linear}; `whole` allows only whole
//                      ticks, and beyond ±`linear` the axis turns logarithmic
//   bare               no axes or margins
//   zoomable           Ctrl with the wheel zooms, a drag pans, and a double click undoes both
//   draw(context, plot)  paints in CSS pixels, which plot.scaleX.pixel(value) and scaleY give
//   hover(x, y)        optional: the tooltip's text at these pixels
//   click(x, y)        optional
class Plot {
  constructor(container, options) {
    const canvas = element("canvas");
    Object.assign(this, {container, canvas, hover: () => "", click: () => {}}, options);
    container.classList.add("plot");
    container.replaceChildren(canvas);
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerleave = (event) => showTooltip(event, "");
    canvas.onclick = (event) => this.dragged || this.click(event.offsetX, event.offsetY);
    if (this.zoomable) {
      canvas.addEventListener("wheel", (event) => this.wheel(event), {passive: false});
      canvas.ondblclick = () => this.resetView();
    }
    this.layOut();
    new ResizeObserver(() => this.redraw()).observe(container);
    canvas.addEventListener("theme", () => this.redraw());
  }

  // Paints once before the next frame, however often it is called.
  redraw() {
    this.pending = this.pending || requestAnimationFrame(() => {
      this.pending = 0;
      this.paint();
    });
  }

  resetView() {
    this.view = null;
    this.redraw();
  }

  layOut() {
    this.width = this.container.clientWidth;
    this.height = this.container.clientHeight;
    const [left, right, top, bottom] = this.bare ? [0, 0, 0, 0] : [66, 14, 8, 40];
    const viewed = (axis, i) => (this.view ? {...axis, range: this.view[i]} : axis);
    const [x, y] = [this.x, this.y].map(viewed);
    this.scaleX = new Scale(x, left, this.width - right);
    this.scaleY = new Scale(y, this.height - bottom, top);
  }

  paint() {
    this.layOut();
    const {canvas, scaleX, scaleY} = this, context = canvas.getContext("2d");
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    if (!this.bare) this.paintAxes(context);
    context.beginPath();
    context.rect(scaleX.start, scaleY.end, scaleX.end - scaleX.start, scaleY.start - scaleY.end);
    context.clip();
    this.draw(context, this);
  }

  paintAxes(context) {
    const {scaleX, scaleY} = this, line = colour("line"), muted = colour("muted");
    const write = (text, x, y, textAlign, widest) => {
      Object.assign(context, {fillStyle: muted, textAlign, textBaseline: "middle"});
      context.fillText(text, x, y, widest);
    };
    const ticks = (scale, axis, spacing) =>
        scale.ticks(spacing).filter((tick) => !axis.whole || Number.isInteger(tick));
    for (const tick of ticks(scaleX, this.x, 80)) {
      const x = Math.round(scaleX.pixel(tick));
      context.fillStyle = line;
      context.fillRect(x, scaleY.end, 1, scaleY.start - scaleY.end);
      const align = x > this.width - 24 ? "right" : "center";
      write(formatNumber(tick, 7), x, scaleY.start + 11, align, 76);
    }
    for (const tick of ticks(scaleY, this.y, 50)) {
      const y = Math.round(scaleY.pixel(tick));
      context.fillStyle = line;
      context.fillRect(scaleX.start, y, scaleX.end - scaleX.start, 1);
      write(formatNumber(tick, 7), scaleX.start - 6, y, "right", 44);
    }
    const middle = ({start, end}) => (start + end) / 2;
    write(this.x.label || "", middle(scaleX), this.height - 9, "center", this.width);
    context.save();
    context.rotate(-Math.PI / 2);
    write(this.y.label || "", -middle(scaleY), 8, "center", this.height);
    context.restore();
  }

  // The point nearest to these pixels and within `reach` of them, or -1.
  nearest(xs, ys, x, y, reach = 10) {
    let found = -1, least = reach * reach;
    for (let i = 0; i < xs.length; i++) {
      const square = (this.scaleX.pixel(xs[i]) - x) ** 2 + (this.scaleY.pixel(ys[i]) - y) ** 2;
      if (square < least) [found, least] = [i, square];
    }
    return found;
  }

  press(event) {
    this.dragged = false;
    this.grip = [event.offsetX, event.offsetY];
    if (this.zoomable) this.canvas.setPointerCapture(event.pointerId);
  }

  move(event) {
    const at = [event.offsetX, event.offsetY];
    if (!this.zoomable || !event.buttons || !this.grip) {
      showTooltip(event, this.hover(...at));
    } else if (this.dragged || Math.hypot(at[0] - this.grip[0], at[1] - this.grip[1]) > 3) {
      showTooltip(event, "");
      this.changeView((pixel, i) => pixel + this.grip[i] - at[i]);
      this.dragged = true;
      this.grip = at;
    }
  }

  // A plain wheel is left to scroll the page.
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const turn = Math.min(Math.max(event.deltaY, -40), 40);
    this.zoom(Math.exp(-turn / 100), [event.offsetX, event.offsetY]);
  }

  zoom(factor, about = [this.width / 2, this.height / 2]) {
    this.changeView((pixel, i) => about[i] + (pixel - about[i]) / factor);
  }

  // `source` gives, for an edge of axis i, the pixel whose value is to move there.
  changeView(source) {
    const view = [this.scaleX, this.scaleY].map(
        (scale, i) => [scale.start, scale.end].map((edge) => scale.value(source(edge, i))));
    if (view.every(([low, high]) => low < high && Number.isFinite(high - low))) this.view = view;
    this.layOut();
    this.redraw();
  }
}
