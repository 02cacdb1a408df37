// Runs a bare wasm32 program under node, and exits with its code.
import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
// The engine imports a browser's clock and sockets. A simulation must not call them.
const imports = {};
for (const { module: from, name } of WebAssembly.Module.imports(module)) {
  (imports[from] ??= {})[name] = () => {
    throw new Error(`the program called ${name}`);
  };
}
process.exitCode = new WebAssembly.Instance(module, imports).exports.main(0, 0);
