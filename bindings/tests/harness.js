import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const ROOT = resolve(fileURLToPath(import.meta.url), "../../..");
export const TARGET = process.env.CARGO_TARGET_DIR ?? `${ROOT}/target`;
const env = { ...process.env, CARGO_TARGET_DIR: TARGET, FRAMELOCK: ROOT };
export const WITH_LIBRARY = { ...env, LD_LIBRARY_PATH: `${TARGET}/release` };

/** Runs a program to its end, and returns what it printed. */
export function run(program, args, options = {}) {
  const it = spawnSync(program, args, { cwd: ROOT, env, encoding: "utf8", maxBuffer: 1 << 28, timeout: 1_200_000, ...options });
  assert.equal(it.status, 0, `${program} ${args.join(" ")}\n${it.error ?? ""}${it.stdout?.slice(-3000)}${it.stderr}`);
  return it.stdout.trim();
}

export const cargo = (line) => run("cargo", line.split(" "));
export const vectors = () => cargo("run --quiet --package framelock-foreign --example vectors");

export function folder(t) {
  const path = mkdtempSync(join(tmpdir(), "framelock-"));
  t.after(() => rmSync(path, { recursive: true }));
  return path;
}

/** Starts a program that ends with the test at the latest. */
export function start(t, program, args, options = {}) {
  const child = spawn(program, args, { cwd: ROOT, env, stdio: ["ignore", "pipe", "pipe"], ...options });
  t.after(() => child.kill("SIGKILL"));
  let [out, err] = ["", ""];
  child.stdout.on("data", (it) => (out += it));
  child.stderr.on("data", (it) => (err += it));
  const closed = once(child, "close");
  return { child, finish: () => closed.then(([code]) => (assert.equal(code, 0, `${program}: ${out}${err}`), out)) };
}

/** RELAY names one that is built already. */
export function relayProgram() {
  if (process.env.RELAY) return process.env.RELAY;
  cargo("build --quiet --package framelock-relay");
  return `${TARGET}/debug/framelock-relay`;
}

export async function startRelay(t, ...flags) {
  const data = `${mkdtempSync(join(tmpdir(), "framelock-"))}`;
  const { child } = start(t, relayProgram(), ["serve", "--json", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", data, ...flags], {
    env: { RUST_LOG: "warn" },
  });
  child.on("close", () => rmSync(data, { recursive: true }));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const [{ listening }, { http }] = [JSON.parse((await lines.next()).value), JSON.parse((await lines.next()).value)];
  return { udp: listening, http, ws: `ws://${http}/ws` };
}

const portOf = (address) => Number(address.split(":")[1]);

/** The same relay behind a round trip of 60 ms that loses 5 %. On a WebSocket a loss is a delay. */
export async function lossy(t, relay) {
  const isLost = () => Math.random() < 0.05;
  const [front, backs] = [createSocket("udp4").unref(), new Map()];
  const carry = (socket, datagram, port) => isLost() || setTimeout(() => socket.send(datagram, port, "127.0.0.1"), 30);
  front.on("message", (datagram, { port }) => {
    if (!backs.has(port)) backs.set(port, createSocket("udp4").unref().on("message", (it) => carry(front, it, port)).bind(0, "127.0.0.1"));
    carry(backs.get(port), datagram, portOf(relay.udp));
  });
  const server = createServer((near) => {
    const far = connect(portOf(relay.http), "127.0.0.1");
    for (const [from, to] of [[near, far], [far, near]]) {
      let sent = Promise.resolve();
      from.setNoDelay().on("error", () => {});
      from.on("close", () => sent.then(() => to.destroy()));
      from.on("data", (bytes) => {
        const due = new Promise((done) => setTimeout(done, isLost() ? 90 : 30));
        sent = Promise.all([sent, due]).then(() => to.write(bytes));
      });
    }
  });
  await Promise.all([once(front.bind(0, "127.0.0.1"), "listening"), once(server.listen(0, "127.0.0.1"), "listening")]);
  t.after(() => server.close());
  return { udp: `127.0.0.1:${front.address().port}`, ws: `ws://127.0.0.1:${server.address().port}/ws` };
}

const blocksOf = (page) => [...readFileSync(`${ROOT}/docs/${page}`, "utf8").matchAll(/^```(\S+) ?(\S*)\n(.*?)^```$/gms)];

