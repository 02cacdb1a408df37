// What the tests do with a page, and see of it.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import axe from "axe-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Gives the first value that is not false. */
export async function until(what, poll, limitMs = 60_000) {
  for (const began = Date.now(); ; await sleep(25)) {
    const value = await poll();
    if (value) return value;
    assert(Date.now() - began < limitMs, `gave up waiting for ${what}`);
  }
}

/** Runs in the page. It keeps what was last painted on the field, in `window.painted`. */
function recordPainting() {
  const prototype = CanvasRenderingContext2D.prototype;
  for (const method of ["clearRect", "rect", "arc", "fillText"]) {
    const paint = prototype[method];
    prototype[method] = function (...values) {
      if (this.canvas.id === "field" && method === "clearRect") window.painted = [];
      else if (this.canvas.id === "field") window.painted.push([method, this.fillStyle, ...values]);
      paint.apply(this, values);
    };
  }
}

export class Tab {
  faults = [];

  constructor(page, mayLog = /^$/) {
    Object.assign(this, { page, keyboard: page.keyboard, mouse: page.mouse });
    page.setDefaultTimeout(60_000);
    page.on("console", (it) => it.type() !== "error" || mayLog.test(it.text()) || this.faults.push(it.text()));
    page.on("pageerror", (error) => mayLog.test(error.message) || this.faults.push(error.message));
    page.on("dialog", (dialog) => (this.faults.push(`a dialog: ${dialog.message()}`), dialog.dismiss()));
    page.on("request", (it) => /^(https?:\/\/127\.0\.0\.1:|data:|file:[^#]*\.html(#|$))/.test(it.url()) || this.faults.push(it.url()));
    this.isReady = page.evaluateOnNewDocument(recordPainting);
  }

  /** It loads the page afresh, even if only the part after the `#` differs. */
  async go(url) {
    await this.isReady;
    await this.page.goto("about:blank");
    await this.page.goto(url);
  }

  /** Evaluates `read` once the page has shown what it was last asked to. */
  async read(selector, read, ...values) {
    await this.page.evaluate(async () => {
      while (document.body.getAttribute("aria-busy") === "true" && document.body.className !== "failed") await new Promise(requestAnimationFrame);
    });
    // In one call, since the page may replace an element between two.
    return this.page.evaluate(`(${read})([...document.querySelectorAll(${JSON.stringify(selector)})], ...${JSON.stringify(values)})`);
  }

  /** Without the marks that isolate a name's direction. */
  texts = (selector) => this.read(selector, (all) => all.map((it) => it.innerText.replace(/[\u2068\u2069\u202e]/g, "").replace(/\s+/g, " ").trim()));
  text = async (selector) => (await this.texts(selector))[0];
  count = (selector) => this.read(selector, (all) => all.length);
  value = (selector) => this.read(selector, ([it]) => (it.type === "checkbox" ? it.checked : it.value));
  box = (selector) => this.read(selector, ([it]) => it.getBoundingClientRect().toJSON());
  painted = () => this.read("#field", () => window.painted);
  shows = (selector, pattern) => until(`${pattern} in ${selector}`, async () => (await this.text(selector))?.match(pattern));

  async click(selector) {
    await this.count(selector);
    await this.page.click(selector);
  }

  async press(...keys) {
    await this.count("body");
    for (const chord of keys.map((it) => it.split(/\+(?=.)/))) {
      for (const key of chord) await this.keyboard.down(key);
      for (const key of chord.reverse()) await this.keyboard.up(key);
    }
  }

  /** For a slider, a list of options or a text field. */
  fill(selector, value) {
    return this.read(selector, ([it], value) => {
      it.value = value;
      for (const kind of ["input", "change"]) it.dispatchEvent(new Event(kind, { bubbles: true }));
    }, String(value));
  }

  /** Whether all of it is in the window, and nothing is on top of its middle. */
  isInView(selector) {
    return this.read(selector, ([it]) => {
      const { left, right, top, bottom, width } = it.getBoundingClientRect();
      const isInside = width > 0 && left >= -1 && top >= -1 && right <= innerWidth + 1 && bottom <= innerHeight + 1;
      return isInside && it.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
    });
  }

  /** How many of a canvas's pixels have this color. */
  pixels(color, selector = "#field") {
    return this.read(selector, ([canvas], rgb) => {
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      let count = 0;
      for (let at = 0; at < data.length; at += 4) count += rgb.every((it, band) => Math.abs(data[at + band] - it) < 24);
      return count;
    }, color);
  }

  /** Contrast, names, roles and the like, and that nothing makes the page scroll sideways. */
  async checkAccessibility() {
    await this.page.evaluate(axe.source);
    const found = await this.page.evaluate(async () => {
      const { violations } = await window.axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"] });
      const wide = document.documentElement.scrollWidth > innerWidth ? ["it scrolls sideways"] : [];
      return [...wide, ...violations.flatMap(({ id, nodes }) => nodes.map((it) => `${id}: ${it.html}`))];
    });
    assert.deepEqual(found, []);
  }

  /** Keeps a picture in `target/screenshots`, for a person to look at. */
  async snap(name) {
    mkdirSync(join(ROOT, "target/screenshots"), { recursive: true });
    await this.count("body");
    await this.page.screenshot({ path: join(ROOT, `target/screenshots/${name}-${process.env.BROWSER ?? "chromium"}.png`) });
  }
}
