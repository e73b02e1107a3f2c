/** Home, search, events, reports and mail. */

import assert from "node:assert/strict";
import { ask, button, copied, downloaded, hasTexts, lines, link, PHONE, param, region, suite } from "./support/browser";
import { accessLine, MAIL } from "./support/samples";
import { eventually } from "./support/system";

const START_MS = Date.parse("2024-03-01T00:00:00Z");
/** One request a minute for four hours. Every tenth fails, and every other is for the front page. */
const REQUESTS = Array.from({ length: 240 }, (_, minute) =>
  accessLine({
    timeMs: START_MS + minute * 60_000,
    client: `192.0.2.${minute % 4}`,
    path: minute % 2 ? "/" : minute % 10 ? "/cart" : "/pay",
    status: minute % 10 ? 200 : 500,
    bytes: 1000,
  }),
);
const FAILED = REQUESTS.filter((line) => line.includes(" 500 "));
const JOBS = [
  { level: "error", job: "=1+1", ms: 10, message: "blocked 192.0.2.3" },
  { level: "info", job: "=1+1", ms: 20, message: "done" },
  { level: "info", job: "sweep", ms: 400, message: "done" },
].map((fields) => JSON.stringify(fields));
const ACCESS = { view: "search", log: "shop/access" };

const { system, visit } = suite(async (system) => {
  await system.agent("web-1");
  await system.collect("shop/access", { "web-1": REQUESTS });
  await system.collect("shop/jobs", { "web-1": JOBS });
  await system.collect("post/mail", { "web-1": MAIL }, { format: "mail" });
});

visit("home lists projects and logs, with errors and the age of the last line", async ({ page, open }) => {
  await open({});
  await hasTexts(page.locator("main h2"), ["post", "shop"]);
  const jobs = region(page, "shop").getByRole("row").filter({ hasText: "jobs" });
  await hasTexts(jobs.locator("[data-unit]"), ["1", "3"]);
  assert.match(await jobs.innerText(), /just now|\ds ago/);
  assert.ok(await jobs.locator(".sparkline .errors").getAttribute("d"));
  await ask(page, "JOBS");
  await hasTexts(page.locator("main tbody th a"), ["jobs"]);
  await link(jobs, "jobs").click();
  await hasTexts(lines(page), JOBS);
});

visit("search pages, reverses, and downloads every match", async ({ page, open }) => {
  await open(ACCESS);
  await hasTexts(lines(page), REQUESTS.slice(140).reverse());
  await page.getByRole("heading", { name: "240 events" }).waitFor();
  await button(page, "Show more").click();
  await hasTexts(lines(page), REQUESTS.slice(40).reverse());
  await ask(page, "status>=500");
  await page.getByLabel("Order").selectOption("oldest");
  await hasTexts(lines(page), FAILED);
  assert.equal(await downloaded(link(page, "Download")), `${FAILED.join("\n")}\n`);
  assert.equal(
    await copied(button(page, "Copy as command")),
    "logweir search shop/access 'status>=500' --oldest-first",
  );
});

visit("the query bar suggests fields, points at an error, and says when nothing matches", async ({ page, open }) => {
  await open(ACCESS);
  await page.getByRole("combobox", { name: "Search" }).pressSequentially("sta");
  await hasTexts(page.getByRole("listbox").getByRole("option").locator("code"), ["status"]);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.type("\n500\n");
  await hasTexts(lines(page), FAILED.toReversed());
  await ask(page, '😀 "open');
  await hasTexts(page.getByRole("alert").locator("mark"), ['"open']);
  await ask(page, "absent");
  await page.getByRole("heading", { name: "Nothing matches" }).waitFor();
});

visit("top values filter on a click, and the address and the back button keep the view", async ({ page, open }) => {
  await open(ACCESS);
  const statuses = page.getByRole("group", { name: "status" });
  await hasTexts(statuses.locator("li"), ["200 216", "500 24"]);
  await link(statuses, "500 24").click();
  await hasTexts(lines(page), FAILED.toReversed());
  await page.reload();
  await hasTexts(lines(page), FAILED.toReversed());
  await page.goBack();
  await hasTexts(statuses.locator("li"), ["200 216", "500 24"]);
  assert.equal(await page.getByRole("combobox", { name: "Search" }).inputValue(), "");
});

