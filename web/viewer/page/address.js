// The part of the page's address after the `#`, which holds the frame and the selection.

/** Browsers refuse a page that changes its address more often. */
const ADDRESS_INTERVAL_MS = 350;

export class Address {
  #wanted = "";
  #isWaiting = false;

  static read = () => new URLSearchParams(location.hash.slice(1));

  /** Empty values are left out. @param {Record<string, string | number>} values */
  write(values) {
    const entries = Object.entries(values).map(([key, value]) => [key, String(value)]);
    this.#wanted = `#${new URLSearchParams(entries.filter(([, value]) => value !== ""))}`;
    if (!this.#isWaiting) this.#flush();
  }

  /** For when the person has changed the address, so that an older write does not undo that. */
  forget() {
    this.#wanted = location.hash;
  }

  #flush() {
    this.#isWaiting = this.#wanted !== location.hash;
    if (!this.#isWaiting) return;
    history.replaceState(null, "", this.#wanted);
    setTimeout(() => this.#flush(), ADDRESS_INTERVAL_MS);
  }
}
