/** Patterns, contrast, columns, and a report's ranking and comparison. */

import assert from "node:assert/strict";
import { ask, button, copied, hasTexts, lines, link, param, region, suite } from "./support/browser";
import { accessLine, javaLine } from "./support/samples";

const START_MS = Date.parse("2024-03-01T00:00:00Z");
const SECOND_HOUR = { since: "2024-03-01T01:00:00Z", until: "2024-03-01T02:00:00Z" };
const minutes = Array.from({ length: 120 }, (_, minute) => ({ minute, timeMs: START_MS + minute * 60_000 }));
const MESSAGES = minutes.flatMap(({ minute, timeMs }) => [
  javaLine(timeMs, "INFO", "shop.Web", `served page ${minute} took=${minute}ms`),
  ...(minute < 10 ? [javaLine(timeMs, "INFO", "shop.Web", "<b>warming</b> up")] : []),
  ...(minute >= 117 ? [javaLine(timeMs, "ERROR", "shop.Pay", `charge ${minute} failed`)] : []),
]);
/** For half an hour, there are also requests for orders, and those fail. */
const REQUESTS = minutes.flatMap(({ minute, timeMs }) => [
  accessLine({ timeMs, client: "192.0.2.1", path: "/", status: 200, bytes: 10 }),
  accessLine({
    timeMs,
    client: "192.0.2.1",
    path: minute ? "/cart" : "/video",
    status: 200,
    bytes: minute ? 10 : 9000,
  }),
  ...(minute >= 60 && minute < 90
    ? [accessLine({ timeMs, client: "192.0.2.1", path: `/orders/${minute}`, status: 500, bytes: 10 })]
    : []),
]);

const { visit } = suite(async (system) => {
  await system.agent("web-1");
  await system.collect("app", { "web-1": MESSAGES }, { timezone: "UTC" });
  await system.collect("access", { "web-1": REQUESTS });
});

visit("patterns have sparklines, can be hidden, and lead to their lines", async ({ page, open }) => {
  await open({ view: "search", log: "app" });
  await link(page, "Patterns").click();
  const patterns = region(page, "Patterns").locator("tbody th");
  await hasTexts(patterns, ["served page <*> took=<*>", "<b>warming</b> up", "charge <*> failed"]);
  assert.match((await page.locator(".sparkline .errors").last().getAttribute("d")) ?? "", /^M175 .*M178 [^M]*$/);
  await page.getByLabel("Hide this pattern").first().click();
  await hasTexts(patterns, ["<b>warming</b> up", "charge <*> failed"]);
  await link(page, "charge <*> failed").click();
  await hasTexts(lines(page), MESSAGES.filter((line) => line.includes("charge")).reverse());
});

visit(
  "patterns are compared with an earlier range, and one that is gone leads to its old lines",
  async ({ page, open }) => {
    await open({ view: "patterns", log: "app", ...SECOND_HOUR });
    await page.getByLabel("Compare").selectOption("1h");
    await hasTexts(page.locator(".badge"), ["gone", "new", "same"]);
    assert.match(await copied(button(page, "Copy as command")), /^logweir patterns app --since .* --compare 1h$/);
    await link(page, "<b>warming</b> up").click();
    await page.getByRole("heading", { name: "10 events" }).waitFor();
  },
);

visit("a query's events are set against the rest, and a value leads to its lines", async ({ page, open }) => {
  await open({ view: "search", log: "access", q: "status>=500" });
  await link(page, "What is different here?").click();
  await hasTexts(region(page, "What is different here").locator("tbody tr > *"), [
    "100%",
    "0.0%",
    "route",
    "/orders/*",
  ]);
  await link(page, "/orders/*").click();
  await page.getByRole("heading", { name: "30 events" }).waitFor();
});

visit("a dragged stretch is set against the time around it", async ({ page, open }) => {
  await open({ view: "contrast", log: "access" });
  await page.getByRole("heading", { name: "Choose the events to explain" }).waitFor();
  const { x, y, width } = (await page.locator(".u-over").boundingBox()) ?? assert.fail("no chart");
  await page.mouse.move(x + width * 0.49, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.76, y + 20, { steps: 4 });
  await page.mouse.up();
  await hasTexts(page.locator(".findings tbody th"), ["/orders/*", "500"]);
  assert.equal(param(page, "since"), null);

  await open({ view: "search", log: "access", since: SECOND_HOUR.since, until: "2024-03-01T01:30:00Z" });
  await link(page, "What is different here?").click();
  await hasTexts(page.locator(".findings tbody th"), ["/orders/*", "500"]);
});

visit("a field becomes a column, which sorts both ways and pages", async ({ page, open }) => {
  await open({ view: "search", log: "app", q: "served" });
  await page.getByLabel("Add a column").selectOption("took");
  const cells = page.locator(".line .cell");
  const took = minutes.map(({ minute }) => `${minute}ms`);
  await link(page, "took").click();
  await link(page, "took").click();
  await hasTexts(cells, took.slice(0, 100));
  await button(page, "Show more").click();
  await hasTexts(cells, took);
  assert.equal(
    await copied(button(page, "Copy as command")),
    "logweir search app served --fields time,took,raw --sort took --ascending",
  );
  await page.getByLabel("Remove the column took").click();
  await hasTexts(cells, []);
});

visit("a mistyped field is named on every screen", async ({ page, open }) => {
  for (const view of ["tail", "search", "patterns", "contrast", "report"]) {
    await open({ view, log: "access" });
    await ask(page, "stauts>=500");
    await page.getByText("the nearest is `status`").waitFor();
  }
});

visit("a report ranks by its measure, gives a ratio, and compares", async ({ page, open }) => {
  await open({ view: "report", log: "access", by: "route", sum: "bytes", top: "3" });
  await hasTexts(region(page, "Values of route, ranked by sum of bytes").locator("tbody th"), ["/video", "/", "/cart"]);
  await page.getByLabel("Show", { exact: true }).selectOption("ratio");
  await hasTexts(region(page, "Values of route, ranked by ratio").locator("tbody tr").first().locator("> *"), [
    "/orders/*",
    "100%",
    "30",
  ]);

  await open({ view: "report", log: "access", by: "route", top: "20", ...SECOND_HOUR });
  await page.getByLabel("Compare").selectOption("1h");
  await hasTexts(page.locator("dd"), ["150 120 before"]);
  await hasTexts(region(page, "The commonest values of route").locator("tbody tr").last().locator("> *"), [
    "/video",
    "0",
    "1",
  ]);
});
