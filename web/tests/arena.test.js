// Playing on the arena's page.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { endsAs, figure, frames, pixelOf, placeOf, playFor, untilLive } from "./arena.js";
import { GREEN, HOSTILE_NAME, RED, open, sandbox, until } from "./harness.js";

/** A headless tab is never hidden, so this does what a browser does: it says so, and stops drawing. */
function hide(tab, isHidden) {
  return tab.page.evaluate((hidden) => {
    window.usual ??= window.requestAnimationFrame.bind(window);
    window.requestAnimationFrame = hidden ? (draw) => (window.held = draw) : window.usual;
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    if (!hidden) window.usual(window.held);
  }, isHidden);
}

test("a browser and native bots end on one hash through a reload, and its name stays text", async (t) => {
  const { path, run, start, view } = sandbox(t);
  const site = await start("framelock-web", "--bots", "0").next();
  run("framelock-relay", "keygen", "--out", "key");
  const token = (name) => run("framelock-relay", "token", "--key", "key", "--room", "r", "--name", name).token;
  const tab = await open(t, "about:blank");
  const relay = start("framelock-relay", ..."serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --data data --key key".split(" "));
  const [{ listening }, { http }] = [await relay.next(), await relay.next()];
  const options = new URLSearchParams({ relay: `ws://${http}/ws`, room: "r", token: token(HOSTILE_NAME), until: 900 });
  const bots = ["ada", "bo"].map((name) =>
    start("framelock-sim", ...`bots --relay ${listening} --room r --players 3 --frames 900 --token ${token(name)}`.split(" ")),
  );
  await until("the bots' room", async () => (await (await fetch(`http://${http}/metrics`)).text()).includes("rooms 1"));
  await tab.go(`${site.page}#${options}`);

  await playFor(tab, 90);
  await tab.page.reload();
  await playFor(tab, 90);
  assert.equal(await tab.text("tr.you th"), HOSTILE_NAME);
  const hash = await endsAs(tab, bots);
  assert.deepEqual([await tab.count("#scores tr"), await tab.count("img")], [3, 0]);
  assert.match(await tab.text("#banner"), /^You have left the match\. You can play again\. .* Play again$/);

  const log = `data/${readdirSync(path("data")).find((name) => name.endsWith(".flk"))}`;
  const verified = run("framelock-sim", "replay", "verify", log, "--to", "900");
  assert(verified.hash === hash && verified.commands.every((count) => count > 1), JSON.stringify(verified));
  await tab.go(`${view("framelock-sim", log).url}#frame=50`);
  assert((await tab.texts("#scores th")).includes(HOSTILE_NAME));
});

test("the figures follow the sliders, show only delays that were felt, and the settings outlive a reload", async (t) => {
  const site = await sandbox(t).start("framelock-web", "--bots", "3").next();
  const tab = await open(t, site.page);
  await playFor(tab, 120);
  const name = await tab.text("tr.you th");
  /** How long it takes is counted in the match's frames, so that a slow machine does no harm. */
  const showsSoon = async (slider, value, what, least) => {
    const from = await frames(tab);
    await tab.fill(slider, value);
    await until(what, async () => (await figure(tab, what)) >= least);
    assert((await frames(tab)) - from < 180, what);
  };
  await showsSoon("#jitter", 100, "Jitter", 30);
  await tab.fill("#jitter", 0);
  await showsSoon("#lag", 200, "Round trip", 200);
  await tab.fill("#loss", 5);
  await until("the loss", async () => (await figure(tab, "Late frames,")) > 0);
  await tab.click("#prediction");
  await until("the lag to be felt", async () => (await figure(tab, "Input delay")) >= 200);
  await tab.click("#prediction");
  await until("the lag to be hidden", async () => (await figure(tab, "Input delay")) < 50);

  const checkGraph = async () => {
    await until("the graph", () => figure(tab, "Round trip"));
    await sleep(500);
    const scale = await tab.read("#graph", ([it]) => Number(it.getAttribute("aria-label").match(/(\d+) ms/)[1]));
    assert(scale < 2500, `${scale} ms`);
  };
  await hide(tab, true);
  await sleep(500);
  const before = await frames(tab);
  await sleep(4000);
  assert.equal(await frames(tab), before);
  await hide(tab, false);
  await until("it to catch up", async () => (await frames(tab)) > before + 240);
  await checkGraph();

  await tab.click("#interpolation");
  await tab.page.reload();
  await untilLive(tab);
  await checkGraph();
  const settings = await Promise.all(["#lag", "#loss", "#prediction", "#interpolation"].map(tab.value));
  assert.deepEqual([settings, await tab.text("tr.you th"), await tab.count("#scores tr")], [["200", "5", true, false], name, 4]);
  assert((await figure(tab, "Round trip")) >= 200);
});

