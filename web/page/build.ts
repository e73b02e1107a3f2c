/** Builds dist/, which the server embeds. The same sources always give the same bytes. */

import { cp, readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import manifest from "./package.json";

process.chdir(import.meta.dirname);
await rm("dist", { recursive: true, force: true });
await cp("static", "dist", { recursive: true });

const banner = "/*! logweir. The licences of the bundled libraries are in licenses.txt. */";
await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/style/index.css", out: "app" },
  ],
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox128", "safari17.5"],
  banner: { js: banner, css: banner },
  logLevel: "warning",
});

const notices = Object.entries(manifest.dependencies).map(
  async ([name, version]) =>
    `${name} ${version}\n\n${(await readFile(`node_modules/${name}/LICENSE`, "utf8")).trim()}\n`,
);
await writeFile("dist/licenses.txt", (await Promise.all(notices)).join(`\n${"-".repeat(79)}\n\n`));
