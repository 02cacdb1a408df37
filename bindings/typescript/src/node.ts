import { readFileSync } from "node:fs";
import { initSync } from "./generated/engine.js";

// Node has its own from version 22.
globalThis.WebSocket ??= (await import("ws")).WebSocket as unknown as typeof WebSocket;
initSync({ module: readFileSync(new URL("generated/engine_bg.wasm", import.meta.url)) });

export * from "./index.js";
