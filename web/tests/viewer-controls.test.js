// Using the replay viewer with a mouse, the keyboard alone, and by touch in a narrow window.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { RED, ROOT, open, sandbox, until } from "./harness.js";
import { frameOf } from "./viewer.js";

const { run, view } = sandbox();
run("examples/eventful_match", "eventful.flk");
const [eventful, ten] = [view("framelock-sim", "eventful.flk"), view("framelock-sim", `${ROOT}replays/ten-players.flk`)];
/** The arena's floor is painted first, and is 100 units wide. */
const scaleOf = async (tab) => (await tab.painted())[0][4] / 100;
const near = (actual, expected) => assert(Math.abs(actual / expected - 1) < 0.03, `${actual} is not ${expected}`);

test("keys work after a click on any control, and those with a modifier stay the browser's", async (t) => {
  const tab = await open(t, `${ten.url}#frame=100&tab=shots`);
  for (const control of ["#overlay", "#zoom-all", "#tabs [value=shots]", "#seek", "#speed", "#result"]) {
    await tab.click(control);
    // An option is chosen, which closes the list.
    if (/speed|result/.test(control)) await tab.press("Enter");
    const [frame, overlay] = [await frameOf(tab), await tab.value("#overlay")];
    await tab.press("ArrowRight");
    assert.equal(await frameOf(tab), frame + 1, control);
    await tab.click(control);
    if (/speed|result/.test(control)) await tab.press("Enter");
    await tab.press(" ");
    assert.equal(await tab.text("#play"), "Pause", control);
    await tab.press(" ");
    assert.deepEqual([await tab.text("#play"), await tab.value("#speed"), await tab.value("#overlay")], ["Play", "1", control === "#overlay" ? !overlay : overlay]);
  }
  const frame = await frameOf(tab);
  const areLeftAlone = await tab.page.evaluate(() =>
    ["altKey", "ctrlKey", "metaKey"].map((it) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft", [it]: true, bubbles: true, cancelable: true }))),
  );
  assert.deepEqual([areLeftAlone, await frameOf(tab)], [[true, true, true], frame]);
});

test("the keyboard alone zooms, moves, chooses a shot from the list and opens the tree", async (t) => {
  const tab = await open(t, `${ten.url}#frame=100`);
  const tabTo = (selector) => until(`the focus on ${selector}`, async () => (await tab.press("Tab"), tab.count(`${selector}:focus-visible`)));
  const whole = await scaleOf(tab);
  await tab.press("=", "=", "-");
  near(await scaleOf(tab), whole * 1.4);
  const nameAt = async () => (await tab.painted()).find(([method]) => method === "fillText")[3];
  const before = await nameAt();
  await tab.press("d");
  assert((await nameAt()) < before - 20);
  await tab.press("0");
  near(await scaleOf(tab), whole);

  await tabTo("#tabs [value=shots]");
  await tab.press(" ");
  await tabTo("#shot-list .rows button");
  await tab.press("Enter");
  assert((await tab.isInView("#verdict")) && (await tab.count("#shot-list [aria-current=true]:focus")) === 1);
  await tab.press("Escape");
  assert(!(await tab.isInView("#verdict")));
  await until("the tab", async () => (await tab.press("Shift+Tab"), tab.count("#tabs [value=inspector]:focus")));
  await tab.press("Enter");
  await tabTo("summary[data-path='state.tanks']");
  await tab.press("Enter");
  await until("the tanks", () => tab.count("summary[data-path='state.tanks[0]']"));
  await tab.press("ArrowRight");
  assert.equal(await tab.count("details[open] > summary[data-path='state.tanks']:focus"), 1);
});

test("by touch at 360 px, a shot and its verdict fit together, and a pinch zooms", async (t) => {
  const tab = await open(t, `${ten.url}#frame=0`, { width: 360, height: 640, hasTouch: true });
  const whole = await scaleOf(tab);
  const fingers = [await tab.page.touchscreen.touchStart(150, 200), await tab.page.touchscreen.touchStart(190, 200)];
  await fingers[0].move(130, 200);
  await fingers[1].move(210, 200);
  await until("the zoom", async () => Math.abs((await scaleOf(tab)) / whole - 2) < 0.05);
  // Fingers that lift while they move begin a fling, and the browser spends the next tap on stopping it.
  await sleep(500);
  for (const finger of fingers) await finger.end();

  await tab.page.tap("#tabs [value=shots]");
  await until("the panel", () => tab.count("#tabs [value=shots][aria-pressed=true]"));
  await tab.fill("#result", "Over");
  await tab.page.tap("#shot-list .rows button:nth-child(3)");
  await tab.shows("#verdict", /shoots over/);
  await tab.snap("viewer-narrow");
  for (const part of ["#field", "#verdict", "#side", "#later"]) assert(await tab.isInView(part), part);
  assert((await tab.box("#field")).height > 200 && (await tab.pixels(RED)) > 30);
});

test("every panel has readable contrast and names for its controls, wide or narrow", async (t) => {
  for (const width of [1200, 360]) {
    const tab = await open(t, `${eventful.url}#frame=650&mark=0`, { width });
    for (const panel of ["players", "shots", "events", "inspector"]) {
      await tab.click(`#tabs [value=${panel}]`);
      await tab.checkAccessibility();
      await tab.click("#later");
    }
  }
});

test("leaving a shot brings the camera back, and a wheel zooms by how far it turns", async (t) => {
  const tab = await open(t, `${ten.url}#frame=300&result=Hit`);
  const whole = await scaleOf(tab);
  for (const leave of ["Escape", "ArrowRight", " "]) {
    await tab.press("ArrowDown");
    await tab.press("=");
    assert((await scaleOf(tab)) > whole * 1.2);
    await tab.press(leave);
    near(await scaleOf(tab), whole);
  }
  await tab.mouse.move(400, 200);
  const zoomBy = async (deltaY) => {
    const before = await scaleOf(tab);
    await tab.mouse.wheel({ deltaY });
    return Math.log((await until("the zoom", async () => (await scaleOf(tab)) !== before && scaleOf(tab))) / before);
  };
  near((await zoomBy(-200)) / (await zoomBy(-10)), 20);
});

test("in play, a list follows the match, but not while it is pointed at", async (t) => {
  const tab = await open(t, `${ten.url}#frame=0&tab=shots`);
  await tab.fill("#speed", 4);
  await tab.page.hover("#shot-list .rows button:nth-child(2)");
  const rows = await tab.texts("#shot-list .rows button");
  await tab.press(" ");
  await until("later shots", async () => (await frameOf(tab)) > 600);
  assert.deepEqual(await tab.texts("#shot-list .rows button"), rows);
  await tab.mouse.move(300, 100);
  await until("the list to follow", async () => (await tab.text("#shot-list .rows button")) !== rows[0]);
});
