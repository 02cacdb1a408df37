// The manual's Bevy page, from an empty folder to two windows that play. `.ci/bevy` runs it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ROOT, TARGET, folder, followManual, run, start, startRelay } from "./harness.js";

const [WIDTH, HEIGHT] = [1280, 720];
const [BLUE, ORANGE, GOLD] = [[90, 176, 255], [255, 120, 90], [255, 215, 0]];

/** A program in an X server of its own, which draws into a file. */
async function startWindow(t, program, args) {
  const screen = folder(t);
  const server = start(t, "Xvfb", ["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", `${WIDTH}x${HEIGHT}x24`, "-fbdir", screen]);
  const env = { ...process.env, DISPLAY: `:${String((await once(server.child.stdout, "data"))[0]).trim()}`, LP_NUM_THREADS: "1" };
  start(t, program, args, { env });
  run("xdotool", ["search", "--sync", "--onlyvisible", "--name", "chase", "windowfocus"], { env });
  return {
    file: `${screen}/Xvfb_screen0`,
    keys: (line) => run("xdotool", line.split(" "), { env }),
    /** The middle of what has this color. */
    find([red, green, blue]) {
      const [pixels, sums] = [readFileSync(this.file).subarray(-4 * WIDTH * HEIGHT), [0, 0, 0]];
      for (let at = 0; at < WIDTH * HEIGHT; at++) {
        if (Math.abs(pixels[4 * at] - blue) + Math.abs(pixels[4 * at + 1] - green) + Math.abs(pixels[4 * at + 2] - red) > 12) continue;
        [at % WIDTH, Math.floor(at / WIDTH), 1].forEach((it, index) => (sums[index] += it));
      }
      return sums[2] > 50 ? [sums[0] / sums[2], sums[1] / sums[2]] : undefined;
    },
  };
}

async function until(what, isSo) {
  for (const began = Date.now(); !(await isSo()); await sleep(200)) assert(Date.now() - began < 120_000, `gave up waiting for ${what}`);
}

test("the manual's Bevy game builds in a new project, and each window shows the other's moves", async (t) => {
  const [cwd, relay] = [folder(t), await startRelay(t)];
  // With the same versions, it shares the build of Bevy.
  copyFileSync(`${ROOT}/bindings/bevy/Cargo.lock`, `${cwd}/Cargo.lock`);
  followManual("bevy.md", cwd, relay);
  assert.equal(readFileSync(`${cwd}/src/main.rs`, "utf8"), readFileSync(`${ROOT}/bindings/bevy/examples/coins/main.rs`, "utf8"));

  const ada = await startWindow(t, `${TARGET}/debug/chase`, [relay.udp, "ada"]);
  await until("ada's seat", async () => (await fetch(`http://${relay.http}/v1/rooms/lobby`)).ok);
  const bo = await startWindow(t, `${TARGET}/debug/chase`, [relay.udp, "bo"]);
  await until("the match", () => [ada, bo].every((it) => it.find(BLUE) ?? it.find(ORANGE)));
  ada.keys("keydown Left");
  await until("bo to see ada run left", () => bo.find(BLUE)?.[0] < WIDTH / 2 - 60);
  ada.keys("keyup Left");
  bo.keys("keydown Down");
  await until("ada to see bo run down", () => ada.find(ORANGE)?.[1] > HEIGHT / 2 + 60);
  bo.keys("keyup Down");
  const agree = (color) => Math.hypot(...ada.find(color).map((it, axis) => it - bo.find(color)[axis])) < 1;
  await until("both to show the same", () => [BLUE, ORANGE].every(agree));
  assert.deepEqual(ada.find(GOLD), bo.find(GOLD));
  mkdirSync(`${TARGET}/screenshots`, { recursive: true });
  copyFileSync(ada.file, `${TARGET}/screenshots/bevy.xwd`);
});
