/** From a search to an alert that tells somebody, and from a report to a dashboard. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { after } from "node:test";
import { button, confirm, hasTexts, lines, link, region, suite } from "./support/browser";
import { eventually } from "./support/system";

const received: { alert: string; state: string; link: string }[] = [];
const receiver = createServer(async (request, response) => {
  received.push((await json(request)) as (typeof received)[0]);
  response.end();
});
after(() => receiver.close());

const line = (level: string, route: string) => JSON.stringify({ level, route, message: "<b>paid</b>" });
const FAILED = [line("error", "pay"), line("error", "pay"), line("error", "cart")];

const { system, visit } = suite(async (system) => {
  await Promise.all([system.agent("web-1"), once(receiver.listen(0, "127.0.0.1"), "listening")]);
  await system.collect("shop/app", { "web-1": [...FAILED, line("info", "home")] });
});

visit("a channel is added and tested, and its URL is not shown again", async ({ page, open }) => {
  await open({ view: "admin", tab: "channels" });
  await page.getByLabel("Name").fill("oncall");
  await page.getByLabel("URL").fill(`http://127.0.0.1:${(receiver.address() as AddressInfo).port}/secret-path`);
  await button(page, "Add a channel").click();
  await button(page, "Test oncall").click();
  await page.getByText("test delivered").waitFor();
  assert.equal(received.length, 1);
  assert.ok(!(await page.content()).includes("secret-path"));
});

visit(
  "a search becomes an alert, which fires, leads to its lines, and is muted and removed",
  async ({ page, open }) => {
    await open({ view: "search", log: "shop/app", q: "level=error" });
    await link(page, "Alert on this").click();
    await page.getByLabel("Name").fill("shop/errors");
    await page.getByLabel("Check every").selectOption("1s");
    await page.getByLabel("For each").fill("rout");
    await button(page, "Add the alert").click();
    await page.getByRole("alert").getByText("the nearest is `route`").waitFor();
    await page.getByLabel("It is meant so").waitFor();
    await page.getByLabel("For each").fill("route");
    await page.getByText("It would have fired 2 times.").waitFor();
    await page.getByLabel("Limit").fill("1");
    await page.getByText("It would have fired once.").waitFor();
    await page.getByRole("img", { name: "The alert's value over time" }).waitFor();
    await button(page, "Add the alert").click();

    await hasTexts(region(page, "What fires").locator("b"), ["route=pay"]);
    await hasTexts(region(page, "History").locator(".badge"), ["delivered", "firing"]);
    await page.goto(received.at(-1)?.link ?? "");
    assert.doesNotMatch((await link(page, "Alert on this").getAttribute("href")) ?? "arrived", /arrived/);
    await hasTexts(lines(page), FAILED.slice(0, 2));

    await system.api("POST", "alerts", { name: "shop/calm", log: "shop/app", when: "count>99", notify: ["oncall"] });
    await link(page, "Alerts").click();
    await hasTexts(page.locator(".alerts td .badge"), ["firing", "ok"]);
    await link(page, "Home").click();
    await hasTexts(region(page, "Alerts").locator("th a"), ["shop/errors"]);
    await page.getByLabel("Mute shop/errors").selectOption("1h");
    await page.getByText("muted until").waitFor();
    await button(page, "Unmute shop/errors").click();
    await page.getByText("muted until").waitFor({ state: "detached" });

    await link(page, "shop/errors").click();
    await link(page, "Settings").click();
    assert.equal(await page.getByLabel("For each").inputValue(), "route");
    await page.getByLabel("Limit").fill("50");
    await button(page, "Save").click();
    await eventually(() => assert.equal(received.at(-1)?.state, "resolved"));
    await confirm(page, "Remove", "shop/errors");
    await hasTexts(page.locator(".alerts th a"), ["shop/calm"]);
  },
);

visit("saved views make a dashboard, which has one range and refreshes", async ({ page, open }) => {
  await page.clock.install();
  for (const [name, address] of Object.entries({
    routes: { view: "report", q: "", by: "route" },
    errors: { view: "search", q: "level=error", by: "" },
  })) {
    await open({ log: "shop/app", since: "1h", ...address });
    await button(page, "Save view").click();
    await page.getByLabel("Name").fill(`shop/${name}`);
    await button(page.getByRole("dialog"), "Save").click();
    await region(page, name).waitFor();
  }
  const figures = page.locator(".board :is(.key b, tbody .figure)");
  await hasTexts(figures, ["3", "2", "1", "1"]);
  system.write("web-1", "shop-app.log", [line("error", "pay")]);
  await system.settle();
  await page.clock.fastForward(15_000);
  await hasTexts(figures, ["4", "3", "1", "1"]);

  await button(page, "Last hour").click();
  await page.getByLabel("Until").fill("30m");
  await button(page, "Apply").click();
  await hasTexts(figures, []);
  await page.goBack();
  await link(region(page, "routes"), "cart").click();
  await hasTexts(lines(page), [line("error", "cart")]);
  await page.goBack();
  await confirm(page, "Remove", "shop/routes");
  await hasTexts(page.locator(".board h2"), ["errors"]);
});

visit("an alert that cannot be judged is on Home, with the cause", async ({ page, open }) => {
  await system.api("PATCH", "alerts/shop%2Fcalm", { check_every: "1s" });
  await system.kill("web-1");
  await open({ view: "home" });
  await region(page, "Alerts").getByText("It cannot be judged: log shop/app: agent web-1 is offline").waitFor();
});

visit("saving over a view says first that its metric ends", async ({ page, open }) => {
  await system.api("POST", "views", { name: "shop/all", log: "shop/app", metric: "shop_total" });
  await open({ view: "search", log: "shop/app" });
  await button(page, "Save view").click();
  await page.getByLabel("Name").fill("shop/all");
  await page.getByText("This replaces the view shop/all, and ends its metric shop_total.").waitFor();
});
