// What the replay viewer explains.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { GREEN, HOSTILE_NAME, RED, ROOT, open, sandbox, until } from "./harness.js";
import { frameOf } from "./viewer.js";

const { run, view } = sandbox();
run("examples/eventful_match", "eventful.flk");
const [eventful, ten] = [view("framelock-sim", "eventful.flk"), view("framelock-sim", `${ROOT}replays/ten-players.flk`)];
const titles = (tab, selector) => tab.read(selector, (all) => all.map((it) => it.title.replace(/[\u2068\u2069\u202e]/g, "")));

test("it plays from the start, steps, and plays at a speed to the end", async (t) => {
  const tab = await open(t, ten.url);
  await until("play", async () => (await frameOf(tab)) > 5);
  await tab.click("#play");
  await tab.fill("#seek", 600);
  await tab.click("#forward");
  await tab.press("ArrowRight", "Shift+ArrowRight");
  await tab.click("#back");
  assert.deepEqual([await frameOf(tab), await tab.text("#clock")], [661, "0:11.0 / 0:30.0"]);
  await tab.fill("#speed", 16);
  await tab.click("#play");
  await until("the end", async () => (await frameOf(tab)) === 1800);
  assert.deepEqual([await tab.text("#play"), await tab.text("#notice")], ["Play", ""]);
});

test("lanes show who was away and who took a seat over, and pauses, restarts and desyncs are marked", async (t) => {
  const tab = await open(t, `${eventful.url}#frame=0`);
  assert.deepEqual((await titles(tab, "#signs .sign")).map((it) => it.replace(/^\S+ /, "").slice(-28)), [
    "ada pauses the match",
    "אוד desyncs, and is at fault",
    "tarts, or another takes over",
    "vote cannot say who is right",
  ]);
  const [lost] = await titles(tab, ".lane:nth-child(2) .silent");
  const [, seconds, from] = lost.match(/^<img.*>: silent for (\S+) s from \S+, frames (\d+) to/);
  assert(seconds > 1 && seconds < 3 && from > 200 && from < 260, lost);
  assert.deepEqual((await tab.texts(".lane:nth-child(4) .tenure")).map((it) => it.slice(0, 6)), ["a name", "cy"]);
  assert.deepEqual((await titles(tab, ".lane:nth-child(4) .gone")).map((it) => it.slice(0, 6)), ["a name", "cy: go"]);
  assert((await tab.count(".lane .catching-up")) > 0);

  await tab.click(".lane:nth-child(2) .silent");
  assert.equal(await frameOf(tab), Number(from));
  assert.deepEqual((await tab.texts("#scores .away")).map((it) => it.replace(/ \d+$/, "")), [`${HOSTILE_NAME} silent`]);
  assert.deepEqual(await tab.texts("#scores .team"), ["Team 0", "Team 1"]);
  await tab.snap("viewer-lanes");
  await tab.click("#tabs [value=events]");
  await tab.fill("#kind", "restart");
  await tab.click("#marks .rows button");
  assert(Math.abs((await frameOf(tab)) - 905) < 15);
});

