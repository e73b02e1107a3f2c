/** The Chromium on PATH, and tabs that are signed in. */

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { after, before, test } from "node:test";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { eventually, System, WAIT_MS_MAX } from "./system";

export const PHONE = { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true };

export function launch(): Promise<Browser> {
  const executablePath = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  if (!executablePath) throw new Error("no chromium on PATH; install it");
  return chromium.launch({ executablePath });
}

export async function newTab(browser: Browser, options: BrowserContextOptions = {}): Promise<Page> {
  const context = await browser.newContext({
    viewport: { width: 1440, height: 860 },
    timezoneId: "Asia/Tokyo",
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  context.setDefaultTimeout(WAIT_MS_MAX);
  return context.newPage();
}

export function linkTo(system: System, address: Record<string, string>, token = system.token): string {
  return `${system.url}/?${new URLSearchParams(address)}${token && `#token=${encodeURIComponent(token)}`}`;
}

export interface Visit {
  page: Page;
  open(address: Record<string, string>, token?: string): Promise<unknown>;
}

/** One system and one browser for a file of tests. Each test gets a fresh tab, and fails if that tab misbehaves. */
export function suite(prepare: (system: System) => Promise<unknown>, system = new System()) {
  let browser: Browser;
  before(async () => {
    [browser] = await Promise.all([launch(), system.start()]);
    await prepare(system);
  });
  after(() => Promise.all([browser?.close(), system.stop()]));

  function visit(title: string, run: (visit: Visit) => Promise<void>, options?: BrowserContextOptions) {
    test(title, async (context) => {
      const page = await newTab(browser, options);
      context.after(() => page.context().close());
      const faults: string[] = [];
      page.on("pageerror", (error) => faults.push(String(error.stack)));
      page.on("request", (request) => system.owns(request.url()) || faults.push(request.url()));
      // Breaches of the content security policy arrive here. Refused requests are the tests' own business.
      page.on(
        "console",
        (line) => line.type() === "error" && !/^Failed to load/.test(line.text()) && faults.push(line.text()),
      );
      await run({ page, open: (address, token) => page.goto(linkTo(system, address, token)) });
      assert.deepEqual(faults, []);
    });
  }
  return { system, visit };
}

/** Waits until the elements hold exactly these texts. */
export function hasTexts(elements: Locator, expected: string[]) {
  return eventually(async () => assert.deepEqual(await elements.allTextContents(), expected));
}

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole("button", { name, exact: true });
}

export function link(within: Page | Locator, name: string): Locator {
  return within.getByRole("link", { name, exact: true });
}

export function region(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}

/** The texts of the events in the main list. */
export function lines(page: Page): Locator {
  return page.locator(".pane .line .text");
}

export async function ask(page: Page, text: string) {
  await page.locator(".finder").fill(text);
  await page.keyboard.press("Enter");
}

export function param(page: Page, key: string): string | null {
  return new URL(page.url()).searchParams.get(key);
}

export async function copied(control: Locator): Promise<string> {
  const page = control.page();
  await page.evaluate(() => navigator.clipboard.writeText(""));
  await control.click();
  return eventually(
    async () => (await page.evaluate(() => navigator.clipboard.readText())) || assert.fail("nothing is copied"),
  );
}

export async function downloaded(control: Locator): Promise<string> {
  const [download] = await Promise.all([control.page().waitForEvent("download"), control.click()]);
  return readFile(await download.path(), "utf8");
}

export async function confirm(page: Page, verb: string, what: string) {
  await button(page, `${verb} ${what}`).click();
  await button(page.getByRole("dialog"), verb).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

export function connectionIs(page: Page, state: string) {
  return hasTexts(page.locator(".connection"), [state]);
}
