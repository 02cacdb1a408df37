import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { ROOT, sandbox, open, pixels, snap, until } from "./harness.js";

const [GREEN, RED, WHITE] = [[0x3d, 0xdc, 0x84], [0xff, 0x5c, 0x5c], [0xff, 0xff, 0xff]];

async function view(t, command, name, ...flags) {
  const { path, run } = sandbox(t);
  const made = run(command, "replay", "view", `${ROOT}replays/${name}`, "--out", "page.html", ...flags);
  const { page, faults } = await open(t, pathToFileURL(path("page.html")).href);
  await page.getByRole("button", { name: "Pause" }).click();
  return { made, page, faults, frame: async () => Number((await page.innerText("#clock")).split("frame ")[1]) };
}

test("it steps, plays at a speed, and shows how each shot was judged", async (t) => {
  const { page, faults, frame } = await view(t, "framelock-sim", "ten-players.flk");
  await page.fill("#seek", "600");
  await page.click("#forward");
  await page.keyboard.press("ArrowRight");
  await page.click("#back");
  assert.equal(await frame(), 601);
  await snap(page, "viewer");

  for (const [verdict, shown, absent] of [["Miss", RED, GREEN], ["Hit", GREEN, RED]]) {
    await until(verdict, async () => (await page.click("#later"), (await page.innerText("#verdict")).startsWith(verdict)));
    const counts = [await pixels(page, shown), await pixels(page, WHITE), await pixels(page, absent)];
    assert(counts[0] > 50 && counts[1] > 50 && counts[2] === 0, `${verdict}: ${counts}`);
    await snap(page, `viewer-${verdict}`);
  }

  await page.selectOption("#speed", "16");
  await page.click("#play");
  await until("the end", async () => (await frame()) === 1800);
  assert.deepEqual([await page.innerText("#play"), await page.innerText("#notice"), faults], ["Play", "", []]);
});

test("its timeline leads to a desync, and a range says that it is one", async (t) => {
  const { made, page, faults, frame } = await view(t, "framelock-sim", "troubled.flk", "--from", "1050", "--to", "1500");
  assert.deepEqual([made.from, made.to, await page.innerText("#notice")], [1050, 1500, "This is a part of the match."]);
  const mark = page.getByRole("button", { name: /desyncs in frame/ });
  const at = Number((await mark.innerText()).match(/frame (\d+)/)[1]);
  await mark.click();
  await snap(page, "viewer-desync");
  assert.deepEqual([await frame(), faults], [at, []]);
});

test("a latecomer is on the scoreboard from its join", async (t) => {
  const { page, faults, frame } = await view(t, "framelock-sim", "comings-and-goings.flk");
  await page.fill("#seek", "0");
  await page.getByRole("button", { name: /joins/ }).last().click();
  const [at, count] = [await frame(), await page.locator("#scores tr").count()];
  await page.click("#back");
  assert(at > 1 && (await page.locator("#scores tr").count()) < count, `${count} in frame ${at}`);
  assert.deepEqual(faults, []);
});

test("the toolkit's shapes are painted", async (t) => {
  const { page, faults } = await view(t, "moba", "moba.flk", "--from", "900", "--to", "1200");
  await page.fill("#seek", "1000");
  await snap(page, "viewer-moba");
  const [walls, towers] = [await pixels(page, [0x3c, 0x4f, 0x43]), await pixels(page, [0xff, 0x6b, 0x6b])];
  assert(walls > 20000 && towers > 500, `${walls} ${towers}`);
  assert.deepEqual(faults, []);
});

test("another game gets the same page, thinned where it is too much", async (t) => {
  const { path, run } = sandbox(t);
  run("skirmish", "reconnect", "--minutes", "1", "--out", "long.flk");
  const made = run("skirmish", "replay", "view", "long.flk", "--out", "page.html");
  const { page, faults } = await open(t, pathToFileURL(path("page.html")).href);
  await page.getByText(`Thinned to one frame in ${made.frame_step}.`).waitFor();
  await page.fill("#seek", "400");
  await snap(page, "viewer-skirmish");
  assert(made.frame_step > 1 && (await pixels(page, [0xff, 0xa9, 0x4d])) > 500 && (await page.isHidden("#shots")));
  assert.deepEqual(faults, []);
});