visit("the time picker reads the reader's zone, and dragging the histogram zooms", async ({ page, open }) => {
  await open(ACCESS);
  await button(page, "All time").click();
  await page.getByLabel("Since").fill("2024-03-01 10:00");
  await page.getByLabel("Until").fill("2024-03-01 11:00");
  await button(page, "Apply").click();
  await hasTexts(lines(page), REQUESTS.slice(60, 120).reverse());
  await page.getByRole("heading", { name: "60 events" }).waitFor();

  const { x, y, width } = (await page.locator(".u-over").boundingBox()) ?? assert.fail("no chart");
  await page.mouse.move(x + (width * 14.5) / 60, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + (width * 29.5) / 60, y + 20, { steps: 4 });
  await page.mouse.up();
  await hasTexts(lines(page), REQUESTS.slice(75, 90).reverse());
  assert.match(param(page, "since") ?? "", /^2024-03-01T01:14/);
});

visit("an event shows its fields and neighbours, has a link, and leads to other logs", async ({ page, open }) => {
  await open({ ...ACCESS, q: "client=192.0.2.3", order: "oldest" });
  await lines(page).first().waitFor();
  for (const key of ["j", "j", "Enter"]) await page.keyboard.press(key);
  const drawer = page.getByRole("complementary", { name: "Event" });
  await hasTexts(drawer.locator(".raw"), REQUESTS.slice(7, 8));
  assert.equal(await copied(button(drawer, "Copy as command")), `logweir show ${param(page, "at")} -C 5`);
  const permanent = await copied(button(drawer, "Copy link"));
  await page.keyboard.press("Escape");
  await drawer.waitFor({ state: "detached" });

  await page.goto(permanent);
  await hasTexts(region(page, "Lines around it").locator(".text"), REQUESTS.slice(2, 13));
  await hasTexts(page.getByRole("row", { name: /^status/ }).locator(".mono"), ["200"]);
  await page.getByLabel("Find this client in all logs").click();
  await page.getByRole("heading", { name: "61 events" }).waitFor();
  await hasTexts(lines(page).first(), JOBS.slice(0, 1));
});

visit("an access log's report opens on traffic, statuses and top paths", async ({ page, open }) => {
  await open({ ...ACCESS, view: "report" });
  await hasTexts(page.locator("dd"), ["240", "240 kB", "4", "3"]);
  await hasTexts(region(page, "Traffic").locator(".key"), ["2xx 216", "5xx 24"]);
  await hasTexts(region(page, "Statuses").locator("tbody tr > *"), ["200", "216", "500", "24"]);
  const paths = region(page, "Top paths");
  await link(paths, "/pay").waitFor();
  assert.equal(await downloaded(button(paths, "CSV")), '"path","count"\r\n"/",120\r\n"/cart",96\r\n"/pay",24\r\n');
  await link(paths, "/pay").click();
  await hasTexts(lines(page), FAILED.toReversed());
});

visit("a report sums by a field and gives percentiles, and its CSV holds no formula", async ({ page, open }) => {
  await open({ view: "report", log: "shop/jobs" });
  await page.getByLabel("Show", { exact: true }).selectOption("sum");
  await page.getByLabel("by", { exact: true }).selectOption("job");
  await hasTexts(region(page, "Sum of ms over time, by job").locator(".key"), ["=1+1 30", "sweep 400"]);
  const top = region(page, "Values of job, ranked by sum of ms");
  await link(top, "sweep").waitFor();
  assert.equal(await downloaded(button(top, "CSV")), `"job","sum_ms","count"\r\n"sweep",400,1\r\n"'=1+1",30,2\r\n`);

  await open({ ...ACCESS, view: "report", percentiles: "bytes", every: "2h", tz: "UTC" });
  await button(page, "Table").click();
  await hasTexts(page.locator("thead th"), ["time", "p50 of bytes", "p90 of bytes", "p99 of bytes", "count"]);
  await hasTexts(page.locator("tbody td:last-child"), ["120", "120"]);
  assert.match((await page.locator("tbody td").first().textContent()) ?? "", /^(99\d B|1(\.01)? kB)$/);
});

