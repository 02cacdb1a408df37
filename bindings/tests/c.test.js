import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { ROOT, compileC, folder, followManual, hashesIn, run, start, startRelay, vectors } from "./harness.js";

const cwd = `${ROOT}/bindings/c`;
const SANITIZERS = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

test("the header is what cbindgen makes, and C99 and C++ take it", () => {
  assert.equal(run("cbindgen", ["--config", "cbindgen.toml", "src/lib.rs"], { cwd }), readFileSync(`${cwd}/include/framelock.h`, "utf8").trim());
  for (const language of [["-xc", "-std=c99"], ["-xc++", "-std=c++11"]]) {
    run("cc", [...language, "-Wall", "-Wextra", "-Werror", "-pedantic", "-fsyntax-only", "include/framelock.h"], { cwd });
  }
});

test("the math gives Rust's bits", () => {
  const [input, program] = [vectors(), compileC("tests/vectors.c")];
  assert.equal(Number(run(program, [], { input })), input.split("\n").length);
  assert.throws(() => run(program, [], { input: "fixed_add 1 1 = 3" }), /fixed_add differs/);
});

test("each misuse gives an error, and no crash or leak", () => {
  run(compileC("tests/misuse.cpp", ...SANITIZERS), []);
});

test("the sample plays and is repaired under the address and leak sanitizers", async (t) => {
  const [program, relay] = [compileC("coins/bot.c", ...SANITIZERS), await startRelay(t)];
  const flags = ["--relay", relay.udp, "--room", "r", "--players", "3", "--frames", "400", "--predict", "8"];
  const bots = [["a", "--corrupt-at", "60"], ["b"], ["c"]].map((more) => start(t, program, [...flags, "--name", ...more]));
  const lines = await Promise.all(bots.map((it) => it.finish()));
  assert.equal(new Set(lines.map((it) => hashesIn(it)[0])).size, 1);
  assert.match(lines[0], /a desync in frame 60: runners\[0\]\.score: \d+, expected \d+, repaired/);
});

test("the manual's page installs the library and plays, by CMake and by pkg-config", async (t) => {
  const hashes = hashesIn(followManual("c.md", folder(t), await startRelay(t), `${cwd}/coins`));
  assert.deepEqual(hashes, [hashes[0], hashes[0]]);
  assert.ok(hashes[0]);
});
