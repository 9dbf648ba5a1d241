// A slider that follows the pointer without the server. widgets/slider.py mounts it, and content/track.py describes
// its data. It computes no figure: it finds the nearest stop and shows that stop's text, always as text.

const KEY_PAUSE_MS = 350; // A run of key presses is one change, and so one entry in the history.
const STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -1e6, End: 1e6 };
const SENTENCE = ".st-key-live-answer .rs-answer";
const AREA = ".nsewdrag"; // Plotly lays this rectangle exactly over the plotting area.
const sliders = new WeakMap();

export default function ({ parentElement, data, setStateValue }) {
  if (!sliders.has(parentElement)) sliders.set(parentElement, new Slider(parentElement));
  const slider = sliders.get(parentElement);
  slider.receive(data, (move) => setStateValue("move", move));
  return () => slider.remove();
}

function add(parent, className) {
  return parent.appendChild(Object.assign(document.createElement("div"), { className }));
}

// Writing the same text again would wake the observer that asked for it.
function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function nearest(items, distance) {
  return items.reduce((best, item) => (Math.abs(distance(item)) < Math.abs(distance(best)) ? item : best));
}

// Where a chart's plotting area is in the window, and how far into it a value lies on each axis, in pixels.
function frameOf(plot) {
  const { left, top, width, height } = plot.querySelector(AREA).getBoundingClientRect();
  const share = ({ type, range: [low, high] }, value) => ((type === "log" ? Math.log10(value) : value) - low) / (high - low);
  const x = (value) => width * share(plot.layout.xaxis, value), y = (value) => height * (1 - share(plot.layout.yaxis, value));
  return { left, top, width, height, x, y };
}

class Slider {
  held = null; // The stop that is shown ahead of the server, until the server has answered.
  sent = 0;
  dragging = false;
  keyTimer = null;
  overlays = new Map();
  listeners = new AbortController();

  constructor(parent) {
    this.page = parent.closest('[data-testid="stMain"]');
    this.root = add(parent, "rs-slider");
    this.strip = add(this.root, "rs-strip");
    this.handle = Object.assign(add(this.root, "rs-handle"), { role: "slider", tabIndex: 0 });
    this.caption = Object.assign(add(this.root, "rs-caption"), { ariaHidden: "true" });
    this.handle.onkeydown = (event) => this.press(event);
    this.handle.onblur = () => this.keyTimer && this.commit();
    const options = { capture: true, signal: this.listeners.signal };
    this.page.addEventListener("pointerdown", (event) => this.grab(event), options);
    // Streamlit draws the charts and the sentence when it likes, before or after this.
    this.observer = new MutationObserver(() => this.data && this.paint());
    this.observer.observe(this.page, { childList: true, subtree: true });
  }

  remove() {
    this.observer.disconnect();
    this.listeners.abort();
    clearTimeout(this.keyTimer);
    for (const overlay of this.overlays.values()) overlay.remove();
  }

  receive(data, send) {
    Object.assign(this, { data, send });
    this.strip.replaceChildren();
    const places = data.bars.map(([place]) => place).sort((a, b) => a - b);
    const width = Math.min(0.03, ...places.slice(1).map((place, index) => place - places[index]));
    for (const [place, height] of data.bars) {
      const style = { left: `${100 * place}%`, width: `${85 * width}%`, height: `${100 * height}%` };
      Object.assign(add(this.strip, height ? "rs-bar" : "").style, style);
    }
    if (this.held && !this.dragging && !this.keyTimer && data.answered >= this.sent) this.letGo();
    this.makeRoom();
    this.paint();
  }

  // Room for the longest sentence, or the chart would jump whenever the sentence took another line.
  makeRoom() {
    const sentence = this.page.querySelector(SENTENCE);
    if (!sentence || this.data.current.answer === null) return;
    const probe = sentence.parentNode.appendChild(sentence.cloneNode());
    probe.textContent = nearest(this.data.stops, ({ answer }) => 1 / answer.length).answer;
    const height = probe.offsetHeight;
    probe.remove();
    sentence.closest(".st-key-live-answer").style.minHeight = `${height}px`;
  }

  // Pointer and keys

  grab(event) {
    if (event.button !== 0 || this.dragging) return;
    const distance = this.root.contains(event.target) ? this.alongStrip() : this.alongChart(event.target);
    if (!distance) return;
    event.preventDefault();
    this.handle.focus({ preventScroll: true, focusVisible: false });
    clearTimeout(this.keyTimer);
    const drag = new AbortController();
    const on = (type, listener) => this.root.addEventListener(type, listener, { signal: drag.signal });
    const follow = ({ clientX }) => this.show(nearest(this.data.stops, (stop) => distance(stop) - clientX));
    const end = (then) => () => {
      drag.abort();
      this.dragging = false;
      then();
    };
    on("pointermove", follow);
    on("pointerup", end(() => this.commit()));
    on("pointercancel", end(() => this.letGo())); // A touch that turned out to be a scroll.
    on("keydown", (key) => key.key === "Escape" && end(() => this.letGo())());
    this.root.setPointerCapture(event.pointerId);
    Object.assign(this, { dragging: true, keyTimer: null });
    follow(event);
  }

