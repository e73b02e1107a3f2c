/** Signing in through a real OpenID provider, and looking after users, groups, agents and invites. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { describe } from "node:test";
import type { Page } from "playwright-core";
import { button, connectionIs, hasTexts, lines, link, region, suite } from "./support/browser";
import { WithProvider } from "./support/provider";
import { eventually } from "./support/system";

const SIGN_IN = "Sign in with your company account";
const company = new WithProvider();

async function passProvider(page: Page, name: string) {
  await button(page, SIGN_IN).click();
  await page.locator("[name=login]").fill(name);
  await page.locator("[name=password]").fill("any");
  await button(page, "Sign-in").click();
  await button(page, "Continue").click();
  await page.waitForURL(`${company.url}/**`);
}

async function signInLocally(page: Page, name: string, password: string) {
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill(password);
  await button(page, "Sign in").click();
  await link(page.locator(".side"), name).waitFor();
}

function logsShown(page: Page, names: string[]) {
  return eventually(async () => {
    await page.reload();
    await page.locator(".log-list a").first().waitFor();
    assert.deepEqual(await page.locator(".log-list h2").allTextContents(), names);
  });
}

describe("with a provider", () => {
  const { system, visit } = suite(async (system) => {
    await system.agent("web1");
    for (const project of ["shop", "bank"]) {
      await system.collect(`${project}/app`, { web1: [`a line of the ${project}`] });
      await system.api("POST", "groups", { name: `${project} devs`, role: "read", projects: [project] });
    }
    await system.api("POST", "users", { name: "ops", role: "admin", projects: [], password: "a long password" });
  }, company);

  visit("a shared link opens after signing in, and groups are refreshed", async ({ page, open }) => {
    company.groups.set("ann", ["shop devs", "guests"]);
    await open({ view: "tail", log: "shop/app" }, "");
    await passProvider(page, "ann");
    await hasTexts(lines(page), ["a line of the shop"]);
    await connectionIs(page, "Live");
    await hasTexts(page.locator(".log-list h2"), ["shop"]);

    company.groups.set("ann", ["bank devs"]);
    await page.getByText('there is no log "shop/app"').first().waitFor();
    await logsShown(page, ["bank"]);
    company.groups.delete("ann");
    await eventually(async () => assert.equal((await page.request.get(`${system.url}/api/v1/logs`)).status(), 401));
  });

  visit("a person with no known group sees nothing, and is told why", async ({ page, open }) => {
    company.groups.set("bob", ["guests"]);
    await open({}, "");
    await passProvider(page, "bob");
    await page.getByText("signed in as bob@example.test, but none of your groups (guests)").waitFor();
    assert.equal((await page.request.get(`${system.url}/api/v1/search?log=*`)).status(), 403);
    await system.api("POST", "groups", { name: "guests", role: "read", projects: ["bank"] });
    await logsShown(page, ["bank"]);
    await system.api("DELETE", "groups/guests");
  });

  visit("logweir login works for such a person, and outlives signing out of the page", async ({ page, open }) => {
    company.groups.set("cem", ["shop devs"]);
    const home = ["--data", join(system.folder, "home")];
    assert.match(system.command(...home, "login", system.url).stderr, /sign in at http.*view=account/);
    await open({ view: "account" }, "");
    await passProvider(page, "cem");
    await button(page, "Get a token").click();
    const token = await page.locator(".snippet code").nth(1).innerText();
    assert.match(await system.printed(...home, "login", system.url, "--token", token), /as cem@example.test/);
    await page.getByTitle("Sign out").click();
    await button(page, SIGN_IN).waitFor();
    assert.equal(await system.printed(...home, "search", "*"), "a line of the shop\n");
    company.groups.set("cem", ["bank devs"]);
    await eventually(async () => assert.equal(await system.printed(...home, "search", "*"), "a line of the bank\n"));
  });

  visit("a code works once, and only in the browser that asked for it", async ({ page, open }) => {
    company.groups.set("dora", ["shop devs"]);
    const [started, back] = [page.waitForResponse(/oidc\/start/), page.waitForRequest(/oidc\/callback/)];
    await open({}, "");
    await passProvider(page, "dora");
    const cookie = (await (await started).headerValue("set-cookie"))?.split(";")[0] ?? "";
    const callback = (await back).url();
    const answer = async (url: string, headers = {}) => {
      const response = await fetch(url, { headers, redirect: "manual" });
      return `${response.status} ${await response.text()}`;
    };
    assert.match(await answer(callback, { cookie }), /^401 .*has expired, or has been used already/);
    assert.match(await answer(callback.replace(/iss=[^&]*/, "iss=<b>"), { cookie }), /another issuer, &lt;b>/);
    await page.goto(callback);
    assert.match(await page.getByRole("alert").innerText(), /began in another browser/);
  });

  visit("while the provider is down, that is said and local accounts work", async ({ page, open }) => {
    company.groups.set("eli", ["shop devs"]);
    await open({}, "");
    await passProvider(page, "eli");
    company.stopProvider();
    const logs = async () => (await page.request.get(`${system.url}/api/v1/logs`)).text();
    await eventually(async () => assert.match(await logs(), /groups cannot be confirmed.*does not answer/));
    await page.reload();
    await button(page, SIGN_IN).click();
    assert.match(await page.getByRole("alert").innerText(), /does not answer.*use a local account/);
    await eventually(async () => assert.match(JSON.stringify(await system.api("GET", "status")), /does not answer/));
    await company.startProvider();
    await eventually(async () => assert.match(await logs(), /shop\/app/));
    company.stopProvider();
    await page.context().clearCookies();
    await link(page, "Back to logweir").click();
    await signInLocally(page, "ops", "a long password");
    await company.startProvider();
  });

  visit("an admin changes users, groups, agents and invites", async ({ page, open }) => {
    const dialog = page.getByRole("dialog");
    await system.api("POST", "users", { name: "dev", role: "read", projects: ["shop"] });
    await open({ view: "admin", tab: "users" });
    await button(page, "Change dev").click();
    await dialog.getByLabel("Role").selectOption("admin");
    await dialog.getByLabel("bank").check();
    await dialog.getByLabel("Give a new password").check();
    await button(dialog, "Change").click();
    const password = await page.locator(".snippet code").innerText();
    await region(page, "Users").getByRole("row", { name: "dev admin bank, shop" }).waitFor();

    await link(page, "Groups").click();
    await page.getByLabel("Name").fill("/eu/Site Ops");
    await button(page, "Add a group").click();
    await button(page, "Remove /eu/Site Ops").click();
    await button(dialog, "Remove").click();
    await hasTexts(region(page, "Groups").locator("tbody th"), ["bank devs", "shop devs"]);

    await link(page, "Agents").click();
    await button(page, "Limit web1").click();
    await dialog.getByLabel("All, later ones too").uncheck();
    await dialog.getByLabel("shop").check();
    await button(dialog, "Limit").click();
    await page.getByText("no longer collects log bank/app").waitFor();
    for (const verb of ["Revoke", "Forget", "Withdraw"]) {
      await button(page, new RegExp(`^${verb} `)).click();
      await button(dialog, verb).click();
    }
    await page.getByText("No agents yet.").waitFor();
    await region(page, "Invites").getByText("withdrawn").waitFor();

    await page.getByTitle("Sign out").click();
    await signInLocally(page, "dev", password);
    await link(page.locator(".side"), "dev").click();
    await page.getByLabel("Old password").fill(password);
    for (const label of ["New password", "Once more"]) await page.getByLabel(label).fill("my own password");
    await button(page, "Change it").click();
    await page.getByText("It has been changed").waitFor();
    await page.getByTitle("Sign out").click();
    await signInLocally(page, "dev", "my own password");
  });
});

describe("with a wrong issuer", () => {
  const { visit } = suite(async () => {}, Object.assign(new WithProvider(), { issuerSuffix: "/" }));
  visit("the setting is named", async ({ page, open }) => {
    await open({}, "");
    await button(page, SIGN_IN).click();
    assert.match(await page.getByRole("alert").innerText(), /is not the issuer.*correct --oidc-issuer/);
  });
});
