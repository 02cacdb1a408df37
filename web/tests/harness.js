// Real processes and a real Chromium. The binaries come from `cargo build`.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const HOSTILE_NAME = "<img src=x onerror=alert(1)>";
const binary = (name) => join(ROOT, "target/debug", name);

/** A scratch folder in which commands run. All of it goes when the test ends. */
export function sandbox(test) {
  const [cwd, children] = [mkdtempSync(join(tmpdir(), "framelock-")), []];
  test.after(async () => {
    await Promise.all(children.map((stop) => stop("SIGINT")));
    rmSync(cwd, { recursive: true });
  });
  return {
    path: (name) => join(cwd, name),
    run: (name, ...flags) => JSON.parse(execFileSync(binary(name), [...flags, "--json"], { cwd })),
    start(name, ...flags) {
      const options = { cwd, stdio: ["ignore", "pipe", "inherit"], env: { ...process.env, RUST_LOG: "error" } };
      const child = spawn(binary(name), [...flags, "--json"], options);
      const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
      const ended = new Promise((resolve) => child.on("exit", resolve));
      const stop = (signal) => (child.kill(signal), ended);
      children.push(stop);
      return { stop, next: async () => JSON.parse((await lines.next()).value ?? assert.fail(`${name} has ended`)) };
    },
  };
}

/** A tab, and all that it should not do: errors, dialogs, and requests that leave this machine. */
export async function open(test, url) {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const places = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? places.find(existsSync);
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  test.after(() => browser.close());
  const [page, faults] = [await browser.newPage({ viewport: { width: 1200, height: 760 } }), []];
  page.setDefaultTimeout(60_000);
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => (faults.push(`a dialog: ${dialog.message()}`), dialog.dismiss()));
  page.on("request", (it) => /^(http:\/\/127\.0\.0\.1:|file:.*\.html$)/.test(it.url()) || faults.push(it.url()));
  await page.goto(url);
  return { page, faults };
}

/** Keeps a picture in `target/screenshots`, for a person to look at. */
export async function snap(page, name) {
  mkdirSync(join(ROOT, "target/screenshots"), { recursive: true });
  await page.screenshot({ path: join(ROOT, `target/screenshots/${name}.png`) });
}

/** How many of the field's pixels have this color. */
export function pixels(page, color) {
  return page.locator("#field").evaluate((canvas, rgb) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) count += rgb.every((it, band) => Math.abs(data[at + band] - it) < 24);
    return count;
  }, color);
}

export async function until(what, isSo) {
  for (const began = Date.now(); !(await isSo()); await new Promise((resolve) => setTimeout(resolve, 50))) {
    assert(Date.now() - began < 60_000, `gave up waiting for ${what}`);
  }
}
