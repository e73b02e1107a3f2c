/** The live tail. */

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import type { Page } from "playwright-core";
import { ask, button, connectionIs, copied, hasTexts, lines, link, region, suite } from "./support/browser";
import { javaLine, numbered, TRACE } from "./support/samples";
import { eventually } from "./support/system";

const { system, visit } = suite((system) => Promise.all([system.agent("web-1"), system.agent("web-2")]));
const PLAIN = { format: "plain" };

/** Returns when the page has been told of the move. */
function scrollBy(page: Page, pixels: number) {
  return page.getByRole("log").evaluate((box, top) => {
    box.scrollBy({ top });
    return new Promise((resolve) => box.addEventListener("scroll", () => resolve(true), { once: true }));
  }, pixels);
}

/** Scrolls to one end until `last` is drawn. Every window on the way must be an unbroken run of numbered lines. */
async function scrollUntil(page: Page, direction: 1 | -1, last: string) {
  await page.getByRole("log").hover();
  for (let texts = await lines(page).allTextContents(); !texts.includes(last); ) {
    const before = texts;
    texts = await eventually(async () => {
      await page.mouse.wheel(0, direction * 50_000);
      const after = await lines(page).allTextContents();
      assert.notDeepEqual(after, before, `the window is stuck at ${before[0]}`);
      return after;
    });
    const first = Number(texts[0]?.split(" ")[1]);
    assert.deepEqual(texts, numbered(first, first + texts.length));
    assert.ok(texts.length <= 600);
  }
}

visit("shows the last lines, then new ones, from one server or all", async ({ page, open }) => {
  const file = await system.collect("two", { "web-1": ["from one"], "web-2": [] }, PLAIN);
  await open({ view: "tail", log: "two" });
  await connectionIs(page, "Live");
  system.write("web-2", file, ["from two"]);
  await hasTexts(lines(page), ["from one", "from two"]);
  await hasTexts(page.locator(".origin"), ["web-1", "web-2"]);

  await page.getByLabel("Server").selectOption("web-2");
  await hasTexts(lines(page), ["from two"]);
  assert.equal(await copied(button(page, "Copy as command")), "logweir tail two @agent=web-2 -f");
  await ask(page, "from (two");
  await page.getByRole("alert").getByText("never closed").waitFor();
});

visit("filters old and new lines, and highlights the match", async ({ page, open }) => {
  const file = await system.collect("filtered", { "web-1": ["a Timeout here", "all is well"] }, PLAIN);
  await open({ view: "tail", log: "filtered" });
  await connectionIs(page, "Live");
  await page.keyboard.press("/");
  await page.keyboard.type("timeout -healthz\n");
  await hasTexts(lines(page), ["a Timeout here"]);
  system.write("web-1", file, ["healthz timeout", "fine", "another timeout"]);
  await hasTexts(lines(page), ["a Timeout here", "another timeout"]);
  await hasTexts(page.locator("mark"), ["Timeout", "timeout"]);
});

visit("scrolling up pauses, counts what is new, and pages through all history and back", async ({ page, open }) => {
  const file = await system.collect("long", { "web-1": numbered(0, 1500) }, PLAIN);
  await open({ view: "tail", log: "long" });
  await hasTexts(lines(page), numbered(1350, 1500));
  await page.getByRole("log").hover();
  await page.mouse.wheel(0, -300);
  await connectionIs(page, "Paused");
  system.write("web-1", file, numbered(1500, 1507));
  await button(page, "Back to live · 7 new lines").waitFor();
  assert.equal(await lines(page).last().textContent(), "line 1499");

  await scrollUntil(page, -1, "line 0");
  await page.getByText("This is the oldest line kept.").waitFor();
  await scrollUntil(page, 1, "line 1000");
  await button(page, /Back to live/).click();
  await hasTexts(lines(page), numbered(1357, 1507));
  await connectionIs(page, "Live");
});

