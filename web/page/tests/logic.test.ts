/** The page's decisions that need no browser. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { plotOf } from "../src/charts/series";
import { originsOf } from "../src/lines/origins";
import { LIVE_ROWS, TailBuffer, WINDOW_ROWS_MAX } from "../src/tail/buffer";
import type { Row } from "../src/tail/row";
import { inPageWords } from "../src/text/cures";
import { highlighter, narrowed, suggest, term } from "../src/text/query";
import { command, shellWord } from "../src/text/quote";
import { segments } from "../src/text/segments";
import { changedSettings, globOf, textsOf, unitKey } from "../src/text/settings";
import { verdictOf } from "../src/text/supply";
import { seeded } from "./support/samples";

test("a query highlights what it asks for, and nothing that it leaves out", () => {
  const check = (q: string, text: string, expected: string[]) =>
    assert.deepEqual(
      segments(text, highlighter(q)).flatMap((piece) => (piece.match ? piece.text : [])),
      expected,
      q,
    );
  check("get", "GET /target", ["GET"]);
  check('time* "a (b)"', "Timeout in a (b)", ["Time", "a (b)"]);
  check("-a -(b or c) d or e", "a b c d e or", ["d", "e"]);
  check("status=500 bytes>7 @agent=web path!=x", "500 7 web x", ["500"]);
  check("/id-\\d+/ path~^/a[+]", "/a+ id-42", ["/a+", "id-42"]);
  check("/(a+)+$/", "aaaa", []);
  check("/(?P<rust>a)/ b", "a b", ["a", "b"]);
  check("*out *meou* /(?i)fail/", "layout, outer, TIMEOUTS Failed", ["out", "MEOU", "Fail"]);
  check("path=/api/*/items", "GET /api/7/items", ["/api/7/items"]);
  check("/took \\d+ms/ end", `${"x ".repeat(1998)}took 25ms ${"y ".repeat(9000)}end`, ["took 25ms", "end"]);
  check("超时", "请求超时了", ["超时"]);
});

test("no escape hides the text after it", () => {
  const shown = (text: string) =>
    segments(text)
      .map((piece) => piece.text)
      .join("");
  assert.deepEqual(
    segments("\x1b[38:5:196mpayment failed").map(({ text, rgb }) => [text, rgb]),
    [["payment failed", "255, 0, 0"]],
  );
  assert.equal(segments("\x1b[1;38:2::1:2:3mx")[0]?.rgb, "1, 2, 3");
  const random = seeded(2);
  for (let round = 0; round < 2000; round++) {
    const codes = Array.from(
      { length: random(8) },
      () => ["38", "5", "2", ":", ";", "?", " ", "m", "\n", "\x1b["][random(10)],
    );
    const text = `before \x1b[${codes.join("")}payment failed\nand more`;
    assert.match(shown(text), /^before .*payment failed\nand more$/s, JSON.stringify(text));
  }
});

test("rows name their file only where that tells them apart", () => {
  const origins = (...rows: string[][]) =>
    originsOf(rows.map(([agent = "", path = ""]) => ({ log: "l", agent, path })));
  assert.deepEqual(origins(["a", "/a/x.log"], ["b", "/b/y.log"]), ["a", "b"]);
  assert.deepEqual(origins(["a", "/v/one/x.log"], ["a", "/v/two/x.log"]), ["one/x.log", "two/x.log"]);
});

test("several logs are live only if all that can be are", () => {
  const state = (...states: string[]) => verdictOf(states.map((state) => ({ log: "l", state, reasons: [] }))).state;
  assert.deepEqual(
    [
      state(),
      state("flowing", "imported"),
      state("flowing", "paused"),
      state("paused", "stopped"),
      state("imported", "unknown"),
    ],
    ["unknown", "flowing", "partial", "stopped", "unknown"],
  );
});

test("a filter narrows the whole query, and its value stays a value", () => {
  assert.equal(narrowed("a or b", term("status", 500)), "(a or b) status=500");
  assert.equal(narrowed("a status=500", term("status", 500)), "a status=500");
  assert.equal(term("path", '/x" or \\*', true), '-path="/x\\" or \\\\*"');
});

test("suggestions complete the word at the caret, except inside a phrase", () => {
  const texts = (text: string, caret = text.length) =>
    suggest(text, caret, [{ name: "status", type: "number" }]).map((one) => one.text);
  assert.deepEqual(texts("a -st b", 5), ["a -status= b"]);
  assert.deepEqual(texts("level>=w"), ["level>=warn "]);
  assert.deepEqual(texts('"a st'), []);
  assert.deepEqual(texts("path=st"), []);
});

