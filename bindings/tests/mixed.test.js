import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { buildRustCoins, folder, lossy, run, start, startRelay } from "./harness.js";

const FRAMES = 2400;

test("Rust, C, C# and TypeScript share a room under loss, and each rejoins and is repaired", async (t) => {
  const [rust, relay] = [buildRustCoins(), await startRelay(t)];
  const far = await lossy(t, relay);
  const programs = {
    rust: [rust, "bots", "--bots", "1", "--relay", far.udp],
    c: ["bindings/c/sample", "--relay", far.udp],
    csharp: ["bindings/csharp/sample", "--relay", far.udp],
    typescript: ["bindings/typescript/sample", "--relay", far.ws],
  };
  const names = Object.keys(programs);
  const launch = (name, line) => start(t, programs[name][0], [...programs[name].slice(1), "--name", name, "--json", ...line.split(" ")]);
  const room = async () => (await fetch(`http://${relay.http}/v1/rooms/r`)).json();
  const reach = async (frames) => {
    for (const deadline = Date.now() + 60_000; !((await room()).frames >= frames); await sleep(50)) assert.ok(Date.now() < deadline);
  };
  // A first run builds each.
  for (const name of names) await launch(name, `--room ${name} --players 1 --frames 5`).finish();

  const flags = `--room r --players 4 --predict 12 --frames ${FRAMES}`;
  const bots = names.map((name) => launch(name, flags));
  for (const [index, name] of names.entries()) {
    await reach(700 + 200 * index);
    bots[index].child.kill("SIGKILL");
    await once(bots[index].child, "close");
    bots[index] = launch(name, `${flags} --corrupt-at ${1700 + 150 * index}`);
  }
  const id = (await room()).match_id;
  const lines = (await Promise.all(bots.map((it) => it.finish()))).map((it) => JSON.parse(it));

  const file = `${folder(t)}/match.flk`;
  writeFileSync(file, new Uint8Array(await (await fetch(`http://${relay.http}/v1/matches/${id}/log`)).arrayBuffer()));
  const { hash } = JSON.parse(run(rust, ["replay", "verify", file, "--json", "--to", String(FRAMES)]));
  for (const [index, line] of lines.entries()) {
    const shown = JSON.stringify(line);
    assert.deepEqual(Object.keys(line), Object.keys(lines[0]));
    assert.deepEqual([line.frames, line.hash, line.commands_applied], [FRAMES, hash, line.commands_sent], shown);
    assert.deepEqual(line.desyncs.map((it) => [it.frame, it.repaired]), [[1700 + 150 * index, true]], shown);
    assert.ok(line.rollbacks > 0 && line.simulated_from > 0, shown);
    if (index > 0) assert.match(line.desyncs[0].fields[0], /^runners\[0\]\.score: \d+, expected \d+$/);
  }
});