test("a miss says why and at whom, with the height if that decided it, and shots are counted and filtered", async (t) => {
  const tab = await open(t, `${ten.url}#frame=0&tab=shots`);
  const counts = async () => Object.fromEntries((await tab.text("#counts")).split(" · ").map((it) => [it.replace(/ ?\d+ ?/, ""), Number(it.match(/\d+/)[0])]));
  const { shots, ...all } = await counts();
  assert.equal(Object.values(all).reduce((sum, it) => sum + it), shots);
  const verdicts = {
    Hit: /^Hit: \S+ hits \S+ \((hull|turret)\)\. Rewound by [\d.]+ frames \(\d+ ms\)\.$/,
    Over: /^Miss: \S+ shoots over \S+, by .*\d\. Rewound/,
    Wide: /^Miss: \S+ shoots wide of \S+, by /,
    Wall: /^Miss: \S+ shoots at \S+, and a wall stops the shot\. Rewound/,
  };
  for (const [result, words] of Object.entries(verdicts)) {
    await tab.fill("#result", result);
    assert.deepEqual(await counts(), { [all[result] === 1 ? "shot" : "shots"]: all[result], [result]: all[result] });
    await tab.click("#shot-list .rows button");
    assert.match(await tab.text("#verdict"), words);
    await tab.snap(`viewer-${result}`);
    const [shown, absent] = result === "Hit" ? [GREEN, RED] : [RED, GREEN];
    assert((await tab.pixels(shown)) > 50 && (await tab.pixels(absent)) === 0, result);
    assert((await tab.isInView("#verdict")) && (await tab.painted()).some(([, color]) => color === "#ffffff"));
    assert.equal(await tab.isInView("#side"), result === "Over");
    if (result === "Over") assert((await tab.pixels(RED, "#side")) > 50);
  }

  const [, shooter, target] = (await tab.text("#verdict")).match(/: (\S+) shoots at (\S+),/);
  await tab.fill("#result", "Miss");
  assert.equal((await counts()).shots, shots - all.Hit);
  await tab.fill("#result", "");
  await tab.fill("#by", shooter);
  await tab.fill("#at", target);
  const rows = await tab.texts("#shot-list .rows button");
  assert(rows.length > 0 && rows.every((it) => new RegExp(`(Hit|Miss) ${shooter} .* ?${target}\\b`).test(it)), String(rows));
});

