/** Makes docs/screenshot.png: a search through a made-up incident, on a real server. */

import { resolve } from "node:path";
import { launch, lines, linkTo, newTab } from "./support/browser";
import { accessLine, javaLine, MAIL, seeded, TRACE } from "./support/samples";
import { System } from "./support/system";

const MINUTES = 180;
const AGENTS = ["web-1", "web-2", "web-3"];
const PATHS = [
  "/",
  "/",
  "/",
  "/search",
  "/search",
  "/cart",
  "/cart",
  "/api/stock",
  "/api/stock",
  "/checkout",
  "/account",
];
const endMs = Date.now();
const random = seeded(7);

function requests(agent: string): string[] {
  return Array.from({ length: MINUTES }, (_, minute) => {
    const count = Math.round(60 + 25 * Math.sin(minute / 28 - 1) + minute / 5) + random(22);
    const failing = Math.exp(-(((minute - 128) / 11) ** 2)) * (agent === "web-2" ? 70 : 12) + (minute > 170 ? 7 : 0.4);
    return Array.from({ length: count }, (_, index) => {
      const failed = random(1000) < failing * 10;
      const status = failed ? (random(4) ? 502 : 504) : ([404, 304, 304, 302][random(36)] ?? 200);
      const path = failed ? "/checkout" : (PATHS[random(PATHS.length)] ?? "/");
      return accessLine({
        timeMs: endMs - (MINUTES - minute - index / count) * 60_000,
        client: `${["192.0.2", "198.51.100", "203.0.113"][random(3)]}.${1 + random(250)}`,
        method: path === "/checkout" ? "POST" : "GET",
        path: path === "/api/stock" ? `${path}?item=${1000 + random(9000)}` : path,
        bytes: status === 200 ? 900 + random(40_000) : status === 304 ? 0 : 157,
        status,
      });
    });
  }).flat();
}

const system = await new System().start();
const browser = await launch();
try {
  for (const agent of AGENTS) await system.agent(agent);
  const failure = [javaLine(endMs, "ERROR", "shop.pay.Checkout", "charge failed"), ...TRACE];
  await system.collect("shop/access", Object.fromEntries(AGENTS.map((agent) => [agent, requests(agent)])));
  for (const name of ["shop/checkout", "shop/stock", "billing/invoices"])
    await system.collect(name, { "web-1": failure });
  await system.collect("mail/postfix", { "web-1": MAIL });

  const page = await newTab(browser, { colorScheme: "dark", timezoneId: "UTC", deviceScaleFactor: 1.5 });
  page.setDefaultTimeout(120_000);
  await page.goto(
    linkTo(system, { view: "search", log: "shop/access", q: "status>=500 or checkout or cart", since: "3h" }),
  );
  await Promise.all([lines(page).first().waitFor(), page.locator(".u-over").waitFor()]);
  await page.waitForLoadState("networkidle");
  await page.screenshot({ path: resolve(import.meta.dirname, "../../../docs/screenshot.png") });
} finally {
  await Promise.all([browser.close(), system.stop()]);
}
