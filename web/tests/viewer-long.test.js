// Pages that cannot hold every frame. `.ci/slow` runs this with MINUTES=20.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, sandbox } from "./harness.js";
import { frameOf } from "./viewer.js";

/** The kinds, colors and places of all that is painted, whatever the camera's zoom. */
async function pictureOf(tab) {
  const placed = (await tab.painted()).map(([method, color, ...values]) => [`${method} ${color}`, method === "fillText" ? values[1] : values[0]]);
  const across = placed.filter(([style]) => !style.startsWith("rect")).map(([, x]) => x);
  const [least, most] = [Math.min(...across), Math.max(...across)];
  return { styles: placed.map(([style]) => style), places: across.map((x) => (x - least) / (most - least)) };
}

for (const [game, shortest, rate] of [["framelock-sim", 3, 60], ["moba", 14, 15], ["skirmish", 0.5, 20]]) {
  test(`in a thinned page of ${game}, the picture, the clock and the frame agree, and a kill leads to its shot`, async (t) => {
    const { run, view } = sandbox(t);
    run(game, "reconnect", "--minutes", process.env.MINUTES ?? String(shortest), "--out", "long.flk");
    const long = view(game, "long.flk");
    const tab = await open(t, `${long.url}#frame=0&tab=events&kind=event`);
    assert(long.frame_step > 1);
    await tab.shows("#notice", new RegExp(`Thinned to one frame in ${long.frame_step}`));

    // In the page, since a long match has thousands.
    const rows = await tab.page.evaluate(async () => {
      const [found, text] = [[], (selector) => document.querySelector(selector).innerText.replace(/[\u2068\u2069]/g, "")];
      for (const later = document.querySelector("#marks .row button:last-child"); ; later.click()) {
        for (const row of [...document.querySelectorAll("#marks .rows button")]) {
          row.click();
          while (document.body.getAttribute("aria-busy") === "true") await new Promise((done) => setTimeout(done));
          const [time, caption] = [...row.children].map((it) => it.innerText.replace(/[\u2068\u2069]/g, ""));
          const verdict = document.querySelector("#shot").hidden ? "" : text("#verdict");
          found.push({ time, caption, verdict, clock: text("#clock"), hint: text("#hint"), frame: Number(document.querySelector("#frame").value) });
        }
        if (later.getAttribute("aria-disabled") === "true") return found;
      }
    });
    const timeOf = (frame) => new Date(Math.floor((10 * frame) / rate) * 100).toISOString().slice(14, 21).replace(/^0/, "");
    for (const { time, caption, verdict, clock, hint, frame } of rows) {
      assert.deepEqual([time, clock.split(" ")[0], hint], [timeOf(frame), timeOf(frame), ""]);
      const [, killer, victim] = caption.match(/^(\S+) destroys (\S+)$/) ?? caption.match(/^(\S+) is killed by (\S+)$/)?.toReversed().toSpliced(0, 0, "") ?? [];
      if (game === "framelock-sim" || verdict) assert(verdict.startsWith(`Hit: ${killer} hits ${victim}`), `${caption}: ${verdict}`);
    }
    assert(game === "skirmish" || (rows.some((it) => it.frame % long.frame_step > 0) && rows.some((it) => it.verdict)));

    // Each picture is that of a page which has every frame.
    const typed = [1, 2, 3].map((part) => Math.floor((long.to * part) / 4) | 1);
    for (const wish of [...typed, ...[rows[1], rows.at(-1)].flatMap((it) => it?.frame ?? [])]) {
      await tab.press("g");
      await tab.keyboard.type(`${wish}\n`);
      await tab.read("#overlay", ([it]) => it.checked && it.click());
      const frame = await frameOf(tab);
      assert(frame <= wish && frame > wish - long.frame_step);
      assert.equal(await tab.text("#clock").then((it) => it.split(" ")[0]), timeOf(frame));
      assert.equal((await tab.text("#hint")).includes(`no picture of frame ${wish}`), frame !== wish);
      const ours = await pictureOf(tab);
      await tab.click("#tabs [value=inspector]");
      assert.match(await tab.text("#state-note"), new RegExp(`holds one state in \\d+\\. For any frame, run replay state FILE --at ${frame} or`));

      const exact = await open(t, `${view(game, "long.flk", "--from", frame, "--to", frame).url}#frame=${frame}`);
      const theirs = await pictureOf(exact);
      assert.deepEqual(ours.styles, theirs.styles);
      assert(ours.places.every((it, index) => Math.abs(it - theirs.places[index]) < 1e-6), `frame ${frame}`);
      await exact.page.close();
    }
    await tab.snap(`viewer-long-${game}`);
  });
}