/**
 * Does what a page of the manual says, in an empty folder and with this relay. It saves each block that has a
 * file's name, and runs each `$` line. Returns what those printed.
 */
export function followManual(page, cwd, relay, samples) {
  let printed = "";
  for (const [, language, name, code] of blocksOf(page)) {
    const text = code.replaceAll("127.0.0.1:7777", relay.udp).replaceAll("127.0.0.1:7780", relay.http);
    if (name) {
      if (existsSync(`${samples}/${name}`) && /^coins\.(h|cs|ts)$/i.test(name)) assert.equal(text, readFileSync(`${samples}/${name}`, "utf8"));
      writeFileSync(`${cwd}/${name}`, text);
    } else if (language === "console") {
      const lines = text.split("\n").filter((it) => it.startsWith("$ "));
      const options = { cwd, env: { ...env, NUGET_PACKAGES: `${cwd}/.nuget` } };
      printed += `${run("bash", ["-euc", lines.map((it) => it.slice(2)).join("\n")], options)}\n`;
    }
  }
  return printed;
}

export const hashesIn = (text) => text.match(/\b[0-9a-f]{64}\b/g) ?? [];

export function compileC(source, ...flags) {
  cargo("build --quiet --release --package framelock-c");
  const program = `${TARGET}/c-tests/${source.replace(/\W/g, "-")}`;
  mkdirSync(dirname(program), { recursive: true });
  const [compiler, standard] = source.endsWith("pp") ? ["c++", "-std=c++20"] : ["cc", "-std=c99"];
  const libraries = [`${TARGET}/release/libframelock_c.a`, "-lpthread", "-ldl", "-lm"];
  run(compiler, [standard, "-Wall", "-Werror", "-pedantic", "-Wno-unused-function", ...flags, "-Iinclude", source, "-o", program, ...libraries], {
    cwd: `${ROOT}/bindings/c`,
  });
  return program;
}

/** How to start `csharp/Tests` on each runtime. */
export function buildCSharpTests() {
  cargo("build --quiet --release --package framelock-c");
  run("dotnet", ["build", "bindings/csharp/Tests", "--configuration", "Release", "--verbosity", "quiet"]);
  const built = `${TARGET}/csharp/bin/Tests/release`;
  return { dotnet: `${built}_net8.0/Tests.dll`, mono: `${built}_netstandard2.1/Tests.dll` };
}

/** The coin game of "Writing a game", and a program `verify` that times it as `c/tests/verify.c` does. */
export function buildRustCoins() {
  const [[, , , dependencies], [, , , game]] = blocksOf("writing-a-game.md");
  const crate = `${TARGET}/coins-rust`;
  const verify = `fn main() {
    let bytes = std::fs::read("/dev/stdin").unwrap();
    let (best, last) = (0..600).map(|_| {
        let began = std::time::Instant::now();
        let mut playback = framelock::Replay::from_bytes(bytes.clone()).unwrap().play::<Coins>(()).unwrap();
        while playback.step().unwrap() {}
        let hash = playback.simulation().hash().unwrap();
        (began.elapsed(), format!("{} {hash}", playback.simulation().frames()))
    }).min().unwrap();
    println!("{last} {}", best.as_secs_f64());
  }`;
  const files = {
    "Cargo.toml": `[package]\nname = "coins"\nedition = "2024"\n[workspace]\n[profile.release]\nlto = "thin"\n${dependencies.replaceAll("../framelock", ROOT)}`,
    "src/main.rs": game,
    "src/bin/verify.rs": `#![allow(dead_code)]\n${game.slice(0, game.indexOf("fn main"))}${verify}`,
  };
  mkdirSync(`${crate}/src/bin`, { recursive: true });
  if (!existsSync(`${crate}/Cargo.lock`)) copyFileSync(`${ROOT}/Cargo.lock`, `${crate}/Cargo.lock`);
  for (const [name, text] of Object.entries(files)) {
    if (!existsSync(`${crate}/${name}`) || readFileSync(`${crate}/${name}`, "utf8") !== text) writeFileSync(`${crate}/${name}`, text);
  }
  run("cargo", ["build", "--quiet", "--release"], { cwd: crate });
  return `${TARGET}/release/coins`;
}