test("any text reaches a command as one unchanged word", () => {
  const random = seeded(1);
  const alphabet = [..."a '\"\\$`!*;=~#\n\t\x1bé-"];
  const words = Array.from({ length: 300 }, () =>
    Array.from({ length: 1 + random(6) }, () => alphabet[random(alphabet.length)]).join(""),
  );
  const echoed = execFileSync("bash", ["-c", `printf '%s\\0' ${words.map(shellWord).join(" ")}`], { encoding: "utf8" });
  assert.deepEqual(echoed.split("\0").slice(0, -1), words);
  assert.equal(command("stats", ["a/*", "-x"], { by: ["p", "q"], top: "" }), "logweir stats --by p --by q -- 'a/*' -x");
});

test("a chart keeps empty intervals, and days that the clocks shorten", () => {
  const times = ["2024-03-29T23:00:00Z", "2024-03-31T22:00:00Z"];
  const span = { fromMs: Date.parse("2024-03-29T12:00:00Z"), toMs: Date.parse("2024-04-01T12:00:00Z") };
  const rows = times.map((time, index) => ({ time, count: index + 1 }));
  const plot = (every: string) =>
    plotOf({ rows, span, every, zone: "Europe/Berlin" }, (row) => [["events", row.count]]);
  assert.deepEqual(plot("1d")?.series[0]?.values, [null, 1, null, 2]);
  assert.equal(plot("1s"), undefined);
});

test("a form sends only the settings that changed", () => {
  const before = textsOf({ paths: ["/a", "/b"], retain: "30d", agents: { env: "prod" } });
  const after = { ...before, retain: "", agents: "env = dev\n\nrack=a=b", year: "2020" };
  assert.deepEqual(changedSettings(after, before), { retain: null, agents: { env: "dev", rack: "a=b" }, year: 2020 });
  assert.throws(() => changedSettings({ agents: "prod" }), /KEY=VALUE/);
  assert.deepEqual(changedSettings({ ...before, [unitKey("retain")]: "h", max_size: "500" }, before), {
    retain: "30h",
    max_size: "500GB",
  });
  for (const retain of ["1m", "0", "-1", "1 month"])
    assert.throws(() => changedSettings({ retain }), /choose its unit/);
  assert.equal(
    inPageWords('bad --mask "--key": use `--year` or --allow'),
    'bad “Patterns to mask” "--key": use `--year` or --allow',
  );
  assert.equal(globOf("/a[1]*.log"), "/a[[]1[]][*].log");
});

test("whatever the reader does, the tail's window is a bounded, unbroken run", () => {
  const rows = (from: number, to: number) =>
    Array.from(
      { length: to - from },
      (_, index) => ({ position: `${from + index}`, cursor: `${from + index}` }) as Row,
    );
  for (let seed = 1; seed <= 100; seed++) {
    const random = seeded(seed);
    const buffer = new TailBuffer();
    let total = 0;
    for (let step = 0; step < 60; step++) {
      const first = Number(buffer.rows[0]?.position);
      const end = first + buffer.rows.length;
      const page = (side: "older" | "newer", stored: Row[]) => (buffer.held(side).length ? buffer.held(side) : stored);
      const choice = total ? random(6) : 0;
      if (choice < 2) {
        const count = 1 + random(700);
        buffer.receive(rows(total, total + count));
        total += count;
      } else if (choice === 2) buffer.follow();
      else if (buffer.following) buffer.pause();
      else if (choice === 3) buffer.append(page("newer", rows(end, Math.min(total, end + 150))));
      else
        buffer.prepend(
          page("older", rows(Math.max(0, first - 150), first)),
          first > 150 || buffer.held("older").length > 0,
        );
      buffer.advance();

      const start = buffer.following ? Math.max(0, total - LIVE_ROWS) : Number(buffer.rows[0]?.position);
      const length = buffer.following ? total - start : Math.min(WINDOW_ROWS_MAX, buffer.rows.length);
      assert.equal(
        buffer.rows.map((row) => row.position).join(),
        rows(start, start + length)
          .map((row) => row.position)
          .join(),
        `seed ${seed}`,
      );
      assert.ok(!buffer.atStart || start === 0, `seed ${seed}`);
    }
  }
});
