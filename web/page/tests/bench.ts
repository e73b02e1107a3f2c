/** Holds a tab on a tail under a flood, and prints its heap and responsiveness. Fails if either is over its limit. */

import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { button, launch, lines, linkTo, newTab } from "./support/browser";
import { accessLine } from "./support/samples";
import { eventually, System } from "./support/system";

const HEAP_MB_MAX = 200;
const KEY_MS_MAX = 200;
const WRITE_EVERY_MS = 20;
const SAMPLE_EVERY_MS = 500;

const { values } = parseArgs({
  options: { seconds: { type: "string", default: "600" }, rate: { type: "string", default: "5000" } },
});
const [seconds, rate] = [Number(values.seconds), Number(values.rate)];
if (!(seconds > 0 && rate > 0)) throw new Error("--seconds and --rate take numbers above zero");

function percentile(samples: number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1] ?? Number.NaN;
}

function spread(samples: number[], unit: string): string {
  const at = (share: number) => percentile(samples, share).toFixed(0);
  return `p50 ${at(0.5)}, p99 ${at(0.99)}, max ${at(1)} ${unit}`;
}

const system = await new System().start();
const browser = await launch();
try {
  await system.agent("web-1");
  const file = await system.collect("flood", { "web-1": [] }, { format: "access" });
  const page = await newTab(browser);
  const devtools = await page.context().newCDPSession(page);
  const heapMb = async () => (await devtools.send("Runtime.getHeapUsage")).usedSize / 1e6;
  await page.goto(linkTo(system, { view: "tail", log: "flood" }));
  await page.getByText("Live", { exact: true }).waitFor();
  await page.getByRole("combobox", { name: "Filter" }).focus();

  let written = 0;
  const startMs = Date.now();
  const writer = setInterval(() => {
    const timeMs = Date.now();
    const due = Math.floor(((timeMs - startMs) * rate) / 1000) - written;
    const batch = Array.from({ length: due }, () => {
      const path = `/shop/catalogue/items/${++written}?written=${timeMs}&campaign=winter-sale&sort=price`;
      return accessLine({
        timeMs,
        path,
        client: `192.0.2.${written % 250}`,
        status: written % 50 ? 200 : 500,
        bytes: 5120,
      });
    });
    system.write("web-1", file, batch);
  }, WRITE_EVERY_MS).unref();

  const [heaps, keysMs, agesMs]: [number[], number[], number[]] = [[], [], []];
  await lines(page).first().waitFor();
  while (Date.now() - startMs < seconds * 1000) {
    const pressedMs = performance.now();
    await page.keyboard.press(keysMs.length % 2 ? "Backspace" : "x");
    // A timer set in a frame runs once that frame is painted.
    const newest = await page.evaluate(async () => {
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      return document.querySelector(".line:last-child .text")?.textContent ?? "";
    });
    keysMs.push(performance.now() - pressedMs);
    agesMs.push(Date.now() - Number(/written=(\d+)/.exec(newest)?.[1]));
    heaps.push(await heapMb());
    await sleep(SAMPLE_EVERY_MS);
  }
  clearInterval(writer);
  await eventually(() => lines(page).last().getByText(`/items/${written}?`).waitFor());
  await button(page, "Pause").click();
  await devtools.send("HeapProfiler.collectGarbage");

  console.log(`lines               ${written} in ${seconds} s; the last one was drawn`);
  console.log(`heap                ${spread(heaps, "MB")}; ${(await heapMb()).toFixed(1)} MB once collected`);
  console.log(`key press to paint  ${spread(keysMs, "ms")}`);
  console.log(`age of newest line  ${spread(agesMs, "ms")}`);
  if (percentile(heaps, 1) > HEAP_MB_MAX || percentile(keysMs, 0.99) > KEY_MS_MAX) {
    console.error(`over the limits of ${HEAP_MB_MAX} MB of heap and ${KEY_MS_MAX} ms at p99 for a key press`);
    process.exitCode = 1;
  }
} finally {
  await Promise.all([browser.close(), system.stop()]);
}
