/** Logs that are not one file on one agent: pods, the journal, syslog and pushes. */

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { button, connectionIs, hasTexts, lines, link, param, region, suite } from "./support/browser";
import { eventually } from "./support/system";

const { system, visit } = suite((system) => system.agent("node-1", { labels: ["platform=kubernetes"] }));

visit("the copied command pushes a line, and Fleet shows its sender and its refusals", async ({ page, open }) => {
  await open({ view: "add" });
  await link(page, "Other shippers").click();
  await page.getByLabel("Log", { exact: true }).fill("shop/app");
  await button(page, "Create a token").click();
  await page.getByText("The token is shown only now").waitFor();
  const pasted = await page.locator(".snippet code").innerText();
  execSync(pasted, { stdio: "ignore" });
  await link(page.getByRole("status"), "shop/app").click();
  await hasTexts(lines(page), ["hello"]);
  await connectionIs(page, "Listening");

  const headers = { Authorization: `Bearer ${/bearer (\S+)/.exec(pasted)?.[1]}`, "Content-Type": "application/json" };
  const push = (body: string) => fetch(`${system.url}/loki/api/v1/push`, { method: "POST", headers, body });
  const stream = (app: string) => ({ stream: { app, env: "prod" }, values: [["0", `from ${app}`]] });
  await push(JSON.stringify({ streams: [stream("<b>cart"), stream("pay")] }));
  await page.getByLabel("Filter").fill("from");
  await page.keyboard.press("Enter");
  await hasTexts(page.locator(".line .origin"), ["<b>cart", "pay"]);

  await push("{");
  await open({ view: "fleet" });
  await hasTexts(region(page, "Senders").locator("tbody td:nth-child(3)"), ["loki", "push"]);
  assert.match(await region(page, "Senders").locator(".tone.error").innerText(), /1 push refused.*bad JSON/);
});

visit("one rule collects all namespaces, and Tail picks a workload and a pod", async ({ page, open }) => {
  for (const pod of ["shop_api-0", "shop_api-1", "shop_db-0", "bank_db-0"])
    system.write("node-1", `pods/${pod}_0c1e/app/0.log`, [`2026-01-02T03:04:05Z stdout F ${pod}`]);
  await open({ view: "add", source: "kubernetes" });
  await page.getByLabel("Paths").fill(system.path("node-1", "pods/{namespace}_*/*/*.log"));
  await button(page, "Collect").click();
  await link(page, "Tail {namespace}/pods").click();
  const shows = (...pods: string[]) =>
    eventually(async () =>
      assert.deepEqual((await lines(page).allTextContents()).map((line) => line.split(" F ")[1]).sort(), pods),
    );
  await shows("bank_db-0", "shop_api-0", "shop_api-1", "shop_db-0");
  await page.getByLabel("Namespace").selectOption("shop");
  await page.getByLabel("Workload").selectOption("api");
  await shows("shop_api-0", "shop_api-1");
  await hasTexts(page.getByLabel("Pod", { exact: true }).locator("option"), ["All pods", "api-0", "api-1"]);
  await page.getByLabel("Pod", { exact: true }).selectOption("api-1");
  await shows("shop_api-1");
  await page.getByLabel("Namespace").selectOption("bank");
  await shows("bank_db-0");
  assert.equal(param(page, "q"), "@namespace=bank");

  await open({ view: "admin" });
  await link(page, "Settings of {namespace}/pods").click();
  await page.getByLabel("Keep for").fill("90");
  await button(page, "Save").click();
  await eventually(async () =>
    assert.equal((await system.api<{ retain: string }>("GET", "logs/bank/pods")).retain, "90d"),
  );
});

visit("a log of the journal says so when no agent may read it", async ({ page, open }) => {
  await open({ view: "add", source: "journal" });
  await page.getByText("No agent may read it now").waitFor();
  assert.match(await page.locator(".snippet code").innerText(), /--journal --join/);
  await page.getByLabel("Only these units").fill("ssh");
  await button(page, "Collect").click();
  await connectionIs(page, "Not collected");
  await page.getByText("none of its agents may read the journal").waitFor();
  assert.deepEqual((await system.api<{ units: string[] }>("GET", "logs/journal")).units, ["ssh"]);
});

visit("syslog's flag and rsyslog's rule follow what is typed", async ({ page, open }) => {
  await open({ view: "add", source: "syslog" });
  await page.getByLabel("Name").fill("net/switches");
  await page.getByLabel("Transport").selectOption("udp");
  const [flag, rule] = await page.locator(".snippet code").allInnerTexts();
  assert.equal(flag, "--syslog udp://0.0.0.0:5514/net/switches");
  assert.match(rule ?? "", /port="5514" protocol="udp"/);
});
