/** A new admin's first hour, in order: sign in, join an agent, add a log, let others in, look after the fleet. */

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { ask, button, confirm, hasTexts, lines, link, region, suite } from "./support/browser";
import { eventually } from "./support/system";

const { system, visit } = suite(async () => {});

async function signIn(page: Page, name: string, password: string) {
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
}

visit("the printed link signs in, leaves no token in the address, and signing out lasts", async ({ page, open }) => {
  await open({}, "not-a-token");
  await page.getByRole("alert").waitFor();
  await open({});
  await page.getByRole("heading", { name: "No logs yet" }).waitFor();
  assert.ok(!page.url().includes("token"));
  await page.reload();
  await button(page, "Sign out").click();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  await page.reload();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
});

visit("with no logs, the page leads from an invite to a tail", async ({ page, open }) => {
  await open({});
  await button(page, "Create an invite").click();
  await page.getByText("The invite is shown only now").waitFor();
  const invite = (await page.locator(".snippet code").innerText()).split("--join ")[1]?.replaceAll("'", "");
  await page.getByText("works only on the server's own machine").waitFor();
  system.write("web-1", "app/orders.log", ["warn|7|low stock"]);
  await system.agent("web-1", { invite, labels: ["env=prod"] });

  await link(page, "Add your first log").click();
  await page.getByLabel("Agent", { exact: true }).selectOption("web-1");
  assert.ok((await page.locator(".snippet code").innerText()).includes(`${invite}`));
  const files = page.getByRole("list", { name: "Files" });
  for (const name of [system.path("web-1"), "app", "orders.log"]) await files.getByText(name, { exact: true }).click();
  await hasTexts(page.locator(".preview pre"), ["warn|7|low stock"]);
  await page.getByLabel("Or a pattern").fill("(?<level>");
  await page.getByRole("alert").waitFor();
  await page.getByLabel("Or a pattern").fill("^(?<level>\\w+)\\|(?<item>\\d+)\\|(?<message>.*)");
  await page.locator(".chips").getByText("item 7").waitFor();
  system.write("web-1", "app/orders.log", ["something else"]);
  await page.getByText("1 of 2 fit").waitFor();
  await page.getByText("Masks, indexes and limits").click();
  await page.getByLabel("Patterns to mask").fill("low");
  await eventually(async () =>
    assert.match(await page.locator(".preview pre").last().innerText(), /^warn\|7\|(?!low).* stock$/),
  );
  await page.getByLabel("Patterns to mask").fill("");

  assert.equal(await page.getByLabel("Name").inputValue(), "orders");
  await page.getByLabel("Name").fill("shop/orders");
  await button(page, "Collect").click();
  await hasTexts(lines(page), ["warn|7|low stock", "something else"]);
  await hasTexts(page.locator(".line.warn .level"), ["warn"]);
});

visit("a log is changed, paused, resumed and removed", async ({ page, open }) => {
  await system.collect("spare", { "web-1": ["card 4111"] });
  const stored = () => system.api<Record<string, unknown>>("GET", "logs/spare");
  await open({ view: "admin" });
  await link(page, "Settings of spare").click();
  await page.getByLabel("Keep for").fill("forever and a day");
  await button(page, "Save").click();
  await page.getByRole("alert").waitFor();
  await page.getByLabel("Keep for").fill("3d");
  await page.getByLabel("Patterns to mask").fill("\\d{4}\n");
  await button(page, "Save").click();
  await button(page, "Pause spare").click();
  await button(page, "Resume spare").waitFor();
  const { retain, mask, paused } = await stored();
  assert.deepEqual({ retain, mask, paused }, { retain: "3d", mask: ["\\d{4}"], paused: true });
  await button(page, "Resume spare").click();
  await eventually(async () => assert.ok(!(await stored()).paused));

  await button(page, "Remove spare").click();
  await button(page, "Cancel").click();
  await confirm(page, "Remove", "spare");
  await hasTexts(region(page, "Logs").locator("tbody th a"), ["shop/orders"]);
  await assert.rejects(stored, /404/);
});

visit(
  "a new user reaches a shared link, sees only their project, and is put out when removed",
  async ({ page, open }) => {
    await system.collect("bank/ledger", { "web-1": ["private"] });
    await open({ view: "admin", tab: "users" });
    await page.getByLabel("Name").fill("reader");
    await page.getByRole("group", { name: "Projects" }).getByLabel("shop").check();
    await button(page, "Add a user").click();
    const password = await page.locator(".snippet code").innerText();
    await button(page, "Sign out").click();
    await page.getByRole("heading", { name: "Sign in" }).waitFor();

    await open({ view: "tail", log: "shop/orders" }, "");
    await signIn(page, "reader", "not the password");
    await page.getByRole("alert").waitFor();
    await signIn(page, "reader", password);
    await hasTexts(lines(page), ["warn|7|low stock", "something else"]);
    await hasTexts(page.locator(".side nav a"), ["Home", "Search all", "Dashboard", "Alerts", "Fleet", "orders"]);
    await system.api("DELETE", "users/reader");
    await page.getByRole("heading", { name: "Sign in" }).waitFor();
    await page.getByRole("alert").getByText("your session has ended").waitFor();
  },
);

visit("a token is shown once, works, is revoked, and all of it is in the audit", async ({ page, open }) => {
  await open({ view: "admin", tab: "tokens" });
  await page.getByLabel("Name").fill("deploys");
  await button(page, "Create a token").click();
  const headers = { Authorization: `Bearer ${await page.locator(".snippet code").innerText()}` };
  const answer = async () => (await fetch(`${system.url}/api/v1/logs`, { headers })).status;
  assert.equal(await answer(), 200);
  await confirm(page, "Revoke", "deploys");
  assert.equal(await answer(), 401);
  await link(page, "Audit").click();
  await hasTexts(region(page, "Who changed what").getByRole("rowheader", { name: "deploys" }), ["deploys", "deploys"]);
});

visit("the fleet lists the worst agent first, and an agent is revoked", async ({ page, open }) => {
  await Promise.all([system.agent("web-2"), system.agent("web-3")]);
  await system.api("POST", "logs", {
    name: "outside",
    paths: [system.path("web-1", "app/orders.log")],
    agents: { name: "web-2" },
  });
  await system.kill("web-3");
  await open({ view: "fleet", find: "web-" });
  await eventually(async () => {
    assert.equal(await page.locator(".agent h2").last().textContent(), "web-1");
    assert.equal(await page.getByRole("group", { name: "web-3" }).locator("summary .badge").textContent(), "offline");
  });
  await page.getByRole("group", { name: "web-2" }).locator("td p, .notice").getByText("allow").first().waitFor();
  await ask(page, "env=prod");
  await hasTexts(page.locator(".agent h2"), ["web-1"]);
  await hasTexts(page.getByRole("row", { name: /orders.log/ }).locator(".figure"), ["32 B", "0 B", "0"]);

  await open({ view: "admin", tab: "agents" });
  await confirm(page, "Revoke", "web-2");
  await hasTexts(page.getByRole("row", { name: /web-2/ }).locator(".badge"), ["revoked"]);
});
