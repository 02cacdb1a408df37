// What both pages share: painting the engine's `Canvas`, and making elements.

/** @typedef {[kind: number, color: number, numbers: number[], detail?: string | number[][]]} Shape */
/** @typedef {{left: number, right: number, bottom: number, top: number}} Area */

export const [RECTANGLE, OUTLINE, CIRCLE, LINE, NAME, POLYGON] = [0, 1, 2, 3, 4, 6];
/** A shape's numbers count this many parts of a unit. */
const PARTS = 256;
/** Letters of a name on the field. A longer one would hide the game. */
const LONGEST_LABEL = 14;

/** @param {string} name */
function shortened(name) {
  if (name.length <= LONGEST_LABEL) return name;
  const letters = [...new Intl.Segmenter().segment(name)].map((it) => it.segment);
  return letters.length <= LONGEST_LABEL ? name : `\u2068${letters.slice(0, LONGEST_LABEL - 1).join("")}…\u2069`;
}

/** @param {number} color as 0xRRGGBBAA */
export const css = (color) => `#${color.toString(16).padStart(8, "0")}`;

/**
 * The page's element with this id.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`the page lacks #${id}`);
}

/**
 * A new element. Strings become text, so a name can never become markup.
 * @param {string} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * A scoreboard's row.
 * @param {string} name
 * @param {number} color
 * @param {(number | string)[]} figures
 */
export function scoreRow(name, color, figures) {
  const dot = make("i", "dot");
  dot.style.background = css(color);
  const cells = figures.map((figure) => make("td", "", String(figure)));
  const row = make("tr", "", make("th", "", dot, make("bdi", "", name)), ...cells);
  row.title = name;
  return row;
}

/**
 * Fits a canvas's pixels to its size on the page, and clears it. One unit is then a CSS pixel.
 * @param {HTMLCanvasElement} canvas
 */
export function blank(canvas) {
  const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
  const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return { pen, width, height };
}

/**
 * The area that holds all of these shapes, and a margin.
 * @param {Shape[][]} lists
 * @param {number} margin as a share of the longer side
 * @returns {Area}
 */
export function areaOf(lists, margin) {
  let [left, right, bottom, top] = [Infinity, -Infinity, Infinity, -Infinity];
  /** @type {(x: number, y: number, across: number, up: number) => void} */
  const cover = (x, y, across, up) => {
    [left, right] = [Math.min(left, x - across), Math.max(right, x + across)];
    [bottom, top] = [Math.min(bottom, y - up), Math.max(top, y + up)];
  };
  for (const shapes of lists) {
    for (const [kind, , numbers, detail] of shapes) {
      const [x, y, a, b] = numbers.map((it) => it / PARTS);
      if (kind === LINE) cover(a, b, 0, 0);
      if (kind <= OUTLINE) cover(x, y, a, b);
      else if (Array.isArray(detail)) for (const [atX, atY] of detail) cover(atX / PARTS, atY / PARTS, 0, 0);
      else cover(x, y, kind === CIRCLE ? a : 0, kind === CIRCLE ? a : 0);
    }
  }
  if (left > right) [left, right, bottom, top] = [0, 0, 0, 0];
  const extra = margin * Math.max(right - left, top - bottom) || 1;
  return { left: left - extra, right: right + extra, bottom: bottom - extra, top: top + extra };
}

/** A canvas that shows an area of a game's field, with Y up. */
export class Field {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Area} area
   */
  constructor(canvas, area) {
    this.canvas = canvas;
    this.area = area;
  }

  /** Pixels to a unit, and the pixel of the origin. */
  #lens() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const { left, right, bottom, top } = this.area;
    const scale = Math.min(width / (right - left), height / (top - bottom)) || 1;
    return [scale, (width - scale * (left + right)) / 2, (height + scale * (bottom + top)) / 2];
  }

  /**
   * The place on the field that is under a pointer.
   * @param {{clientX: number, clientY: number}} pointer
   */
  placeOf({ clientX, clientY }) {
    const [[scale, x, y], box] = [this.#lens(), this.canvas.getBoundingClientRect()];
    return [(clientX - box.left - x) / scale, (y - clientY + box.top) / scale];
  }

  /**
   * @param {Shape[][]} layers from the bottom up
   * @param {(seat: number) => string} nameOf
   */
  paint(layers, nameOf) {
    const [{ pen }, [scale, originX, originY]] = [blank(this.canvas), this.#lens()];
    pen.font = "600 12px system-ui, sans-serif";
    pen.textAlign = "center";
    const size = scale / PARTS;
    for (const [kind, color, [atX, atY, a, b, c], detail] of layers.flat()) {
      const [x, y] = [originX + atX * size, originY - atY * size];
      pen.fillStyle = pen.strokeStyle = css(color);
      pen.lineWidth = kind === LINE ? Math.max(1.25, c * size) : 1.25;
      pen.beginPath();
      if (kind <= OUTLINE) {
        pen.save();
        pen.translate(x, y);
        pen.rotate((-c / PARTS) * (Math.PI / 180));
        pen.rect(-a * size, -b * size, 2 * a * size, 2 * b * size);
        pen.restore();
      } else if (kind === CIRCLE) {
        pen.arc(x, y, Math.max(1.5, a * size), 0, 2 * Math.PI);
      } else if (kind === LINE) {
        pen.moveTo(x, y);
        pen.lineTo(originX + a * size, originY - b * size);
      } else if (Array.isArray(detail)) {
        for (const [across, up] of detail) pen.lineTo(originX + across * size, originY - up * size);
      } else {
        pen.fillText(kind === NAME ? shortened(nameOf(a / PARTS)) : (detail ?? ""), x, y - 3);
      }
      if (kind === RECTANGLE || kind === CIRCLE || kind === POLYGON) pen.fill();
      else pen.stroke();
    }
  }
}
