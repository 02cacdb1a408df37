// Playing the arena's page.
import assert from "node:assert/strict";
import { until } from "./harness.js";

export const frames = async (tab) => Number(await tab.read("body", ([it]) => it.dataset.frames));
export const figure = async (tab, name) => Number((await tab.text("#figures")).match(`${name} (\\d+)`)?.[1]);
export const placeOf = async (tab) => (await tab.read("body", ([it]) => it.dataset.place)).split(",").map(Number);
export const untilLive = (tab) => tab.shows("#status", /^Live$/);
/** What a browser logs of a socket or a file that it cannot open. */
export const FAILED_CONNECTION = /WebSocket connection to|establish a connection|was interrupted|ERR_CONNECTION/;

/** Drives and fires. */
export async function playFor(tab, count) {
  await untilLive(tab);
  const from = await frames(tab);
  await tab.keyboard.down("w");
  await tab.mouse.move(430, 380);
  await tab.mouse.down();
  await until(`${count} more frames`, async () => (await frames(tab)) >= from + count);
  await tab.keyboard.up("w");
  await tab.mouse.up();
}

/** The pixel of a place on the field, which is 100 units wide. */
export async function pixelOf(tab, [x, y]) {
  const [box, [[, , , , width]]] = [await tab.box("#field"), await tab.painted()];
  return [box.left + box.width / 2 + (x * width) / 100, box.top + box.height / 2 - (y * width) / 100];
}

/** Waits for the page's last state, which must be that of each of these bots. */
export async function endsAs(tab, bots) {
  const [, frame, hash] = await tab.shows("#hash", /frame (\d+): (\w+)/);
  for (const bot of bots) assert.deepEqual(await bot.next().then((it) => [it.frames, it.hash]), [Number(frame), hash]);
  return hash;
}
