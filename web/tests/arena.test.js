import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { HOSTILE_NAME, sandbox, open, pixels, snap, until } from "./harness.js";

const [GREEN, RED] = [[0x3d, 0xdc, 0x84], [0xff, 0x5c, 0x5c]];

const frames = async (page) => Number(await page.locator("body").getAttribute("data-frames"));
const figure = async (page, name) => Number((await page.innerText("#figures")).match(`${name} (\\d+)`)?.[1]);

async function playFor(page, count) {
  await until("a live match", async () => (await page.innerText("#status")) === "Live");
  const from = await frames(page);
  await page.keyboard.down("w");
  await page.mouse.move(430, 380);
  await page.mouse.down();
  await until(`${count} more frames`, async () => (await frames(page)) >= from + count);
  await page.keyboard.up("w");
  await page.mouse.up();
}

/** A headless tab is never hidden, so this does what a browser does: it says so, and stops drawing. */
function hide(page, isHidden) {
  return page.evaluate((hidden) => {
    window.usual ??= window.requestAnimationFrame.bind(window);
    window.requestAnimationFrame = hidden ? (draw) => (window.held = draw) : window.usual;
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    if (!hidden) window.usual(window.held);
  }, isHidden);
}

test("a browser and native bots end on one hash through a reload, and its name stays text", async (t) => {
  const { path, run, start } = sandbox(t);
  const site = await start("framelock-web", "--bots", "0").next();
  run("framelock-relay", "keygen", "--out", "key");
  const token = (name) => run("framelock-relay", "token", "--key", "key", "--room", "r", "--name", name).token;
  const relay = start("framelock-relay", ..."serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --data data --key key".split(" "));
  const [{ listening }, { http }] = [await relay.next(), await relay.next()];
  const options = new URLSearchParams({ relay: `ws://${http}/ws`, room: "r", token: token(HOSTILE_NAME), until: 1200 });
  const bots = ["ada", "bo"].map((name) =>
    start("framelock-sim", ...`bots --relay ${listening} --room r --players 3 --frames 1200 --token ${token(name)}`.split(" ")),
  );
  await until("the bots' room", async () => (await (await fetch(`http://${http}/metrics`)).text()).includes("rooms 1"));
  const { page, faults } = await open(t, `${site.page}#${options}`);

  await playFor(page, 90);
  await page.reload();
  await playFor(page, 90);
  assert.equal(await page.innerText("tr.you th"), HOSTILE_NAME);
  const [, frame, hash] = (await page.innerText("#banner p")).match(/frame (\d+): (\w+)/);
  for (const bot of bots) assert.deepEqual(await bot.next().then((it) => [it.frames, it.hash]), [Number(frame), hash]);
  assert.equal(await page.locator("#scores tr").count(), 3);
  assert.deepEqual([await page.locator("img").count(), faults], [0, []]);

  const log = `data/${readdirSync(path("data")).find((name) => name.endsWith(".flk"))}`;
  const verified = run("framelock-sim", "replay", "verify", log, "--to", "1200");
  assert(verified.hash === hash && verified.commands.every((count) => count > 1), JSON.stringify(verified));
  run("framelock-sim", "replay", "view", log, "--out", "page.html");
  await page.goto(pathToFileURL(path("page.html")).href);
  await page.getByRole("rowheader", { name: HOSTILE_NAME }).or(page.getByRole("cell", { name: HOSTILE_NAME })).waitFor();
  assert((await page.innerText("#marks")).includes(`${HOSTILE_NAME}\u2069 joins`));
  assert.deepEqual([await page.locator("img").count(), faults], [0, []]);
});

test("the sliders and switches act, and a tab that was in the background catches up", async (t) => {
  const site = await sandbox(t).start("framelock-web", "--bots", "7").next();
  const { page, faults } = await open(t, site.page);
  await playFor(page, 30);
  const name = await page.innerText("tr.you th");

  for (const [id, value] of Object.entries({ lag: "200", jitter: "20", loss: "5" })) await page.fill(`#${id}`, value);
  await until("the lag", async () => (await figure(page, "Round trip")) >= 180 && (await figure(page, "Late frames,")) > 0);
  await page.uncheck("#prediction");
  await until("the lag to be felt", async () => (await figure(page, "Input delay")) >= 200);
  await page.check("#prediction");
  await until("the lag to be hidden", async () => (await figure(page, "Input delay")) < 50);

  const verdicts = async () => (await pixels(page, GREEN)) + (await pixels(page, RED));
  await playFor(page, 300);
  assert.equal(await verdicts(), 0);
  await page.check("#overlay");
  await page.mouse.move(430, 380);
  await page.mouse.down();
  await until("a shot's overlay", async () => (await verdicts()) > 20);
  await snap(page, "arena");
  await page.mouse.up();

  await hide(page, true);
  await page.waitForTimeout(500);
  const before = await frames(page);
  await page.waitForTimeout(3000);
  assert.equal(await frames(page), before);
  await hide(page, false);
  await until("it to catch up", async () => (await frames(page)) > before + 200);
  await page.reload();
  await playFor(page, 10);
  assert.deepEqual([await page.innerText("tr.you th"), await page.locator("#scores tr").count(), faults], [name, 8, []]);
});

test("it plays alone with no relay, and says why it cannot use a bad address", async (t) => {
  const site = await sandbox(t).start("framelock-web", "--bots", "0").next();
  const { page, faults } = await open(t, `${site.page}#relay=`);
  await playFor(page, 30);
  await page.goto(`${site.page}#relay=localhost:7777`);
  await page.getByText("must begin with wss://").waitFor();
  assert.deepEqual(faults, []);
});
