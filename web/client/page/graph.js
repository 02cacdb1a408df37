// The net graph: the last seconds of the connection, on one scale of milliseconds.
import { blank, make } from "./canvas.js";

/** @typedef {import("./arena.js").Panel} Panel */

const SPAN_MS = 5000;
const [TRIP, FELT, GAP, ROLLBACK] = ["#5ab0ff", "#3ddc84", "#ff5c5c", "#ffc857"];

export class Graph {
  /** @type {{at: number, trip: number, felt: number, gap: number, rollback: number}[]} */
  #samples = [];
  #frames = 0;
  #arrivedAt = 0;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
  }

  /** @param {number} now @param {Panel} panel */
  add(now, panel) {
    if (panel.frames_received !== this.#frames || this.#frames === 0 || panel.hash) {
      [this.#frames, this.#arrivedAt] = [panel.frames_received, now];
    }
    const [trip, felt] = [panel.round_trip_ms ?? 0, panel.input_delay_ms];
    const rollback = (1000 * panel.rollback_depth) / panel.tick_rate;
    this.#samples = this.#samples.filter((sample) => sample.at > now - SPAN_MS);
    this.#samples.push({ at: now, trip, felt, gap: now - this.#arrivedAt, rollback });
    this.#draw(now);
  }

  /** The figures of now, in the colors of their lines. @param {Panel} panel */
  static legend(panel) {
    const items = [
      [TRIP, `Round trip ${panel.round_trip_ms ?? "–"} ms`],
      [FELT, `Input delay ${panel.input_delay_ms} ms`],
      [ROLLBACK, "Rollbacks"],
      [GAP, `Late frames, ${Math.round(100 * panel.loss)} % loss`],
    ];
    return items.map(([color, text]) => {
      const dot = make("i", "dot");
      dot.style.color = color;
      return make("span", "", dot, text);
    });
  }

  /** @param {number} now */
  #draw(now) {
    const { pen, width, height } = blank(this.canvas);
    const highest = Math.max(...this.#samples.map((it) => Math.max(it.trip, it.felt, it.rollback)));
    const top = 100 * Math.ceil((highest + 20) / 100);
    /** @param {number} at */
    const x = (at) => width * (1 - (now - at) / SPAN_MS);
    /** @param {number} ms */
    const y = (ms) => (height - 2) * (1 - ms / top);
    for (const [key, color] of /** @type {const} */ ([["rollback", `${ROLLBACK}55`], ["gap", GAP]])) {
      pen.fillStyle = color;
      for (const it of this.#samples.filter((it) => it[key] > 0)) pen.fillRect(x(it.at), y(it[key]), 1, height);
    }
    for (const [key, color] of /** @type {const} */ ([["trip", TRIP], ["felt", FELT]])) {
      [pen.strokeStyle, pen.lineWidth] = [color, 1.5];
      pen.beginPath();
      for (const it of this.#samples) pen.lineTo(x(it.at), y(it[key]));
      pen.stroke();
    }
    [pen.fillStyle, pen.font] = ["#93a3bb", "11px system-ui, sans-serif"];
    pen.fillText(`${top} ms`, 5, 13);
  }
}
