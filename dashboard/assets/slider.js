// A slider that follows the pointer without the server. widgets/slider.py mounts it, and content/track.py describes
// its data. It computes no figure: it finds the nearest stop and shows that stop's text, always as text.

const KEY_PAUSE_MS = 350; // A run of key presses is one change, and so one entry in the history.
const STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -1e6, End: 1e6 };
const SENTENCE = ".st-key-live-answer .rs-answer";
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
    const name = this.data.charts.find((name) => this.plot(name)?.querySelector(".draglayer").contains(target));
    if (!name) return null;
    const plot = this.plot(name), axis = plot._fullLayout.xaxis;
    const left = plot.getBoundingClientRect().left + axis._offset;
    return (stop) => (stop.marks[name].length ? left + axis.d2p(stop.marks[name][0][0]) : Infinity);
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
    return plot?._fullLayout?.xaxis?._length && plot.querySelector(".draglayer") ? plot : null;
  }

  // The marks lie over the chart and are no part of it, since Plotly takes several frames to move one.
  paintChart(name, marks, aboveStrip) {
    const plot = this.plot(name);
    if (!plot) return;
    if (this.overlays.get(name)?.parentNode !== plot) {
      this.overlays.set(name, add(plot, "rs-overlay"));
      plot.on("plotly_afterplot", () => this.root.isConnected && this.paint());
    }
    const overlay = this.overlays.get(name), { xaxis, yaxis } = plot._fullLayout;
    const across = { left: `${xaxis._offset}px`, width: `${xaxis._length}px` };
    Object.assign(overlay.style, across, { top: `${yaxis._offset}px`, height: `${yaxis._length}px` });
    if (aboveStrip) Object.assign(this.root.style, across);
    overlay.classList.toggle("rs-marked", marks.length > 0);
    if (marks.length) overlay.style.setProperty("--x", `${xaxis.d2p(marks[0][0])}px`);
    const dots = marks.filter(([, y]) => y !== null && yaxis.d2p(y) >= 0 && yaxis.d2p(y) <= yaxis._length);
    while (overlay.children.length > dots.length) overlay.lastChild.remove();
    dots.forEach(([x, y, colour], index) => {
      const style = { translate: `${xaxis.d2p(x)}px ${yaxis.d2p(y)}px`, background: colour };
      Object.assign((overlay.children[index] ?? add(overlay, "rs-dot")).style, style);
    });
  }
}
