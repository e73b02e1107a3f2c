/** What the page says when lines cannot arrive. */

import assert from "node:assert/strict";
import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { inPageWords } from "../src/text/cures";
import { button, connectionIs, hasTexts, link, region, suite } from "./support/browser";
import { numbered } from "./support/samples";
import { eventually } from "./support/system";

const { system, visit } = suite((system) => system.agent("web-1"));

visit("a paused log is not live, and its agent is not behind", async ({ page, open }) => {
  const file = await system.collect("app", { "web-1": ["one"] });
  await open({ view: "tail", log: "app" });
  await connectionIs(page, "Live");
  await system.api("PATCH", "logs/app", { paused: true });
  await connectionIs(page, "Log paused");
  await page.getByText("No new lines can arrive in app: it is paused").waitFor();
  system.write("web-1", file, numbered(0, 150_000));
  await link(page, "Fleet").click();
  await hasTexts(page.locator(".agent .badge"), ["paused", "paused"]);
  assert.equal(await region(page, "What is wrong").count(), 0);
  await system.api("DELETE", "logs/app?purge=true");
});

visit("tail and home say why a log gets nothing", async ({ page, open }) => {
  const causes: [string, object, RegExp][] = [
    ["absent", { paths: [system.path("web-1", "absent.log")] }, /absent.log on web-1 is missing/],
    [
      "unlabelled",
      { paths: [system.path("web-1", "x.log")], agents: { env: "prod" } },
      /no agent has the labels env=prod/,
    ],
    ["unreadable", { paths: [system.path("elsewhere", "x.log")] }, /x.log on web-1 is .*allow/],
  ];
  system.write("elsewhere", "x.log", ["private"]);
  for (const [name, settings, cause] of causes) {
    await system.api("POST", "logs", { name, ...settings });
    await open({ view: "tail", log: name });
    await connectionIs(page, "Not collected");
    await page.getByText(cause).waitFor();
    await link(page, "Home").click();
    await page.getByRole("row", { name }).getByText(cause).waitFor();
  }
  await link(page, "Fleet").click();
  await region(page, "What is wrong").getByText("unlabelled is not being collected").waitFor();
  for (const [name] of causes) await system.api("DELETE", `logs/${name}?purge=true`);
});

visit("the fleet lists what fails the check, and one fault does not hide another", async ({ page, open }) => {
  await system.agent("web-2");
  const file = await system.collect("lossy", { "web-2": numbered(0, 50) });
  await system.kill("web-2");
  truncateSync(system.path("web-2", file));
  system.write("web-2", file, numbered(0, 99, "other"));
  await system.agent("web-2");
  await open({ view: "fleet" });
  const badges = page.getByRole("group", { name: "web-2" }).locator("summary .badge");
  await hasTexts(badges, ["new gap"]);
  await system.kill("web-2");
  await hasTexts(badges, ["offline", "new gap"]);
  await eventually(async () => {
    const { status, stderr } = system.command("status", "--check");
    const listed = await region(page, "What is wrong").locator(".notice").allTextContents();
    assert.ok(
      status === 1 && listed.length === 2 && listed.every((line) => inPageWords(stderr).includes(line)),
      stderr,
    );
  });

  await open({ view: "tail", log: "lossy" });
  await connectionIs(page, "Not collected");
  await page.getByText("agent web-2 is offline").waitFor();
  await link(page.locator(".side"), "lossy").and(page.getByTitle("Not collected")).locator(".dot.error").waitFor();
});

visit("after a restart, an offline agent has still been seen, and a paused tail recovers", async ({ page, open }) => {
  await system.collect("long", { "web-1": numbered(0, 400) });
  await open({ view: "tail", log: "long" });
  await connectionIs(page, "Live");
  await eventually(() => assert.match(readFileSync(join(system.folder, "data/agents-seen.json"), "utf8"), /web-2/));
  await system.kill("server");
  await button(page, "Older lines").click();
  await page.getByRole("alert").getByText("cannot reach the server").waitFor();
  await system.serve();
  await connectionIs(page, "Paused");
  await hasTexts(page.getByText("cannot reach the server"), []);
  await link(page, "Fleet").click();
  await page
    .getByRole("group", { name: "web-2" })
    .getByText(/seen (just now|\d+[sm] ago)/)
    .waitFor();
});
