/** Changes to a log that delete lines, and what the page says of them first. */

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { button, confirm, hasTexts, lines, link, PHONE, region, suite } from "./support/browser";
import { eventually } from "./support/system";

const { system, visit } = suite((system) => system.agent("web-1"));
const settingsOf = (log: string) => system.api<Record<string, unknown>>("GET", `logs/${log}`);

visit("a removed log stays readable, as the dialog says, and can be deleted later", async ({ page, open }) => {
  await system.collect("old", { "web-1": ["one", "two"] });
  await open({ view: "admin" });
  await button(page, "Remove old").click();
  await page.getByLabel("Delete its stored lines").check();
  await page.getByText(/This deletes 2 events/).waitFor();
  await button(page, "Cancel").click();
  await button(page, "Remove old").click();
  assert.equal(await page.getByLabel("Delete its stored lines").isChecked(), false);
  await page.getByText("Readers can still search and download").waitFor();
  await button(page.getByRole("dialog"), "Remove").click();

  await link(region(page, "Removed logs"), "old").click();
  await hasTexts(lines(page), ["two", "one"]);
  await page.goBack();
  await confirm(page, "Delete", "the lines of old");
  await region(page, "Removed logs").waitFor({ state: "detached" });
  assert.equal(system.command("search", "old").status, 1);
});

visit("units are chosen, and a limit that deletes says how much and asks", async ({ page, open }) => {
  await system.collect("big", { "web-1": Array.from({ length: 3000 }, () => randomBytes(60).toString("hex")) });
  await open({ view: "admin", log: "big" });
  await page.getByLabel("Keep for").fill("1m");
  await button(page, "Save").click();
  await page.getByRole("alert").getByText("choose its unit").waitFor();
  await page.getByLabel("Keep for").fill("2");
  await page.locator(".field", { hasText: "Keep for" }).getByLabel("Unit").selectOption("weeks");
  await page.getByLabel("Size cap").fill("500");
  await button(page, "Save").click();
  await link(page, "Settings of big").click();
  const { retain, max_size } = await settingsOf("big");
  assert.deepEqual([retain, max_size], ["14d", "500GB"]);

  await eventually(async () => assert.equal(await page.getByLabel("Size cap").inputValue(), "500"));
  await page.getByLabel("Size cap").fill("0.001");
  await page.locator(".field", { hasText: "Size cap" }).getByLabel("Unit").selectOption("MB");
  await button(page, "Save").click();
  await page
    .getByRole("dialog")
    .getByText(/This deletes [\d,]+ events \([\d.]+ kB\)/)
    .waitFor();
  await button(page.getByRole("dialog"), "Cancel").click();
  assert.equal((await settingsOf("big")).max_size, "500GB");
  await button(page, "Save").click();
  await button(page.getByRole("dialog"), "Delete").click();
  await eventually(async () => assert.equal((await settingsOf("big")).max_size, "1KB"));
});

visit("errors name the form's fields, and a changed format offers to reindex", async ({ page, open }) => {
  await system.collect("odd", { "web-1": ["warn|7"] });
  await open({ view: "admin", log: "odd" });
  await page.getByLabel("Read existing files from").waitFor();
  const refused = async (text: string) => {
    await button(page, "Save").click();
    await page.getByRole("alert").getByText(text).waitFor();
    assert.doesNotMatch(await page.getByRole("alert").innerText(), /--/);
  };
  await page.getByLabel("Year").fill("99999");
  await refused("is not a year");
  await page.getByLabel("Year").fill("");
  await page.getByLabel("log format").fill("$status");
  await page.getByLabel("Or a pattern").fill("(?<level>\\w+)\\|(?<item>\\d+)");
  await refused("“Pattern”");
  await page.getByLabel("log format").fill("");
  await button(page, "Save").click();
  await page.getByText("Saved.").waitFor();
  await confirm(page, "Reindex", "odd");
  await page.getByText("Reindexed 1 event of odd.").waitFor();
  await link(page, "Settings of odd").click();
  await button(page, "Reindex odd").waitFor();
});

visit("the audit tells a token from a user of the same name", async ({ page, open }) => {
  const { token } = await system.api<{ token: string }>("POST", "tokens", { name: "ops", role: "admin", projects: [] });
  await system.api("POST", "users", { name: "ops", role: "admin", projects: [], password: "a long enough password" });
  const user = await system.api<{ token: string }>("POST", "session", {
    name: "ops",
    password: "a long enough password",
  });
  for (const [log, secret] of [
    ["by-token", token],
    ["by-user", user.token],
  ]) {
    const headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" };
    await fetch(`${system.url}/api/v1/logs`, { method: "POST", headers, body: JSON.stringify({ name: log }) });
  }
  await open({ view: "admin", tab: "audit" });
  await hasTexts(page.getByRole("row", { name: /by-(token|user)/ }).locator(".badge"), ["user", "token"]);
});

for (const [screen, options] of Object.entries({ desktop: { viewport: { width: 1280, height: 800 } }, phone: PHONE })) {
  visit(
    `a long name leaves a log's buttons on a ${screen}'s screen`,
    async ({ page, open }) => {
      const name = `${screen.padEnd(40, "x")}/${"y".repeat(40)}`;
      await system.collect(name, { "web-1": ["one"] });
      await open({ view: "admin" });
      for (const control of [link(page, `Settings of ${name}`), button(page, `Remove ${name}`)]) {
        const { x = -1, width = 0 } = (await control.boundingBox()) ?? {};
        assert.ok(x >= 0 && x + width <= options.viewport.width, `${x} + ${width}`);
      }
    },
    options,
  );
}
