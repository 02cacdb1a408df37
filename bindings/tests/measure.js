// Times the coin game's fast-forward in Rust, C and C#, and an update in C#. It also weighs the npm package.
import { readFileSync } from "node:fs";
import { TARGET, WITH_LIBRARY, buildCSharpTests, buildRustCoins, compileC, run } from "./harness.js";

const file = `${TARGET}/coins.flk`;
run(buildRustCoins(), ["reconnect", "--minutes", "1", "--out", file]);
const [input, c, csharp] = [readFileSync(file), compileC("tests/verify.c", "-O2"), buildCSharpTests()];
const timers = {
  Rust: () => run("sh", ["-c", `${TARGET}/release/verify <${file}`]),
  C: () => run(c, [], { input }),
  ".NET": () => run("dotnet", [csharp.dotnet, "measure", file], { env: WITH_LIBRARY }),
  Mono: () => run("mono", [csharp.mono, "measure", file], { env: WITH_LIBRARY }),
};
const rows = Object.entries(timers).map(([language, time]) => {
  const [frames, hash, seconds, update, garbage] = time().split(" ");
  return { language, frames, hash: hash.slice(0, 8), "ns a frame": Math.round((1e9 * seconds) / frames), "µs an update": update, garbage };
});
console.table(rows);
run("bindings/typescript/build", []);
console.log("bytes in the npm package:", JSON.parse(run("npm", ["pack", "--dry-run", "--json", "./bindings/typescript"]))[0].size);