test("a click short of a tank hits it, the overlay is explained, and its victim is told of the respawn", async (t) => {
  const site = await sandbox(t).start("framelock-web", "--bots", "0").next();
  const [victim, tab] = [await open(t, `${site.page}#name=bo`, { width: 500, height: 400 }), await open(t, `${site.page}#name=ada`)];
  await Promise.all([untilLive(tab), untilLive(victim)]);
  await tab.mouse.click(430, 100);
  await sleep(500);
  assert.equal((await tab.pixels(GREEN)) + (await tab.pixels(RED)), 0);
  await tab.click("#overlay");
  assert.match(await tab.text("aside"), /white arrow marks your tank\. A green cross is a repair kit.* Green is a hit.* Red is .* miss.* White is .* gray trail/);

  const verdicts = new Set();
  let [joins, green] = [0, 0];
  const isDestroyed = async () => /^You were destroyed\. You respawn in \d s\.$/.test(await victim.text("#caption"));
  await until("a kill", async () => {
    const [from, to] = [await placeOf(tab), await placeOf(victim)];
    await tab.mouse.click(...(await pixelOf(tab, from.map((it, axis) => it + (to[axis] - it) / 3))));
    await sleep(400);
    const verdict = await tab.text("#caption");
    verdicts.add(verdict);
    green = Math.max(green, await tab.pixels(GREEN));
    if (/ hits |died/.test(verdict)) return isDestroyed();
    // Something is in the way. Joining again gives a tank a new place.
    const [mover, name] = ++joins % 4 ? [victim, `bo${joins}`] : [tab, `ada${joins}`];
    await mover.fill("#name", name);
    await mover.click("#naming button");
    await mover.shows("tr.you th", new RegExp(name));
    await untilLive(mover);
    return void (await sleep(300));
  }, 300_000);
  await tab.snap("arena");
  assert([...verdicts].some((it) => /^ada\d* hits bo/.test(it)) && ![...verdicts].some((it) => /under|over/.test(it)), [...verdicts].join("; "));
  assert(green > 20);
  await tab.checkAccessibility();
});

for (const [width, height] of [[390, 720], [667, 375]]) {
  test(`by touch at ${width} by ${height} it drives and fires, and all can be reached`, async (t) => {
    const site = await sandbox(t).start("framelock-web", "--bots", "0").next();
    const tab = await open(t, `${site.page}#relay=`, { width, height, hasTouch: true });
    await untilLive(tab);
    await tab.page.tap("#overlay");
    await until("the stick", () => tab.isInView("#stick"));
    const [field, stick] = [await tab.box("#field"), await tab.box("#stick")];
    assert((await tab.isInView("#field")) && (await tab.isInView("#pad p")) && Math.min(field.width, field.height) > 320);
    assert.match(await tab.text("#pad p"), /stick to drive.*aim and fire/);

    // One of the four ways is free of walls.
    const thumb = await tab.page.touchscreen.touchStart(stick.left + 56, stick.top + 56);
    const ways = [[1, 0], [0, 1], [-1, 0], [0, -1]];
    await until("the tank to go the stick's way", async () => {
      const [[across, up], from, began] = [ways[ways.push(ways.shift()) - 1], await placeOf(tab), await frames(tab)];
      await thumb.move(stick.left + 56 + 50 * across, stick.top + 56 - 50 * up);
      const gain = async () => placeOf(tab).then(([x, y]) => (x - from[0]) * across + (y - from[1]) * up);
      await until("a drive", async () => (await gain()) > 8 || (await frames(tab)) > began + 150);
      return (await gain()) > 8;
    });
    const finger = await tab.page.touchscreen.touchStart(field.left + field.width / 2, field.top + 40);
    await tab.shows("#caption", /shoots where nobody is/);
    await tab.snap(`arena-${width}`);
    await Promise.all([finger.end(), thumb.end()]);

    for (const control of ["#name", "#lag", "#loss", "#graph", "#overlay", "tr.you th"]) {
      await tab.read(control, ([it]) => it.scrollIntoView({ block: "center" }));
      assert((await tab.isInView(control)) && (await tab.isInView("#field")), control);
    }
    await tab.checkAccessibility();
  });
}
