// Real processes and a real browser: Chromium, or Firefox with BROWSER=firefox. The binaries come from `cargo build`.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { ROOT, Tab } from "./tab.js";

export { ROOT, until } from "./tab.js";
export const HOSTILE_NAME = "<img src=x onerror=alert(1)>";
export const [GREEN, RED] = [[0x3d, 0xdc, 0x84], [0xff, 0x5c, 0x5c]];
const IS_FIREFOX = process.env.BROWSER === "firefox";
const binary = (name) => join(ROOT, "target/debug", name);

/** A scratch folder in which commands run. All of it goes when the test ends, or without one the file. */
export function sandbox(test = { after }) {
  const [cwd, children] = [mkdtempSync(join(tmpdir(), "framelock-")), []];
  test.after(async () => {
    await Promise.all(children.map((stop) => stop("SIGINT")));
    rmSync(cwd, { recursive: true });
  });
  const run = (name, ...flags) => JSON.parse(execFileSync(binary(name), [...flags, "--json"], { cwd, maxBuffer: 1 << 28 }).toString() || "null");
  let pages = 0;
  return {
    path: (name) => join(cwd, name),
    run,
    /** Makes a page of a replay, and gives what the command said, with the page's address. */
    view(name, file, ...flags) {
      const made = run(name, "replay", "view", file, "--out", `page-${++pages}.html`, ...flags.map(String));
      return { ...made, path: join(cwd, made.file), url: pathToFileURL(join(cwd, made.file)).href };
    },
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

/** One on which nothing listens. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

function launch() {
  const names = IS_FIREFOX ? ["firefox-esr", "firefox"] : ["chromium", "chromium-browser", "google-chrome"];
  const places = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const common = { executablePath: process.env[IS_FIREFOX ? "FIREFOX" : "CHROMIUM"] ?? places.find(existsSync), acceptInsecureCerts: true };
  // Chromium refuses to start as root with its sandbox on.
  const args = ["--disable-gpu", "--disable-quic", ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])];
  return puppeteer.launch(IS_FIREFOX ? { ...common, browser: "firefox", extraPrefsFirefox: { "dom.w3c_touch_events.enabled": 1 } } : { ...common, args });
}

let browser;
after(async () => (await browser)?.close());

/** A tab with storage of its own. The test fails if it has an error or a dialog, or asks another machine for anything. */
export async function open(test, url, { width = 1200, height = 760, hasTouch = false, mayLog = /^$/ } = {}) {
  const context = await (await (browser ??= launch())).createBrowserContext();
  // In a window of its own, so that one does not hide another.
  const tab = new Tab(await context.newPage({ type: "window" }), mayLog);
  test.after(async () => {
    await context.close();
    assert.deepEqual(tab.faults, []);
  });
  await tab.page.setViewport({ width, height, hasTouch: hasTouch && !IS_FIREFOX });
  await tab.go(url);
  return tab;
}
