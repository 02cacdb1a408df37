import load from "./generated/engine.js";

await load();

export * from "./index.js";
