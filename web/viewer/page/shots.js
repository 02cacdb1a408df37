// The list of shots with its filters, and the verdict on one.
import { Field, areaOf, find, make } from "./canvas.js";
import { countBefore } from "./data.js";
import { PagedList } from "./paged-list.js";

const ANY_MISS = "Miss";

export class ShotList {
  /** The numbers of the shots that the filters let through. @type {number[]} */
  #passing = [];
  #match;
  #list;
  filters = {
    by: find("by", HTMLSelectElement),
    at: find("at", HTMLSelectElement),
    result: find("result", HTMLSelectElement),
  };

  /** @param {import("./data.js").Match} match @param {(shot: number) => void} choose */
  constructor(match, choose) {
    this.#match = match;
    this.#list = new PagedList(find("shot-list", HTMLElement), (number) => {
      const [frame, , , result, , words] = match.shots[number];
      const verdict = make("b", result === "Hit" ? "good" : "bad", result === "Hit" ? "Hit " : "Miss ");
      const row = make("button", "", make("time", "", match.timeOf(frame)), make("span", "", verdict, words));
      row.onclick = () => choose(number);
      return row;
    });
    const shooters = new Set(match.shots.map(([frame, shooter]) => this.#nameIn(frame, shooter)));
    const targets = new Set(match.shots.flatMap(([frame, , target]) => (target === null ? [] : [this.#nameIn(frame, target)])));
    const causes = [...new Set(match.shots.map(([, , , result]) => result))].filter((it) => it !== "Hit").sort();
    const order = new Intl.Collator(undefined, { numeric: true }).compare;
    this.filters.by.append(...[...shooters].sort(order).map((it) => new Option(it, it)));
    this.filters.at.append(...[...targets].sort(order).map((it) => new Option(it, it)));
    this.filters.result.append(...["Hit", ANY_MISS, ...causes].map((it) => new Option(it, it)));
  }

  /** Call it when a filter has changed. */
  filter() {
    const [by, at, wanted] = Object.values(this.filters).map((it) => it.value);
    /** @type {Map<string, number>} */
    const counts = new Map();
    this.#passing = [];
    this.#match.shots.forEach(([frame, shooter, target, result], number) => {
      if (by && this.#nameIn(frame, shooter) !== by) return;
      if (at && (target === null || this.#nameIn(frame, target) !== at)) return;
      if (wanted && result !== wanted && !(wanted === ANY_MISS && result !== "Hit")) return;
      this.#passing.push(number);
      counts.set(result, (counts.get(result) ?? 0) + 1);
    });
    const parts = [...counts].sort(([, a], [, b]) => b - a).map(([result, count]) => `${result} ${count}`);
    const total = `${this.#passing.length} ${this.#passing.length === 1 ? "shot" : "shots"}`;
    find("counts", HTMLElement).textContent = [total, ...parts].join(" · ");
    this.#list.setItems(this.#passing);
  }

  /**
   * The shot before or after the chosen one, or else the nearest that way from a frame, among those that pass.
   * @param {number} frame @param {number} chosen @param {1 | -1} way
   * @returns {number | undefined}
   */
  neighbor(frame, chosen, way) {
    const boundary = chosen < 0 ? this.#match.shotAt(frame) : chosen + Number(way > 0);
    return this.#passing[countBefore(this.#passing, (it) => it >= boundary) - Number(way < 0)];
  }

  /** @param {number} frame @param {number} chosen @param {boolean} isPlaying */
  show(frame, chosen, isPlaying) {
    this.#list.show(countBefore(this.#passing, (it) => this.#match.shots[it][0] > frame), chosen, isPlaying);
  }

  /** A shot is named as its step leaves the seats. @param {number} frame @param {number} seat */
  #nameIn = (frame, seat) => this.#match.nameOf(seat, frame + 1);
}

/**
 * @param {import("./data.js").Match} match
 * @param {number} number of a shot, or -1 for none
 * @param {import("./canvas.js").Shape[]} side how it looks from the side, if height decided it
 */
export function showVerdict(match, number, side) {
  find("shot", HTMLElement).hidden = number < 0;
  if (number < 0) return;
  const [, , , result, rewound, words] = match.shots[number];
  const ms = Math.round((1000 * rewound) / match.rate);
  const rewind = rewound > 0 ? `Rewound by ${rewound.toFixed(1)} frames (${ms} ms).` : "Not rewound.";
  const verdict = make("b", result === "Hit" ? "good" : "bad", result === "Hit" ? "Hit: " : "Miss: ");
  const element = find("verdict", HTMLElement);
  // A screen reader reads each change aloud.
  if (element.dataset.shot !== String(number)) element.replaceChildren(verdict, `${words}. ${rewind}`);
  element.dataset.shot = String(number);
  find("height", HTMLElement).hidden = side.length === 0;
  if (side.length > 0) new Field(find("side", HTMLCanvasElement), areaOf([side], 0.04)).paint([side], String);
}