  alongStrip() {
    const { left, width } = this.root.getBoundingClientRect();
    return (stop) => left + width * stop.place;
  }

  alongChart(target) {
    const name = this.data.charts.find((name) => this.plot(name)?.querySelector(AREA) === target);
    if (!name) return null;
    const plot = this.plot(name), { left, x } = frameOf(plot);
    return (stop) => (stop.marks[name].length ? left + x(stop.marks[name][0][0]) : Infinity);
  }

  press(event) {
    const step = STEPS[event.key];
    if (!step || this.dragging || event.altKey || event.metaKey) return;
    event.preventDefault();
    const { stops } = this.data, from = (this.held ?? this.data.current).place;
    const ahead = step > 0 ? stops.filter(({ place }) => place > from) : stops.filter(({ place }) => place < from).reverse();
    if (!ahead.length) return;
    this.show(ahead[Math.min(Math.abs(step), ahead.length) - 1]);
    clearTimeout(this.keyTimer);
    this.keyTimer = setTimeout(() => this.commit(), KEY_PAUSE_MS);
  }

  show(stop) {
    if (stop === this.held) return;
    this.held = stop;
    this.paint();
  }

  commit() {
    clearTimeout(this.keyTimer);
    this.keyTimer = null;
    this.sent = Math.max(Date.now(), this.sent + 1, this.data.answered + 1);
    this.send({ id: this.sent, subject: this.data.subject, amount: this.held.amount });
  }

  letGo() {
    this.held = null;
    this.paintFigures(this.data.current);
    this.paint();
  }

  // Drawing

  paint() {
    const stop = this.held ?? this.data.current, { stops, bars, keeps_left: keepsLeft } = this.data;
    this.root.classList.toggle("rs-moving", this.held !== null);
    this.root.style.setProperty("--place", stop.place);
    write(this.caption, stop.text);
    Object.assign(this.handle, {
      ariaLabel: this.data.label,
      ariaValueMin: 0,
      ariaValueMax: stops.length - 1,
      ariaValueNow: stops.indexOf(nearest(stops, ({ place }) => place - stop.place)),
      ariaValueText: stop.text,
    });
    bars.forEach(([place], index) => {
      const beyond = (keepsLeft ? 1 : -1) * (place - stop.place);
      this.strip.children[index].classList.toggle("rs-kept", beyond < 1e-9);
    });
    this.data.charts.forEach((name, index) => this.paintChart(name, stop.marks[name], index === 0));
    if (this.held) this.paintFigures(stop);
  }

  paintFigures({ answer, readouts }) {
    const sentence = this.page.querySelector(SENTENCE);
    if (sentence && answer !== null) write(sentence, answer);
    const row = this.page.querySelector(".st-key-live-readouts .rs-readouts");
    if (!row || !readouts.length) return;
    while (row.children.length > readouts.length) row.lastChild.remove();
    while (row.children.length < readouts.length) row.append(row.firstChild.cloneNode(true));
    readouts.forEach(([label, value, note], index) => {
      const card = row.children[index];
      write(card.querySelector(".rs-label"), label);
      write(card.querySelector("b"), value);
      write(card.querySelector(".rs-note"), note);
      card.querySelector("i").ariaLabel = this.data.help[label] ?? label;
    });
  }

  plot(name) {
    const plot = this.page.querySelector(`.st-key-chart-${name} .js-plotly-plot`);
    return plot?.layout?.yaxis?.range && plot.querySelector(AREA) ? plot : null;
  }

  // The marks lie over the chart and are no part of it, since Plotly takes several frames to move one.
  paintChart(name, marks, aboveStrip) {
    const plot = this.plot(name);
    if (!plot) return;
    if (this.overlays.get(name)?.parentNode !== plot) {
      this.overlays.set(name, add(plot, "rs-overlay"));
      plot.on("plotly_afterplot", () => this.root.isConnected && this.paint());
      // A faint line comes forward while it is pointed at.
      const point = (trace) => plot.data.forEach(({ uid }) => plot.querySelector(`.trace${uid}`)?.classList.toggle("rs-pointed", uid === trace?.uid));
      plot.on("plotly_hover", ({ points }) => point(points.length === 1 ? points[0].data : null));
      plot.on("plotly_unhover", () => point(null));
    }
    const overlay = this.overlays.get(name), frame = frameOf(plot), corner = plot.getBoundingClientRect();
    const across = { left: `${frame.left - corner.left}px`, width: `${frame.width}px` };
    Object.assign(overlay.style, across, { top: `${frame.top - corner.top}px`, height: `${frame.height}px` });
    if (aboveStrip) Object.assign(this.root.style, across);
    overlay.classList.toggle("rs-marked", marks.length > 0);
    if (marks.length) overlay.style.setProperty("--x", `${frame.x(marks[0][0])}px`);
    const dots = marks.filter(([, y]) => y !== null && frame.y(y) >= 0 && frame.y(y) <= frame.height);
    while (overlay.children.length > dots.length) overlay.lastChild.remove();
    dots.forEach(([x, y, colour], index) => {
      const style = { translate: `${frame.x(x)}px ${frame.y(y)}px`, background: colour };
      Object.assign((overlay.children[index] ?? add(overlay, "rs-dot")).style, style);
    });
  }
}