test("a desync shows its fields side by side, and whether its client is at fault", async (t) => {
  const tab = await open(t, `${eventful.url}#frame=0&tab=events&kind=desync`);
  await tab.click("#marks .rows button");
  await tab.snap("viewer-desync");
  assert.match(await tab.text("#mark"), /desyncs, and is at fault\. The states parted in frame 650\..* The right state/);
  const [path, wrong, right] = (await tab.text("#mark tbody tr")).split(" ");
  assert.deepEqual([await frameOf(tab), path, wrong - right], [650, "tanks[0].kills", 7]);
  await tab.click("#marks .rows button:last-child");
  assert.match(await tab.text("#mark"), /cannot say who is right.* did not give this client's state\. .* The other side tanks\[1\]\.deaths/);
  assert.doesNotMatch(await tab.text("#mark"), /at fault/);
});

test("the inspector has a frame's step, and a tree that agrees with the commands and can be searched", async (t) => {
  const tab = await open(t, `${eventful.url}#frame=0&tab=shots&result=Hit`);
  await tab.press("ArrowDown");
  const frame = await frameOf(tab);
  await tab.click("#tabs [value=inspector]");
  assert.match(await tab.text("#step"), /^Inputs ada Controls \{ throttle: .* Commands .* Fire \{ yaw: .* Events .*Fired \{.* Hit \{ shooter/);
  await tab.press("ArrowRight");
  const { state } = run("framelock-sim", "replay", "state", "eventful.flk", "--at", String(frame + 1));
  await tab.click("summary[data-path='state.tanks']");
  await until("the tanks", () => tab.count("summary[data-path='state.tanks[2]']"));
  await tab.click("summary[data-path='state.tanks[2]']");
  await tab.shows("#tree", new RegExp(`health (\\d+ → )?${state.tanks[2].health} `));
  await tab.snap("viewer-inspector");

  await tab.click("#changed");
  await tab.fill("#find", "HEALTH");
  const { changes } = run("framelock-sim", "replay", "diff", "eventful.flk", "--at", String(frame));
  const expected = changes.filter((it) => it.path.endsWith("health")).map((it) => `state.${it.path} ${it.from} → ${it.to}`);
  assert(expected.length > 0);
  assert.deepEqual([await tab.texts("#tree .leaf"), await tab.text("#state-note")], [expected, `Changes are since frame ${frame}.`]);

  await tab.click("#changed");
  await tab.fill("#find", "onerror");
  assert.deepEqual(await tab.texts("#tree .leaf"), [`engine.seating.players[1].name ${HOSTILE_NAME}`]);
  assert.deepEqual([await tab.text("#room"), await tab.count("img, #room b")], ["<b>den</b>", 0]);
});

test("the address holds the frame and the selection, and a frame or a time can be typed", async (t) => {
  const tab = await open(t, `${ten.url}#frame=0&tab=shots`);
  for (const [typed, frame, hint] of [["1,200", 1200, /^$/], ["0:10.5", 630, /^$/], ["9999", 1800, /has frames 0 to 1800/], ["soon", 1800, /Type a frame/]]) {
    await tab.press("g");
    await tab.keyboard.type(`${typed}\n`);
    assert.equal(await frameOf(tab), frame);
    assert.match(await tab.text("#hint"), hint);
  }
  await tab.fill("#result", "Over");
  await tab.press("ArrowUp", "ArrowUp");
  const seen = async (it) => [await frameOf(it), await it.text("#verdict"), await it.text("#counts"), await it.text("#play")];
  const sent = await until("the address", async () => {
    const url = await tab.page.evaluate(() => location.href);
    return url.includes(`frame=${await frameOf(tab)}&shot=`) && url;
  });
  const expected = await seen(tab);
  const colleague = await open(t, sent);
  assert.deepEqual(await seen(colleague), expected);
  await colleague.go(`${ten.url}#frame=77&shot=x&mark=99999&tab=nothing&by=nobody`);
  assert.deepEqual([await frameOf(colleague), await colleague.isInView("#scores")], [77, true]);
  await colleague.page.evaluate(() => (location.hash = "frame=300"));
  await until("the new address", async () => (await frameOf(colleague)) === 300);
});

test("long and right-to-left names keep to their places, and the MOBA shows its teams and its AI", async (t) => {
  const tab = await open(t, `${eventful.url}#frame=100`, { width: 360, height: 640 });
  const spills = await tab.read("#scores bdi, .name bdi", (all) => all.filter((it) => it.getBoundingClientRect().right > it.parentElement.getBoundingClientRect().right + 1 || it.offsetHeight > 24).length);
  assert.equal(spills, 0);
  await tab.go(`${eventful.url}#frame=1300&tab=events&kind=presence`);
  const [first, last] = await tab.read("#marks .rows span", (all) => {
    const [text, range] = [all.find((it) => it.innerText.includes("replaces")).lastChild, new Range()];
    const leftOf = (at) => (range.setStart(text, at), range.setEnd(text, at + 1), range.getBoundingClientRect().left);
    return [0, 7].map((letter) => leftOf(text.data.indexOf("replaces") + letter));
  });
  assert(first < last, "a name has turned its line around");

  const moba = await open(t, `${view("moba", `${ROOT}replays/moba.flk`, "--from", 26000).url}#frame=26100`);
  await moba.snap("viewer-moba");
  assert.deepEqual(await moba.texts("#scores .team"), ["Blue", "Red"]);
  assert((await moba.texts("#scores .away")).some((it) => / gone, AI \d+$/.test(it)));
  assert((await moba.pixels([0x3c, 0x4f, 0x43])) > 5000 && (await moba.pixels([0xff, 0x6b, 0x6b])) > 100);
  assert.equal(await moba.text("#notice"), "This is a part of the match.");
});

test("a latecomer is on the scoreboard from its join", async (t) => {
  const tab = await open(t, `${view("framelock-sim", `${ROOT}replays/comings-and-goings.flk`).url}#frame=0&tab=events&kind=presence`);
  const index = (await tab.texts("#marks .rows button")).findLastIndex((it) => it.endsWith("joins"));
  await tab.click(`#marks .rows button:nth-child(${index + 1})`);
  const count = await tab.count("#scores tr");
  await tab.click("#back");
  assert((await frameOf(tab)) > 1 && (await tab.count("#scores tr")) < count);
});

test("a page that was cut short or damaged says so", async (t) => {
  const [html, copy] = [readFileSync(ten.path, "utf8"), view("framelock-sim", `${ROOT}replays/cut-short.flk`)];
  const tab = await open(t, copy.url, { mayLog: /./ });
  assert.match(await tab.text("#notice"), /recording stops before the match's end/);
  const damaged = html.replace(/(id="part-\d+" type="text\/plain">.{200})..../g, "$1AAAA");
  for (const text of [html.slice(0, -40), html.slice(0, html.length / 2), html.slice(0, html.indexOf("class Viewer")), damaged]) {
    writeFileSync(copy.path, text);
    await tab.go(copy.url);
    const isWhole = text.includes("<script id=");
    await until("the error", () => tab.page.$eval("#failure", (it, pattern) => it.offsetHeight > 0 && it.innerText.includes(pattern), isWhole ? "make it anew" : "was cut short"));
  }
});
