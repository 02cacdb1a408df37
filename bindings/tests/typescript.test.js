import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { build, preview } from "vite";
import * as harness from "./harness.js";

const { ROOT, run } = harness;
run("bindings/typescript/build", []);
const framelock = await import("../typescript/dist/node.js");
const { History, Reader, Rng, Writer, angle, connect, fixed, playLocally, replay, rotation, schema, selfTest, trace, vec3, verify } = framelock;
const { chase, coins } = await import("../typescript/coins/built/coins.js");

// Adds up what is held and given. A command of 100 wins.
const sums = {
  id: "sums/1",
  state: schema.struct({ held: schema.array(schema.i16), given: schema.i32 }),
  input: schema.i16,
  command: schema.i32,
  create: ({ options }) => ({ held: [], given: options.length }),
  step(state, frame) {
    state.held = frame.inputs;
    for (const { seat, command } of frame.commands) {
      state.given += command;
      frame.emit(BigInt(seat));
    }
  },
  outcome: (state) => (state.given < 100 ? undefined : { winners: [1], details: "é" }),
};

async function until(isDone) {
  for (const deadline = Date.now() + 60_000; !(await isDone()); await sleep(2)) assert.ok(Date.now() < deadline, String(isDone));
}

test("the math gives Rust's bits", () => {
  // F is a bigint, N a number, and V a vector.
  const shapes = {
    fixed_from_ratio: "NN", angle_to_degrees: "N", angle_sin: "N", angle_cos: "N", angle_tan: "N", angle_lerp: "NNF", angle_turn_toward: "NNN",
    add: "VV", sub: "VV", dot: "VV", cross: "VV", mul: "VF", div: "VF", clampLength: "VF", isWithin: "VF", lerp: "VVF",
    length: "V", normalize: "V", rotate: "VN", rng_below: "FFN", rng_range: "FFNN", rng_chance: "FFNN",
  };
  const lines = harness.vectors().split("\n");
  assert.ok(lines.length > 100_000);
  for (const line of lines) {
    const [call, expected] = line.split(" = ");
    const [name, ...words] = call.split(" ");
    const [kind, ...rest] = name.split("_");
    const method = rest.join("_").replace(/_(.)/g, (_, it) => it.toUpperCase());
    const take = () => BigInt(words.shift());
    const takeVector = () => Object.fromEntries([..."xyz".slice(0, Number(kind[3]))].map((axis) => [axis, take()]));
    const shape = shapes[kind.startsWith("vec") ? method : name] ?? "F".repeat(words.length);
    const args = [...shape].map((it) => (it === "V" ? takeVector() : it === "N" ? Number(take()) : take()));
    const result = kind === "rng" ? new Rng(args[0], args[1])[method](...args.slice(2)) : framelock[kind][method](...args);
    assert.equal(`${call} = ${(typeof result === "object" ? Object.values(result) : [result]).map(BigInt).join(" ")}`, `${call} = ${expected}`);
  }
});

test("a schema writes Rust's bytes, and refuses values and bytes that are not of its type", () => {
  const { array, bool, i8, i64, nullable, string, struct, u16, u32, union } = schema;
  const order = union({ stop: struct({}), move: struct({ to: array(u16, 2), note: nullable(string) }) });
  for (const [type, value, bytes] of [
    [u32, 70_000, [252, 112, 17, 1, 0]],
    [i8, -2, [254]],
    [i64, -(2n ** 63n), [253, ...Array(8).fill(255)]],
    [array(order), [{ kind: "stop" }, { kind: "move", to: [250, 251], note: "é" }], [2, 0, 1, 250, 251, 251, 0, 1, 2, 195, 169]],
  ]) {
    const writer = new Writer();
    type.write(writer, type.copy(value));
    assert.deepEqual([[...writer.finish()], type.read(new Reader(Uint8Array.from(bytes)))], [bytes, value]);
  }
  for (const [type, bytes] of [[u16, [252, 1, 0, 0, 0]], [u32, [255]], [bool, [2]], [order, [2]], [string, [1, 255]], [array(bool), [252, 0, 0, 0, 9]]]) {
    assert.throws(() => type.read(new Reader(Uint8Array.from(bytes))));
  }
  assert.throws(() => struct({ hero: struct({ life: u16 }) }).write(new Writer(), { hero: { life: 1.5 } }), /hero: life: 1.5 is not a whole number/);
  assert.throws(() => array(struct({})), /at least a byte/);
  assert.throws(() => u16.write(new Writer(), 65_536), /not a u16/);
});

