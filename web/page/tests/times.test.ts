/** Zones, axes, and clicks that must find what a figure counted. */

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { button, copied, downloaded, hasTexts, lines, link, param, region, suite } from "./support/browser";
import { accessLine } from "./support/samples";
import { eventually } from "./support/system";

const HOUR_MS = 3_600_000;
const UTC = { timezoneId: "UTC" };
const request = (timeMs: number, path = "/") =>
  accessLine({ timeMs, client: "192.0.2.1", path, status: 200, bytes: 1 });
/** One request an hour for five days. In Berlin, the third day has 25 hours. */
const HOURLY = Array.from({ length: 120 }, (_, hour) => request(Date.parse("2024-10-25T00:10:00Z") + hour * HOUR_MS));
const MINUTE = Array.from({ length: 60 }, (_, second) => request(Date.parse("2015-05-18T12:05:00Z") + second * 1000));

const { system, visit } = suite(async (system) => {
  await system.agent("web-1");
  await system.collect("hourly", { "web-1": HOURLY });
  await system.collect("minute", { "web-1": [...MINUTE, "no request at all"] }, { format: "access" });
});

async function clickChart(page: Page, share: number) {
  const { width = 0 } = (await page.locator(".u-over").boundingBox()) ?? {};
  await page.locator(".u-over").click({ position: { x: width * share, y: 20 } });
}

visit(
  "a range made elsewhere shows its zone, and neither the picker nor a change of zone moves it",
  async ({ page, open }) => {
    await open({
      view: "search",
      log: "hourly",
      since: "2024-10-25 07:00",
      until: "2024-10-25 09:00",
      tz: "Asia/Kolkata",
    });
    const found = HOURLY.slice(2, 4).reverse();
    await hasTexts(lines(page), found);
    await hasTexts(page.locator(".line .when"), ["2024-10-25 08:40:00.000", "2024-10-25 07:40:00.000"]);
    await page.getByTitle("Time range, in Asia/Kolkata").click();
    await page.getByLabel("Since").fill("never");
    await button(page, "Apply").click();
    await page.getByRole("alert").waitFor();
    await page.getByLabel("Since").fill("2024-10-25 7:00");
    await button(page, "Apply").click();
    await eventually(() => assert.equal(param(page, "since"), "2024-10-25 7:00"));
    await hasTexts(lines(page), found);

    await button(page, "Asia/Kolkata").click();
    await hasTexts(page.locator(".line .when"), ["2024-10-25 03:10:00.000", "2024-10-25 02:10:00.000"]);
    assert.equal(param(page, "tz"), "UTC");
  },
  UTC,
);

visit("a daily report carries its zone into its link, its command and its CSV", async ({ page, open }) => {
  await open({ view: "report", log: "hourly", sum: "bytes", every: "1d" });
  await eventually(() => assert.equal(param(page, "tz"), "Asia/Tokyo"));
  assert.match(await copied(button(page, "Copy as command")), /--tz Asia\/Tokyo/);
  await page.locator(".u-over").waitFor();
  assert.match(await downloaded(button(page, "CSV")), /^"time".*\r\n"2024-10-25T00:00:00\+09:00",15,15\r\n/);
});

visit(
  "the axis covers the range, and a line without a time does not flatten it",
  async ({ page, open }) => {
    await open({ view: "search", log: "minute", since: "2015-05-18 12:00", until: "2015-05-18 13:00" });
    await page.getByRole("heading", { name: "60 events in bars of 30s" }).waitFor();
    await open({ view: "search", log: "minute" });
    await page.getByRole("heading", { name: "61 events in bars of 1s" }).waitFor();
    await page.getByText("Not drawn: 1 event").waitFor();
  },
  UTC,
);

visit(
  "a click on a bar finds what the bar counted, on a long day and where the range cuts it",
  async ({ page, open }) => {
    const range = { since: "2024-10-26 18:00", until: "2024-10-28 06:00", tz: "Europe/Berlin" };
    for (const [share, count] of [
      [0.15, 6],
      [0.5, 25],
      [0.85, 6],
    ] as const) {
      await open({ view: "report", log: "hourly", every: "1d", ...range });
      await clickChart(page, share);
      await hasTexts(page.locator(".totals dd").first(), [String(count)]);
    }
  },
);

visit("a top value finds its own events, not those in other letter case", async ({ page, open }) => {
  const paths = ["/Cart", "/cart", "/cart", "/a.b"];
  await system.collect("cased", { "web-1": paths.map((path) => request(0, path)) });
  for (const [path, count] of [
    ["/Cart", 1],
    ["/cart", 2],
    ["/a.b", 1],
  ] as const) {
    await open({ view: "report", log: "cased" });
    await link(region(page, "Top paths"), path).click();
    await hasTexts(lines(page), Array(count).fill(request(0, path)));
  }
});
