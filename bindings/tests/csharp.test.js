import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { ROOT, WITH_LIBRARY, buildCSharpTests, folder, followManual, hashesIn, relayProgram, run, startRelay, vectors } from "./harness.js";

for (const [runtime, program] of Object.entries(buildCSharpTests())) {
  const part = (args, input) => run(runtime, [program, ...args], { input, env: WITH_LIBRARY });

  test(`${runtime}: the math gives Rust's bits`, () => {
    const input = vectors();
    assert.equal(Number(part(["vectors"], input)), input.split("\n").length);
    assert.throws(() => part(["vectors"], "fixed_add 1 1 = 3"), /and got fixed_add 1 1 = 2/);
  });

  test(`${runtime}: a game has all that one in Rust has`, () => void part(["features"]));

  test(`${runtime}: each misuse gives an error, and steady play makes no garbage`, () => void part(["misuse"]));

  test(`${runtime}: a relay with a key takes a token and gives a ticket`, async (t) => {
    const key = `${folder(t)}/relay.key`;
    run(relayProgram(), ["keygen", "--out", key]);
    const token = run(relayProgram(), ["token", "--key", key, "--room", "r", "--name", "ada"]);
    part(["tokens", (await startRelay(t, "--key", key)).udp, token]);
  });
}

test("the manual's page installs the package and plays, on .NET and on Mono", async (t) => {
  const project = folder(t);
  const hashes = hashesIn(followManual("csharp.md", project, await startRelay(t), `${ROOT}/bindings/csharp/Coins`));
  assert.deepEqual(hashes, [hashes[0], hashes[0]]);
  assert.ok(hashes[0]);

  const unity = `${project}/.packages/com.framelock.client`;
  const files = readdirSync(unity, { recursive: true }).filter((it) => !/^Samples~|\.meta$/.test(it));
  assert.ok(files.some((it) => it.includes("framelock_c")) && files.includes("Runtime/Core/Client.cs"));
  assert.deepEqual(files.filter((it) => !existsSync(`${unity}/${it}.meta`)), []);
});
