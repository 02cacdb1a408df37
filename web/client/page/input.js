// What the player does, by keyboard and mouse or by touch.
import { find } from "./canvas.js";

const FULL = 127;
/** The stick does nothing within this share of its radius. */
const DEAD_ZONE = 0.2;
/** A tank that is this far from the stick's direction, in radians, turns as fast as it can. */
const FULL_TURN_AT = 0.5;

/** The tank turns to where the stick points, and drives once it faces that way. */
class Stick {
  #push = [0, 0];

  constructor() {
    const [base, knob] = [find("stick", HTMLElement), find("knob", HTMLElement)];
    /** @param {PointerEvent} [event] none when it is let go */
    const move = (event) => {
      const { left, top, width } = base.getBoundingClientRect();
      const push = event ? [event.clientX - left, event.clientY - top].map((it) => (2 * it) / width - 1) : [0, 0];
      this.#push = push.map((it) => it / Math.max(Math.hypot(...push), 1));
      knob.style.translate = this.#push.map((it) => `${(it * width) / 3}px`).join(" ");
    };
    base.onpointerdown = (event) => {
      base.setPointerCapture(event.pointerId);
      move(event);
    };
    base.onpointermove = (event) => base.hasPointerCapture(event.pointerId) && move(event);
    base.onpointerup = base.onpointercancel = () => move();
  }

  /** The throttle and the steering, if it is pushed. @param {number} heading in radians */
  read(heading) {
    const [across, down] = this.#push;
    const [strength, off] = [Math.hypot(across, down), Math.atan2(-down, across) - heading];
    const turn = Math.atan2(Math.sin(off), Math.cos(off)) / FULL_TURN_AT;
    return strength < DEAD_ZONE ? undefined : [FULL * strength * Math.max(Math.cos(off), 0), FULL * Math.min(Math.max(turn, -1), 1)];
  }
}

export class Input {
  /** @type {Set<string>} */
  #held = new Set();
  #pointer = { clientX: 0, clientY: 0 };
  /** The pointer that is pressed on the field. @type {number | undefined} */
  #firing;
  /** A click may begin and end between two drawn frames. */
  #hasClicked = false;
  #stick = new Stick();
  #field;

  /** @param {import("./canvas.js").Field} field */
  constructor(field) {
    this.#field = field;
    document.body.classList.toggle("touch", matchMedia("(pointer: coarse)").matches);
    // On a laptop the stick appears with the first tap. Not sooner, or what is being tapped would move away.
    let isTouch = false;
    addEventListener("pointerdown", ({ pointerType }) => (isTouch = pointerType === "touch"));
    addEventListener("click", () => isTouch && document.body.classList.add("touch"));
    addEventListener("keydown", (event) => this.#handleKey(event));
    addEventListener("keyup", (event) => this.#held.delete(event.code));
    addEventListener("blur", () => (this.#held.clear(), (this.#firing = undefined)));
    addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" || event.pointerId === this.#firing) this.#pointer = event;
    });
    for (const kind of /** @type {const} */ (["pointerup", "pointercancel"])) {
      addEventListener(kind, (event) => event.pointerId === this.#firing && (this.#firing = undefined));
    }
    field.canvas.onpointerdown = (event) => ([this.#pointer, this.#firing, this.#hasClicked] = [event, event.pointerId, true]);
    // A long touch would open it.
    field.canvas.oncontextmenu = (event) => event.preventDefault();
  }

  /**
   * What the player has done since the last call.
   * @param {number} heading of their tank
   * @returns {[throttle: number, steer: number, x: number, y: number, fires: boolean]}
   */
  read(heading) {
    /** @param {string[]} codes */
    const axis = (...codes) => FULL * Number(codes.some((code) => this.#held.has(code)));
    const byKeys = [axis("KeyW", "ArrowUp") - axis("KeyS", "ArrowDown"), axis("KeyA", "ArrowLeft") - axis("KeyD", "ArrowRight")];
    const [[throttle, steer], [x, y]] = [this.#stick.read(heading) ?? byKeys, this.#field.placeOf(this.#pointer)];
    const fires = this.#firing !== undefined || this.#hasClicked;
    this.#hasClicked = false;
    return [throttle, steer, x, y, fires];
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const { target, code } = event;
    const isArrow = code.startsWith("Arrow");
    const isForControl = target instanceof HTMLInputElement && (target.type === "text" || isArrow);
    if (isForControl || event.altKey || event.ctrlKey || event.metaKey) return;
    this.#held.add(code);
    if (isArrow && target === document.body) event.preventDefault();
  }
}
