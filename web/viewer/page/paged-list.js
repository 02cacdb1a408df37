// A long list of things in time, shown a page at a time.
import { make } from "./canvas.js";

const ROWS_ON_A_PAGE = 20;

/** It turns to the page of the present, except while somebody is about to choose a row or is leafing through it. */
export class PagedList {
  /** @type {number[]} */
  #ids = [];
  #page = -1;
  #isLeafing = false;
  #wasPlaying = false;
  #present = 0;
  #chosen = -1;
  #rows = make("div", "rows");
  #position = make("span", "faint");
  #turns = ["‹ Earlier", "Later ›"].map((text) => /** @type {HTMLButtonElement} */ (make("button", "", text)));
  #element;
  #makeRow;

  /** @param {HTMLElement} element @param {(id: number) => HTMLElement} makeRow */
  constructor(element, makeRow) {
    this.#element = element;
    this.#makeRow = makeRow;
    element.append(make("div", "row spread", this.#turns[0], this.#position, this.#turns[1]), this.#rows);
    this.#turns.forEach((button, index) => {
      button.onclick = () => {
        this.#isLeafing = true;
        this.#turnTo(this.#page + (index ? 1 : -1));
      };
    });
  }

  /** @param {number[]} ids in order of time */
  setItems(ids) {
    [this.#ids, this.#page, this.#isLeafing] = [ids, -1, false];
  }

  /**
   * @param {number} present how many items have happened
   * @param {number} chosen an id
   * @param {boolean} isPlaying
   */
  show(present, chosen, isPlaying) {
    const hasMoved = present !== this.#present || chosen !== this.#chosen;
    if (isPlaying ? !this.#wasPlaying : hasMoved) this.#isLeafing = false;
    [this.#present, this.#chosen, this.#wasPlaying] = [present, chosen, isPlaying];
    const index = chosen < 0 ? -1 : this.#ids.indexOf(chosen);
    const isInUse = this.#element.matches(":hover") || this.#rows.matches(":focus-within");
    const stays = this.#page >= 0 && (this.#isLeafing || (isPlaying && isInUse));
    this.#turnTo(stays ? this.#page : Math.floor((index < 0 ? present - 1 : index) / ROWS_ON_A_PAGE));
  }

  /** @param {number} wish */
  #turnTo(wish) {
    const count = this.#ids.length;
    const page = Math.max(0, Math.min(wish, Math.ceil(count / ROWS_ON_A_PAGE) - 1));
    const [first, end] = [page * ROWS_ON_A_PAGE, Math.min((page + 1) * ROWS_ON_A_PAGE, count)];
    if (page !== this.#page) {
      this.#page = page;
      this.#rows.replaceChildren(...this.#ids.slice(first, end).map(this.#makeRow));
      this.#position.textContent = count ? `${first + 1} to ${end} of ${count}` : "None";
      // Not `disabled`, which would drop the keyboard's focus.
      this.#turns.forEach((it, index) => it.setAttribute("aria-disabled", String(index ? end === count : page === 0)));
    }
    [...this.#rows.children].forEach((row, index) => {
      row.classList.toggle("later", first + index >= this.#present);
      row.setAttribute("aria-current", String(this.#ids[first + index] === this.#chosen));
    });
  }
}
