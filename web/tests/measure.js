// Weighs and times the viewer's page of a 20-minute match of each game: `node --test tests/measure.js`.
import { test } from "node:test";
import { open, sandbox } from "./harness.js";

const OPENINGS = 5;

for (const game of ["framelock-sim", "moba", "skirmish"]) {
  test(game, async (t) => {
    const { run, view } = sandbox(t);
    run(game, "reconnect", "--minutes", "20", "--out", "long.flk");
    const [{ url, bytes, to, frame_step, state_step }, tab, times] = [view(game, "long.flk"), await open(t, "about:blank"), []];
    while (times.length < OPENINGS) {
      await tab.go(`${url}#frame=${Math.floor(to / 2)}&tab=inspector`);
      times.push(await tab.read("#tree", () => Math.round(performance.now())));
    }
    t.diagnostic(`${bytes} bytes; one frame in ${frame_step}, one state in ${state_step}; opened in ${times.join(", ")} ms`);
  });
}
