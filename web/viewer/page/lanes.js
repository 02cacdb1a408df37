// The timeline: the marks, and under them a lane for each seat.
import { blank, css, find, make } from "./canvas.js";

const EVENT_COLOR = "#ffc857";
/** The marks that are rare enough to have an element each, with their signs. @type {Record<string, string>} */
const SIGNS = { pause: "P", restart: "R", desync: "D" };

export class Lanes {
  #seek = find("seek", HTMLInputElement);
  #match;

  /**
   * @param {import("./data.js").Match} match
   * @param {(frame: number) => void} seek
   * @param {(index: number) => void} chooseMark
   */
  constructor(match, seek, chooseMark) {
    this.#match = match;
    [this.#seek.min, this.#seek.max] = [String(match.first), String(match.last)];
    this.#seek.oninput = () => seek(this.#seek.valueAsNumber);
    match.marks.forEach(({ frame, kind, text }, index) => {
      if (!SIGNS[kind]) return;
      const sign = this.#place(make("b", `sign ${kind}`, SIGNS[kind]), frame);
      sign.title = `${match.timeOf(frame)} ${text}`;
      sign.onclick = () => chooseMark(index);
      find("signs", HTMLElement).append(sign);
    });
    const held = [...match.lanes.entries()].filter(([, lane]) => lane.holders.length > 0);
    find("lanes", HTMLElement).append(...held.map(([seat, lane]) => this.#lane(seat, lane, seek)));
    const ticks = find("ticks", HTMLCanvasElement);
    new ResizeObserver(() => this.#drawTicks(ticks)).observe(ticks);
  }

  /** @param {number} frame */
  show(frame) {
    this.#seek.valueAsNumber = frame;
    this.#seek.setAttribute("aria-valuetext", `${this.#match.timeOf(frame)}, frame ${frame}`);
    find("playhead", HTMLElement).style.setProperty("--at", String(this.#share(frame)));
  }

  /** @param {number} frame */
  #share = (frame) => (frame - this.#match.first) / (this.#match.last - this.#match.first || 1);

  /** @param {HTMLElement} element @param {number} from @param {number} [until] */
  #place(element, from, until) {
    element.style.left = `${100 * this.#share(from)}%`;
    if (until !== undefined) element.style.width = `${100 * (this.#share(until) - this.#share(from))}%`;
    return element;
  }

  /** @param {number} seat @param {import("./data.js").Lane} lane @param {(frame: number) => void} seek */
  #lane(seat, { color, holders, presences }, seek) {
    const { first, last } = this.#match;
    const bar = make("div", "bar");
    bar.onclick = ({ clientX }) => {
      const { left, width } = bar.getBoundingClientRect();
      seek(first + ((last - first) * (clientX - left)) / width);
    };
    holders.forEach(([from, name], index) => {
      // With one holder, the lane's label is enough.
      const tenure = make("span", "tenure", holders.length > 1 ? make("bdi", "", name) : "");
      tenure.title = name;
      bar.append(this.#place(tenure, from, holders[index + 1]?.[0] ?? last));
    });
    presences.forEach(([from, presence], index) => {
      const [until, name] = [presences[index + 1]?.[0] ?? last, this.#match.holder(seat, from)];
      if (presence === "live" || name === undefined) return;
      const span = this.#place(make("span", `span ${presence.replace(" ", "-")}`), from, until);
      const seconds = ((until - from) / this.#match.rate).toFixed(1);
      span.title = `${name}: ${presence} for ${seconds} s from ${this.#match.timeOf(from)}, frames ${from} to ${until}`;
      span.onclick = (event) => {
        event.stopPropagation();
        seek(from);
      };
      bar.append(span);
    });
    const label = make("span", "name", make("bdi", "", holders.length > 1 ? `seat ${seat}` : holders[0][1]));
    label.title = holders.map(([, name]) => name).join(", ");
    const row = make("div", "lane", label, bar);
    row.style.setProperty("--seat", css(color));
    return row;
  }

  /** @param {HTMLCanvasElement} canvas */
  #drawTicks(canvas) {
    const { pen, width, height } = blank(canvas);
    pen.fillStyle = EVENT_COLOR;
    for (const { frame, kind } of this.#match.marks) {
      if (kind === "event") pen.fillRect((width - 1) * this.#share(frame), height / 3, 1, height / 3);
    }
  }
}
