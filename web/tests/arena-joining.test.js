// Getting into the arena, and what the page says when it cannot.
import assert from "node:assert/strict";
import { test } from "node:test";
import { FAILED_CONNECTION, playFor, untilLive } from "./arena.js";
import { freePort, open, sandbox, until } from "./harness.js";
import { Tab } from "./tab.js";

test("it plays again by itself after its server restarts, and meanwhile shows no stale figures", async (t) => {
  const [{ start }, port] = [sandbox(t), String(await freePort())];
  let server = start("framelock-web", "--bots", "2", "--port", port);
  const site = await server.next();
  const tab = await open(t, site.page, { mayLog: FAILED_CONNECTION });
  for (const signal of ["SIGINT", "SIGKILL"]) {
    await playFor(tab, 20);
    await server.stop(signal);
    await tab.shows("#banner", new RegExp(`${site.websocket} .* tr(ying|ies again)`));
    assert.match(await tab.text("#figures"), /^Round trip – ms/);
    await (server = start("framelock-web", "--bots", "2", "--port", port, "--data", signal)).next();
  }
  await playFor(tab, 20);
  await until("the bots", async () => (await tab.count("#scores tr")) === 3);
});

test("it names a relay that cannot be reached or refuses it, says what to do, and has a button", async (t) => {
  const [{ start, run }, port] = [sandbox(t), await freePort()];
  const site = await start("framelock-web", "--bots", "0").next();
  const tab = await open(t, `${site.page}#relay=ws://127.0.0.1:${port}/ws`, { mayLog: FAILED_CONNECTION });
  await tab.shows("#banner", new RegExp(`^ws://127.0.0.1:${port}/ws cannot be reached\\. Check the address.* Try now$`));
  run("framelock-relay", "keygen", "--out", "key");
  start("framelock-relay", ...`serve --listen 127.0.0.1:0 --http 127.0.0.1:${port} --data data --key key`.split(" "));
  await tab.shows("#banner", /^You cannot join: this relay demands a token\. Ask whoever runs the relay .* Play again$/);

  for (const address of [`http://127.0.0.1:${port}/ws`, "localhost:7777", "ws://"]) {
    await tab.go(`${site.page}#relay=${address}`);
    await tab.shows("#banner", new RegExp(`^${address} cannot be reached\\. .*(must begin with wss://|not a valid address)`));
  }
  await Promise.all([tab.page.waitForNavigation().catch(() => {}), tab.click("#again")]);
  await until("the arena", () => tab.text("#status").then((it) => it === "Live", () => false));
});

test("it takes a name, refuses a blank one, a bot's and another player's, and a second tab is a second player", async (t) => {
  const site = await sandbox(t).start("framelock-web", "--bots", "1").next();
  const tab = await open(t, "about:blank");
  for (const [name, refusal] of [["bot-0", /^The name bot-0 is taken\./], ["%20", /^A name cannot be blank\./], ["%E2%80%8B", /blank/]]) {
    await tab.go(`${site.page}#name=${name}`);
    await tab.shows("#banner", refusal);
  }
  await tab.keyboard.type("wasd ada\n");
  await tab.shows("tr.you th", /^wasd ada$/);
  assert.deepEqual((await tab.texts("#scores th")).sort(), ["bot-0", "wasd ada"]);

  const opened = new Promise((resolve) => tab.page.once("popup", resolve));
  await tab.page.evaluate(() => void window.open(location.href, "", "width=600,height=400"));
  const second = new Tab(await opened);
  await until("the second player", () => second.text("tr.you th").then((it) => it === "wasd ada 2", () => false));
  await second.fill("#name", "wasd ada");
  await second.click("#naming button");
  await second.shows("#name-fault", /is taken/);
  await tab.page.bringToFront();
  await untilLive(tab);
  await until("three players", async () => (await tab.count("#scores tr")) === 3);
  assert.equal(await tab.text("tr.you th"), "wasd ada");

  // A tab that the browser has killed and restored is no copy.
  await tab.page.evaluate(() => addEventListener("pagehide", () => sessionStorage.setItem("is open", "")));
  await tab.page.reload();
  await tab.shows("tr.you th", /^wasd ada$/);
});

test("seats that were left are used again, and one's own row stays in view", async (t) => {
  const { start } = sandbox(t);
  const site = await start("framelock-web", "--bots", "1").next();
  const names = async () => (await fetch(`${site.page}names`)).json();
  await until("the bot", async () => (await names()).length === 2);
  const visit = (count) => start("framelock-sim", ...`bots --relay ${site.relay} --room arena --name of-${count} --bots ${count} --frames 100000`.split(" "));
  const visitors = [31, 1].map(visit);
  await until("a full room", async () => (await names()).length === 34);
  const tab = await open(t, site.page);
  await tab.shows("#banner", /room is full.* tries again by itself/);

  await visitors.pop().stop("SIGINT");
  await untilLive(tab);
  await until("a crowded board", async () => (await tab.count("#scores tr")) === 33);
  for (const top of [0, 9999]) {
    await tab.read("#board", ([it], top) => (it.scrollTop = top), top);
    assert(await tab.isInView("tr.you th"));
  }
  await Promise.all(visitors.map((it) => it.stop("SIGINT")));
  await until("the departed to go", async () => (await tab.count("#scores tr")) === 2);
  await tab.fill("#name", "next");
  await tab.click("#naming button");
  await tab.shows("tr.you th", /^next$/);
});
