// Which part of the field is shown, and moving it by wheel, drag and pinch.
import { LINE, OUTLINE, areaOf } from "./canvas.js";

/** @typedef {import("./canvas.js").Area} Area */
/** @typedef {{clientX: number, clientY: number}} Point */

/** The zoom for one pixel of a wheel. A pinch on a trackpad comes as a wheel with Ctrl, in smaller steps. */
const [WHEEL_ZOOM, PINCH_ZOOM] = [0.0015, 0.01];
/** A wheel may count in pixels, lines or pages. */
const WHEEL_PIXELS = [1, 32, 400];
/** As shares of the whole field's width. */
const [NARROWEST, WIDEST] = [1 / 1000, 4];

export class Camera {
  /** Where it was before a close-up. @type {Area | undefined} */
  #before;
  /** @type {Map<number, Point>} */
  #pointers = new Map();
  #field;
  #whole;
  #repaint;

  /** @param {import("./canvas.js").Field} field at first it shows everything @param {() => void} repaint */
  constructor(field, repaint) {
    this.#field = field;
    this.#whole = field.area;
    this.#repaint = repaint;
    const { canvas } = field;
    canvas.ondblclick = () => this.showAll();
    canvas.onwheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaY * WHEEL_PIXELS[event.deltaMode];
      this.#move(Math.exp(pixels * (event.ctrlKey ? PINCH_ZOOM : WHEEL_ZOOM)), field.placeOf(event), [0, 0]);
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    };
    canvas.onpointermove = (event) => this.#drag(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
  }

  showAll() {
    this.#field.area = this.#whole;
    this.#repaint();
  }

  /** @param {number} factor above 1 shows more */
  zoom(factor) {
    const { left, right, bottom, top } = this.#field.area;
    this.#move(factor, [(left + right) / 2, (bottom + top) / 2], [0, 0]);
  }

  /** @param {number} across @param {number} up each as a share of the width that is shown */
  pan(across, up) {
    const width = this.#field.area.right - this.#field.area.left;
    this.#move(1, [0, 0], [across * width, up * width]);
  }

  /** @param {import("./canvas.js").Shape[]} shapes of a shot */
  closeUp(shapes) {
    // A miss flies on far past its target.
    const hasTarget = shapes.some(([kind]) => kind === OUTLINE);
    const { left, right, bottom, top } = areaOf([shapes.filter(([kind]) => !hasTarget || kind !== LINE)], 0);
    const margin = (this.#whole.right - this.#whole.left) / 14;
    this.#before ??= this.#field.area;
    this.#field.area = { left: left - margin, right: right + margin, bottom: bottom - margin, top: top + margin };
  }

  leaveCloseUp() {
    this.#field.area = this.#before ?? this.#field.area;
    this.#before = undefined;
  }

  /** One pointer drags the field, and two also stretch it. @param {PointerEvent} event */
  #drag(event) {
    if (!this.#pointers.has(event.pointerId)) return;
    const grip = () => {
      const [a, b = a] = [...this.#pointers.values()];
      const middle = { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 };
      return { place: this.#field.placeOf(middle), spread: Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1 };
    };
    const from = grip();
    this.#pointers.set(event.pointerId, event);
    const to = grip();
    this.#move(from.spread / to.spread, to.place, [from.place[0] - to.place[0], from.place[1] - to.place[1]]);
  }

  /** @param {number} wish the factor @param {number[]} around @param {number[]} shift */
  #move(wish, [x, y], [across, up]) {
    const { left, right, bottom, top } = this.#field.area;
    const share = (right - left) / (this.#whole.right - this.#whole.left);
    const factor = Math.min(Math.max(wish, Math.min(NARROWEST / share, 1)), Math.max(WIDEST / share, 1));
    this.#field.area = {
      left: x + (left - x) * factor + across,
      right: x + (right - x) * factor + across,
      bottom: y + (bottom - y) * factor + up,
      top: y + (top - y) * factor + up,
    };
    this.#repaint();
  }
}
