// Node.js cannot import the pages' TypeScript by itself, so Vite loads the tests.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { runnerImport } from "vite";

for (const name of readdirSync(import.meta.dirname).filter((name) => name.endsWith(".test.js"))) {
  await runnerImport(join(import.meta.dirname, name));
}