test("the self-test ends on one hash in C, C# and TypeScript, with hit rewind too", () => {
  const record = ({ targets }, frame) =>
    targets.forEach((it, seat) =>
      it.record(frame, [{ center: vec3.fromInts(10 * seat, (frame % 7) - 3, 0), rotation: rotation.fromYaw(angle.fromDegrees(fixed.fromInt(frame))) }]),
    );
  const duel = {
    id: "duel/1",
    state: schema.struct({ targets: schema.array(schema.history, 2), hits: schema.i32, misses: schema.i32, said: schema.string }),
    input: schema.struct({ y: schema.i16, fires: schema.bool }),
    command: schema.i32,
    isFiring: (it) => it.fires,
    create() {
      const state = { targets: [0, 1].map(() => History.create([vec3.fromInts(1, 1, 1)])), hits: 0, misses: 0, said: "" };
      return record(state, 0), state;
    },
    step(state, frame) {
      frame.inputs.forEach(({ y, fires }, seat) => {
        const shot = { origin: vec3.fromInts(10 * seat, y, 0), direction: vec3.fromInts(1 - 2 * seat, 0, 0), time: frame.sights[seat].others, now: frame.number };
        const it = fires && trace(shot, state.targets.with(seat, null));
        if (it.verdict === "hit") state.hits += it.target + fixed.toInt(it.distance);
        else if (fires) state.misses++;
      });
      for (const { seat, command } of frame.commands) state.said = `${frame.players[seat].name}: é${command}`;
      record(state, frame.number + 1);
    },
  };
  function bot(_state, _seat, rng, commands) {
    const aim = { y: rng.range(-3, 4), fires: rng.chance(1, 2) };
    if (rng.chance(1, 9)) commands.push(rng.range(-999, 999));
    return aim;
  }
  const hashes = [selfTest(coins, chase, { seats: 4, frames: 600 }).hash, selfTest(duel, bot, { frames: 200 }).hash];
  let kept;
  selfTest(duel, (state) => ((kept = state), { y: 0, fires: false }), { frames: 1 });
  assert.throws(() => kept.targets[0].clear(), /null pointer/, "a history is freed with its state");
  assert.equal(run(harness.compileC("tests/self_test.c"), []), hashes[0]);
  for (const [runtime, program] of Object.entries(harness.buildCSharpTests())) {
    assert.equal(run(runtime, [program, "self-test"], { env: harness.WITH_LIBRARY }), hashes.join(" "));
  }
  let calls = 0;
  assert.throws(() => selfTest({ ...sums, step: (state) => (state.given = ++calls) }, () => 0), /a second run gave another state \(given: /);
});

test("a game has all that one in Rust has, but for hosting", async (t) => {
  const key = `${harness.folder(t)}/relay.key`;
  run(harness.relayProgram(), ["keygen", "--out", key]);
  const token = (name, role = "player") => run(harness.relayProgram(), ["token", "--key", key, "--room", "r", "--name", name, "--role", role]);
  const { ws } = await harness.startRelay(t, "--key", key);
  const [all, last, seen] = [[], [], { events: [], cues: [], messages: [] }];
  t.after(() => all.forEach((it) => it.close()));
  const play = (isDone) =>
    until(() => {
      all.forEach((it, index) => (last[index] = it.update(index + 1, -3)));
      for (const list of Object.keys(seen)) seen[list].push(...last[0][list]);
      return isDone();
    });
  async function join(name, options) {
    const index = all.push(connect(sums, ws, { room: "r", name, token: token(name, options.role), ...options })) - 1;
    await play(() => last[index].status.kind !== "connecting");
    return all[index];
  }
  const localPlayers = [{ name: "bo", token: token("bo") }];
  const couch = await join("ada", { seats: 4, options: Buffer.from([1, 2]), pauseMs: 60_000, predict: 30, seed: 2n ** 64n - 1n, localPlayers });
  const [second, third, watcher] = [await join("cy", {}), await join("di", { waitForLoading: true }), await join("eve", { role: "spectator" })];
  await play(() => last[2].status.kind === "loading");
  third.ready();
  await play(() => last[3].view?.confirmed.frames > 90 && last[3].view.confirmed.current.held[1] === -3);
  assert.deepEqual([last[0].view.seats, watcher.seats()[1].player.name, watcher.command(1), typeof couch.ticket(1)], [[0, 1], "bo", false, "string"]);
  assert.ok(couch.command(5, 1) && second.say("hé", 0));
  await play(() => seen.events.length && seen.messages.length);
  assert.deepEqual([seen.events, seen.cues].map((list) => list.map((it) => it.what)), [[1n], [1n]]);
  assert.deepEqual([seen.messages[0].name, seen.messages[0].text, last[0].view.of(2).current.given], ["cy", "hé", 7]);

  assert.ok(second.setPaused(true));
  await play(() => last[0].status.by === 2);
  assert.deepEqual([couch.setPaused(false), second.setPaused(false)], [false, true]);
  third.plantDesync(last[2].view.confirmed.frames + 30, (state) => state.given++);
  await play(() => third.desyncs()[0]?.isRepaired);
  assert.deepEqual(third.desyncs()[0].fields, ["given: 8, expected 7"]);
  const again = couch.instantReplay(7000).update(60_000);
  assert.deepEqual([again.events.length, again.status.kind], [1, "ended"]);
  couch.command(100);
  await play(() => last.every((it) => it.status.kind === "ended"));
  assert.deepEqual([last[3].status.outcome, watcher.hash()], [{ winners: [1], scores: [], details: "é" }, couch.hash()]);
});

test("a local match is recorded, watched and continued", async () => {
  const client = playLocally(sums, { room: "r", name: "ada", seats: 1 });
  client.leave(40);
  client.command(9);
  await until(() => client.update(1).status.ending === "left");
  const [file, watched] = [client.recording(), replay(sums, client.recording())];
  watched.setSpeed(0);
  watched.seek(20);
  assert.deepEqual([verify(sums, file), watched.update().view.confirmed.frames], [client.hash(), 20]);
  assert.equal(playLocally(sums, { room: "s", name: "ada", savedGame: file }).update().view.confirmed.current.given, 9);
});

test("each misuse gives an error, and the engine goes on", async () => {
  const join = { room: "r", name: "ada", seats: 1 };
  assert.throws(() => playLocally(sums, { ...join, seets: 1 }), /unknown field `seets`/);
  assert.throws(() => playLocally(sums, { ...join, room: null }), /null/);
  assert.throws(() => connect(sums, "127.0.0.1:7777", join), /address/);
  assert.throws(() => replay(sums, new Uint8Array(99)));
  function step() {
    assert.throws(() => client.update(0), /inside its own game/);
    assert.throws(() => client.close(), /inside its own game/);
    throw new RangeError("no coins");
  }
  const client = playLocally({ ...sums, step }, join);
  assert.throws(() => client.command("many"), /the command does not encode/);
  await until(() => client.update(0).status.ending === "gameFailed");
  assert.match(client.update(0).status.text, /RangeError: no coins/);
  assert.ok(client.gameError instanceof RangeError);
  client.close();
  assert.throws(() => client.update(0), /closed/);
  assert.match(playLocally(sums, join).update(0.5).status.text, /0.5 is not a whole number/);
  const broken = playLocally({ ...sums, create: () => null.held }, join);
  await until(() => broken.update(0).status.text?.includes("creating the state failed"));
});

test("the manual's page installs the package and plays, in node and in a page that Vite builds", async (t) => {
  const [root, relay, samples] = [harness.folder(t), await harness.startRelay(t), `${ROOT}/bindings/typescript/coins`];
  const hashes = harness.hashesIn(harness.followManual("typescript.md", root, relay, samples));
  assert.deepEqual(hashes, [hashes[0], hashes[0]]);
  assert.ok(hashes[0]);

  run("cp", [`${samples}/index.html`, `${samples}/page.ts`, root]);
  await build({ root, logLevel: "error" });
  const [server, browser] = [
    await preview({ root, preview: { host: "127.0.0.1", port: 0 } }),
    await chromium.launch({ executablePath: process.env.CHROMIUM ?? run("which", ["chromium"]) }),
  ];
  t.after(() => browser.close().then(() => server.close()));
  const [page, next] = [await browser.newPage(), await harness.startRelay(t)];
  const bot = harness.start(t, "bindings/typescript/sample", ["--relay", next.ws, "--room", "lobby"]);
  await page.goto(`${server.resolvedUrls.local[0]}?relay=${next.ws}`);
  await page.getByText(/^live .*[1-9]/).waitFor({ timeout: 60_000 });
  const isOwnRunnerAt = (x) => document.querySelector("canvas").getContext("2d").getImageData(x, 250, 1, 1).data.join() === "0,255,255,255";
  await page.waitForFunction(isOwnRunnerAt, 250);
  await page.keyboard.down("ArrowRight");
  await page.waitForFunction(isOwnRunnerAt, 300);
  bot.child.kill();
});
