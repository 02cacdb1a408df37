// The net graph: the last seconds of the connection, on one scale of milliseconds.
import { blank, make } from "./canvas.js";

/** @typedef {import("./panel.js").Panel} Panel */

const SPAN_MS = 5000;
const [TRIP, JITTER, FELT, GAP, ROLLBACK] = ["#5ab0ff", "#c792ff", "#3ddc84", "#ff5c5c", "#ffc857"];
/** A longer time between two drawn frames means that the tab was hidden. */
const LONGEST_FRAME_MS = 500;

export class Graph {
  /** @type {{at: number, trip: number, felt: number, jitter: number, gap: number, rollback: number}[]} */
  #samples = [];
  #frames = 0;
  #arrivedAt = 0;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
  }

  /** Only what a player can feel is added. @param {number} now @param {Panel | undefined} panel if there is a match */
  add(now, panel) {
    const wasAway = now - (this.#samples.at(-1)?.at ?? -Infinity) > LONGEST_FRAME_MS;
    this.#samples = this.#samples.filter((sample) => sample.at > now - SPAN_MS);
    if (panel?.is_live) {
      if (panel.frames_received !== this.#frames || wasAway) [this.#frames, this.#arrivedAt] = [panel.frames_received, now];
      const [trip, jitter, felt] = [panel.round_trip_ms ?? 0, panel.jitter_ms, panel.input_delay_ms];
      const rollback = (1000 * panel.rollback_depth) / panel.tick_rate;
      // A frame is late once a whole further tick has passed without it.
      const gap = now - this.#arrivedAt - 2000 / panel.tick_rate;
      this.#samples.push({ at: now, trip, jitter, felt, gap, rollback });
    }
    this.#draw(now);
  }

  /** The figures of now, in the colors of their lines. @param {Panel | undefined} panel */
  static legend(panel) {
    const live = panel?.is_live ? panel : undefined;
    const items = [
      [TRIP, `Round trip ${live?.round_trip_ms ?? "–"} ms`],
      [JITTER, `Jitter ${live?.jitter_ms ?? "–"} ms`],
      [FELT, `Input delay ${live?.input_delay_ms ?? "–"} ms`],
      [ROLLBACK, "Rollbacks"],
      [GAP, `Late frames, ${live ? Math.round(100 * live.loss) : "–"} % loss`],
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
    const highest = Math.max(0, ...this.#samples.map((it) => Math.max(it.trip, it.jitter, it.felt, it.rollback)));
    const top = 100 * Math.ceil((highest + 20) / 100);
    /** @param {number} at */
    const x = (at) => width * (1 - (now - at) / SPAN_MS);
    /** @param {number} ms */
    const y = (ms) => (height - 2) * (1 - ms / top);
    for (const [key, color] of /** @type {const} */ ([["rollback", `${ROLLBACK}55`], ["gap", GAP]])) {
      pen.fillStyle = color;
      for (const it of this.#samples.filter((it) => it[key] > 0)) pen.fillRect(x(it.at), y(it[key]), 1, height);
    }
    for (const [key, color] of /** @type {const} */ ([["trip", TRIP], ["jitter", JITTER], ["felt", FELT]])) {
      [pen.strokeStyle, pen.lineWidth] = [color, 1.5];
      pen.beginPath();
      for (const it of this.#samples) pen.lineTo(x(it.at), y(it[key]));
      pen.stroke();
    }
    [pen.fillStyle, pen.font] = ["#93a3bb", "11px system-ui, sans-serif"];
    pen.fillText(`${top} ms`, 5, 13);
    this.canvas.setAttribute("aria-label", `The last five seconds of the connection, on a scale of ${top} ms`);
  }
}