visit("mail follows an address or an id to each recipient's verdict", async ({ page, open }) => {
  for (const sought of ["nobody@example.org", "shop@example.com", "F6E5D4C3B2", "<order-7@example.com>"]) {
    await open({ view: "mail", log: "post/mail" });
    await ask(page, sought);
    await hasTexts(page.locator(".recipients :is(.badge, b)"), [
      "sent",
      "buyer@example.org",
      "bounced",
      "nobody@example.org",
    ]);
    await hasTexts(page.locator(".hops h3 code"), ["A1B2C3D4E5", "F6E5D4C3B2"]);
  }
  await ask(page, "stranger@example.org");
  await page.getByRole("heading", { name: "No message matches" }).waitFor();
});

visit("a bad address gets an explanation", async ({ page, open }) => {
  const addresses: Record<string, string>[] = [
    { view: "tail", log: "absent" },
    { view: "report", log: "absent" },
    { ...ACCESS, since: "absent" },
    { view: "event", at: "absent" },
  ];
  for (const address of addresses) {
    await open(address);
    await page.getByRole("alert").getByText("absent").waitFor();
  }
  await open({ view: "constructor" });
  await page.getByRole("heading", { name: "There is no such screen" }).waitFor();
});

visit(
  "on a phone in the dark, the menu leads to each screen and none is wider than the glass",
  async ({ page, open }) => {
    await open({});
    // A log's state describes its link, and does not change the link's name.
    await page.locator(".log-list a[title]").first().waitFor({ state: "attached" });
    const screens = {
      access: ".line",
      "Search all": ".u-over",
      "Trace mail": ".empty",
      Fleet: ".agent",
      "Add a log": ".browser li",
      Admin: "tbody",
      Home: ".project",
    };
    for (const [title, drawn] of Object.entries(screens)) {
      await button(page, "Menu").tap();
      await link(page, title).tap();
      await page.locator(drawn).first().waitFor();
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width, title);
    }
    const ground = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    assert.equal(await ground(), "rgb(13, 18, 21)");
    await button(page, "Menu").tap();
    await button(page, "Use the light theme").tap();
    await page.reload();
    await eventually(async () => assert.equal(await ground(), "rgb(245, 247, 248)"));
  },
  { ...PHONE, colorScheme: "dark" },
);

visit(
  "mail lists the newest first, gives more on request, and takes an address as people paste it",
  async ({ page, open }) => {
    const sent = Array.from({ length: 90 }, (_, index) =>
      [
        `qmgr[1]: ${1e9 + index}: from=<s${index}@example.com>, size=1, nrcpt=1 (queue active)`,
        `qmgr[1]: ${1e9 + index}: removed`,
      ].map((text) => `${new Date(START_MS + index * 60_000).toISOString()} mx1 postfix/${text}`),
    );
    await system.collect("post/many", { "web-1": sent.flat() }, { format: "mail" });
    const senders = sent.map((_, index) => `s${index}@example.com`).reverse();
    await open({ view: "mail", log: "post/many", find: "@example.com" });
    await hasTexts(page.locator(".journey h2"), senders.slice(0, 50));
    await button(page, "Show more").click();
    await hasTexts(page.locator(".journey h2"), senders);
    for (const [typed, sender] of [
      ["A Name <s7@example.com>", "s7@example.com"],
      ["1000000008:", "s8@example.com"],
    ] as const) {
      await ask(page, typed);
      await hasTexts(page.locator(".journey h2"), [sender]);
    }
  },
);

visit("hops stand in the order of the journey, even if the later one was logged first", async ({ page, open }) => {
  const fromFilter = MAIL.filter((line) => !/\[10[123]\]: A1B2/.test(line));
  await system.collect("post/late", { "web-1": fromFilter }, { format: "mail" });
  await open({ view: "mail", log: "post/late", find: "F6E5D4C3B2" });
  await hasTexts(page.locator(".hops h3 code"), ["A1B2C3D4E5", "F6E5D4C3B2"]);
});
