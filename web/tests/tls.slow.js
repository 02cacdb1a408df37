// A match over wss://, through nginx as the manual sets it up. `.ci/slow` runs it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { endsAs, playFor } from "./arena.js";
import { ROOT, freePort, open, sandbox, until } from "./harness.js";

test("a page that came over HTTPS plays through a TLS proxy, and ends on the native bots' hash", async (t) => {
  const [{ path, start }, port] = [sandbox(t), await freePort()];
  // It leaves the page's files in target/web.
  await start("framelock-web", "--bots", "0").next();
  const relay = start("framelock-relay", ..."serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --data data --behind-proxy".split(" "));
  const [{ listening }, { http }] = [await relay.next(), await relay.next()];
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout relay.key -out relay.pem";
  execFileSync("openssl", request.split(" "), { cwd: path("."), stdio: "pipe" });
  const server = readFileSync(`${ROOT}docs/operating.md`, "utf8").match(/```nginx\n(.*?)```/s)[1]
    .replace("listen 443 ssl;", `listen 127.0.0.1:${port} ssl; root ${ROOT}target/web;`)
    .replaceAll("/etc/ssl/", path("./"))
    .replace("127.0.0.1:7780", http);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((it) => `${it}_temp_path ${path(it)};`).join(" ");
  const types = "types { text/html html; text/css css; text/javascript js; application/wasm wasm; }";
  writeFileSync(path("nginx.conf"), `daemon off; master_process off; pid ${path("pid")}; events {} http { access_log ${path("access.log")}; ${folders} ${types} ${server} }`);
  const proxy = spawn("nginx", ["-c", path("nginx.conf"), "-e", "stderr"], { stdio: "inherit" });
  t.after(() => (proxy.kill("SIGKILL"), once(proxy, "exit")));
  await until("the proxy", () => fetch(`http://127.0.0.1:${port}/`).then(() => true, () => false));

  const tab = await open(t, "about:blank");
  const bot = start("framelock-sim", ...`bots --relay ${listening} --room r --players 2 --bots 1 --frames 600`.split(" "));
  await tab.go(`https://127.0.0.1:${port}/#relay=wss://127.0.0.1:${port}/ws&room=r&until=600`);
  await playFor(tab, 300);
  await endsAs(tab, [bot]);
  assert.match(readFileSync(path("access.log"), "utf8"), /GET \/ws HTTP\/1.1" 101/);
});
