// What the page knows of a match, and unpacking it. `page_data.rs` writes it.
import { find } from "./canvas.js";

/** @typedef {import("./canvas.js").Shape} Shape */
/** @typedef {[seat: number, score: number | null, team: string | null, presence: string, isAi: boolean]} Row */
/** @typedef {[seat: number | null, text: string][]} Lines */
/** @typedef {{inputs: Lines, commands: Lines, events: Lines}} Step */
/** @typedef {[frame: number, shooter: number, target: number | null, result: string, rewound: number, words: string]} Shot */
/** @typedef {{path: string, value: string, expected: string}} Difference */
/** @typedef {{frame: number, last_frame: number, compared_at: number | null, fields: Difference[], more_fields: number}} Finding */
/** @typedef {{client: string, seat: number | null, at_fault: boolean, finding: Finding}} Report */
/** @typedef {{frame: number, kind: string, text: string, shot: number | null, report: Report | null, is_reproduced: boolean | null}} Mark */
/** @typedef {{color: number, holders: [from: number, name: string][], presences: [from: number, presence: string][]}} Lane */
/** A list is read as an object too. @typedef {null | boolean | number | string | {[key: string]: Value}} Value */
/** @typedef {{step: number, keys: number[], parts: [number: number, first: number][], reference: string}} SeriesIndex */

const NO_NUMBERS = [0, 0, 0, 0, 0];
/** Unpacked parts that are kept of each series. */
const KEPT_PARTS = 12;

/**
 * How many items come before the first one that `isPast`. They are in order.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => boolean} isPast
 */
export function countBefore(items, isPast) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {string} id */
async function unpack(id) {
  const bytes = Uint8Array.from(atob(find(id, HTMLElement).textContent ?? ""), (it) => it.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/**
 * Pictures, shots' drawings or states, of which the page may have only some.
 * @template Rest
 */
export class Series {
  /** @type {Map<number, Promise<{shapes: Shape[], rest: Rest}[]>>} */
  #unpacked = new Map();
  #index;

  /** @param {SeriesIndex} index */
  constructor(index) {
    this.#index = index;
    this.step = index.step;
    this.keys = index.keys;
  }

  /** The nearest key at or before this one, or else the first. @param {number} key */
  keyAt = (key) => this.keys[Math.max(countBefore(this.keys, (it) => it > key) - 1, 0)];

  /** The nearest key after this one. @param {number} key @returns {number | undefined} */
  keyAfter = (key) => this.keys[countBefore(this.keys, (it) => it > key)];

  /** @param {number} key */
  async get(key) {
    const at = countBefore(this.keys, (it) => it >= key);
    if (this.keys[at] !== key) return undefined;
    const [number, first] = this.#index.parts[countBefore(this.#index.parts, ([, first]) => first > at) - 1];
    const part = this.#unpacked.get(number) ?? this.#unpack(number);
    // A map keeps its order, so the first is the one that was used longest ago.
    this.#unpacked.delete(number);
    this.#unpacked.set(number, part);
    if (this.#unpacked.size > KEPT_PARTS) this.#unpacked.delete([...this.#unpacked.keys()][0]);
    return (await part)[at - first];
  }

  /** @param {number} number */
  async #unpack(number) {
    /** @type {{styles: number[][], shapes: number[][], differences: number[][][], details: [number, Shape[3]][][], rest: Rest[]}} */
    const { styles, shapes: items, differences, details, rest } = await unpack(`part-${number}`);
    const isByItem = this.#index.reference === "PreviousItem";
    /** The numbers of the shapes of each style. @type {number[][][]} */
    let before = [];
    return items.map((places, item) => {
      /** @type {number[][][]} */
      const now = [];
      /** @type {Shape[]} */
      const shapes = places.map((style, index) => {
        const alike = (now[style] ??= []);
        const base = (isByItem ? before[style]?.[alike.length] : alike.at(-1)) ?? NO_NUMBERS;
        const numbers = base.map((it, at) => it + (differences[item][index][at] ?? 0));
        alike.push(numbers);
        return [styles[style][0], styles[style][1], numbers];
      });
      before = now;
      for (const [index, detail] of details[item]) shapes[index][3] = detail;
      return { shapes, rest: rest[item] };
    });
  }
}

export class Match {
  static load = async () => new Match(await unpack("index"));

  /**
   * @param {object} data
   * @param {string} data.room
   * @param {string} data.game
   * @param {number} data.tick_rate
   * @param {number} data.first_frame
   * @param {number} data.last_frame
   * @param {boolean} data.is_excerpt
   * @param {boolean} data.is_complete
   * @param {string | null} data.fault
   * @param {Shape[]} data.scenery
   * @param {{lanes: Lane[], marks: Mark[], left_out: number}} data.timeline
   * @param {{all: Shot[], left_out: number}} data.shots
   * @param {SeriesIndex} data.pictures
   * @param {SeriesIndex} data.shot_drawings
   * @param {SeriesIndex} data.states
   */
  constructor(data) {
    this.data = data;
    this.first = data.first_frame;
    this.last = data.last_frame;
    this.rate = data.tick_rate;
    this.lanes = data.timeline.lanes;
    this.marks = data.timeline.marks;
    this.shots = data.shots.all;
    /** @type {Series<[Row[], Step | null]>} */
    this.pictures = new Series(data.pictures);
    /** Beside its shapes from above, each has those from the side. @type {Series<Shape[]>} */
    this.shotDrawings = new Series(data.shot_drawings);
    /** One that was too large is null. @type {Series<Value>} */
    this.states = new Series(data.states);
  }

  /** Who held a seat in a frame. @param {number} seat @param {number} frame @returns {string | undefined} */
  holder(seat, frame) {
    const holders = this.lanes[seat]?.holders ?? [];
    return holders[countBefore(holders, ([from]) => from > frame) - 1]?.[1];
  }

  /** @param {number} seat @param {number} frame */
  nameOf = (seat, frame) => this.holder(seat, frame) ?? `seat ${seat}`;

  /** The number of the first shot at or after a frame. @param {number} frame */
  shotAt = (frame) => countBefore(this.shots, ([it]) => it >= frame);

  /** The same for marks. @param {number} frame */
  markAt = (frame) => countBefore(this.marks, (it) => it.frame >= frame);

  /** @param {number} frame */
  timeOf(frame) {
    const tenths = Math.floor((10 * frame) / this.rate);
    return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
  }
}