visit("scrolling further up keeps the count of new lines", async ({ page, open }) => {
  const file = await system.collect("counted", { "web-1": numbered(0, 150) }, PLAIN);
  await open({ view: "tail", log: "counted" });
  await hasTexts(lines(page), numbered(0, 150));
  await scrollBy(page, -100);
  await connectionIs(page, "Paused");
  system.write("web-1", file, numbered(150, 157));
  await button(page, "Back to live · 7 new lines").waitFor();
  await scrollBy(page, -100);
  system.write("web-1", file, ["line 157"]);
  await button(page, "Back to live · 8 new lines").waitFor();
  await scrollBy(page, 50);
  await hasTexts(lines(page), numbered(0, 158));
});

visit("older lines arrive without moving the one being read", async ({ page, open }) => {
  await system.collect("steady", { "web-1": numbered(0, 400) }, PLAIN);
  await open({ view: "tail", log: "steady" });
  await hasTexts(lines(page), numbered(250, 400));
  const topOfFirst = await page.getByRole("log").evaluate((box) => {
    box.scrollTop = 0;
    return box.querySelector(".text")?.getBoundingClientRect().top;
  });
  await hasTexts(lines(page), numbered(100, 400));
  assert.equal((await page.getByText("line 250", { exact: true }).boundingBox())?.y, topOfFirst);
  await page.keyboard.press("End");
  await connectionIs(page, "Live");
});

visit("a line full of markup stays text", async ({ page, open }) => {
  const markup = `<img src=x onerror="document.title='run'"><script>document.title='run'</script></span>&amp; <b>bold</b>`;
  await system.collect(
    "markup",
    { "web-1": [markup, `\x1b[31m<i>red</i>\x1b[0m \x1b[8mhidden\x1b[0m \u202egnp.exe`] },
    { pattern: "(?<message>.*)" },
  );
  await open({ view: "tail", log: "markup" });
  await hasTexts(lines(page), [markup, "<i>red</i> hidden ‹U+202E›gnp.exe"]);
  await hasTexts(page.locator(".ansi-red"), ["<i>red</i>"]);
  await lines(page).first().click();
  await hasTexts(page.locator(".raw"), [markup]);
  await page.getByRole("table", { name: "Fields" }).getByText(markup).waitFor();
  await page.getByLabel("Find this message in all logs").click();
  await page.getByText("That is every match.").waitFor();
  await hasTexts(lines(page), [markup]);
  assert.equal(await page.locator("main img, main script, .text b, .text i").count(), 0);
  assert.notEqual(await page.title(), "run");
});

visit("folds stack traces, colours levels, wraps, and shows local time or UTC", async ({ page, open }) => {
  const timeMs = Date.parse("2024-03-01T10:00:00Z");
  const failure = javaLine(timeMs, "ERROR", "shop.Pay", "charge failed");
  const written = [failure, ...TRACE, javaLine(timeMs, "INFO", "shop.Pay", "word ".repeat(200))];
  await system.collect("java", { "web-1": written }, { format: "java", timezone: "UTC" });
  await open({ view: "tail", log: "java" });
  await hasTexts(page.locator(".line.error .text"), [failure]);
  await button(page, "4 more lines").click();
  await hasTexts(page.locator(".line.error .text"), [[failure, ...TRACE].join("\n")]);

  await hasTexts(page.locator(".when").first(), ["2024-03-01 19:00:00.000"]);
  await button(page, "UTC").click();
  await hasTexts(page.locator(".when").first(), ["2024-03-01 10:00:00.000"]);

  const overflows = () => page.getByRole("log").evaluate((box) => box.scrollWidth > box.clientWidth);
  await eventually(async () => assert.equal(await overflows(), true));
  await button(page, "Wrap").click();
  await eventually(async () => assert.equal(await overflows(), false));
});

visit("a server killed mid-tail drops and repeats nothing", async ({ page, open }) => {
  const file = await system.collect("restart", { "web-1": numbered(0, 20) }, PLAIN);
  await open({ view: "tail", log: "restart" });
  await connectionIs(page, "Live");
  system.write("web-1", file, numbered(20, 40));
  await hasTexts(lines(page), numbered(0, 40));
  system.write("web-1", file, numbered(40, 60));
  await system.kill("server");
  await connectionIs(page, "Reconnecting");
  system.write("web-1", file, numbered(60, 100));
  await system.serve();
  await connectionIs(page, "Live");
  system.write("web-1", file, numbered(100, 120));
  await hasTexts(lines(page), numbered(0, 120));
});

visit("lost bytes show as a gap notice in line", async ({ page, open }) => {
  await system.agent("web-3");
  const file = await system.collect("gappy", { "web-3": numbered(0, 3, "before") }, PLAIN);
  await open({ view: "tail", log: "gappy" });
  await hasTexts(lines(page), numbered(0, 3, "before"));
  await system.kill("web-3");
  system.write("web-3", file, ["never read"]);
  rmSync(system.path("web-3", file));
  system.write("web-3", file, ["after"]);
  await system.agent("web-3");
  await hasTexts(page.locator(".line:not(.gap) .text"), [...numbered(0, 3, "before"), "after"]);
  await hasTexts(page.locator(".line.gap .level"), ["gap"]);
});

visit("the chosen server goes along to a search, and new servers are offered", async ({ page, open }) => {
  await system.collect("both", { "web-1": ["from one"], "web-2": ["from two"] }, PLAIN);
  await open({ view: "tail", log: "both", agent: "web-2" });
  await hasTexts(lines(page), ["from two"]);
  await system.agent("web-9");
  await page.getByLabel("Server").getByText("web-9").waitFor({ state: "attached" });
  await link(page.locator("main"), "Search").click();
  await page.getByText("That is every match.").waitFor();
  await hasTexts(lines(page), ["from two"]);
});

visit("rows show their file, and a date that differs from their neighbours'", async ({ page, open }) => {
  const [now, old] = [Date.now(), Date.parse("2024-03-01T00:00:00Z")];
  system.write(
    "web-1",
    "two/a.log",
    [now, old, now].map((timeMs) => javaLine(timeMs, "INFO", "a", "x")),
  );
  await system.api("POST", "logs", {
    name: "files",
    paths: [system.path("web-1", "two/*")],
    agents: { name: "web-1" },
    timezone: "UTC",
  });
  await open({ view: "tail", log: "files" });
  await page.getByText("2024-03-01 09:00:00.000", { exact: true }).waitFor();
  system.write("web-1", "two/b.log", [javaLine(now, "INFO", "b", "x")]);
  await hasTexts(page.locator(".line .origin"), ["a.log", "a.log", "a.log", "b.log"]);
});

visit("k starts from the lines in sight", async ({ page, open }) => {
  await system.collect("keys", { "web-1": numbered(0, 150) }, PLAIN);
  await open({ view: "tail", log: "keys" });
  await hasTexts(lines(page), numbered(0, 150));
  await scrollBy(page, -1000);
  await connectionIs(page, "Paused");
  const top = () => page.getByRole("log").evaluate((box) => box.scrollTop);
  const before = await top();
  await page.keyboard.type("kk");
  assert.match(await page.locator(".line:focus-within .text").innerText(), /^line 10\d$/);
  assert.ok(Math.abs((await top()) - before) < 40);
});

visit(
  "an event's neighbours show their text, and the event stays in sight among more of them",
  async ({ page, open }) => {
    await system.collect("around", { "web-1": numbered(0, 140, `${"long ".repeat(30)}line`) }, PLAIN);
    await open({ view: "tail", log: "around" });
    await lines(page).nth(100).click();
    const around = region(page, "Lines around it");
    await button(around, "Show more").click();
    await eventually(async () => {
      assert.equal(await around.locator(".line").count(), 41);
      const { x = 0, y = 0, width = 0, height = 0 } = (await around.locator(".selected .text").boundingBox()) ?? {};
      assert.ok(x + width <= 1280 && y > 0 && y + height < 800, `${x} ${y} ${width} ${height}`);
    });
  },
  { viewport: { width: 1280, height: 800 } },
);

visit("text after a colon's escape shows, and matches are marked wherever they are", async ({ page, open }) => {
  const far = `${"x ".repeat(3000)}Timeout`;
  await system.collect("marks", { "web-1": ["\x1b[38:5:196mpayment timeout", far] }, PLAIN);
  for (const [q, marks] of [
    ["*out", ["out", "out"]],
    ["*meou*", ["meou", "meou"]],
    ["/(?i)timeout/", ["timeout", "Timeout"]],
  ] as const) {
    await open({ view: "tail", log: "marks", q });
    await hasTexts(lines(page), ["payment timeout", far]);
    await hasTexts(page.locator("mark"), [...marks]);
  }
});
