/** What the page knows of the query language: how to write a term, what to highlight, what to suggest. */

import { valueText } from "./format";

export const ORIGIN_FIELDS = ["@log", "@agent", "@path", "@key", "@pattern"];
const LEVELS = ["trace", "debug", "info", "warn", "error", "fatal"];
const SUGGESTIONS_MAX = 8;
/** A browser's regular expressions backtrack, unlike the server's, so only modest ones are highlighted. */
const REPEATS_MAX = 2;
const REPEAT_CHARS_MAX = 80;
const BRANCHES_MAX = 8;

const TERM =
  /^(-?)(?:([@\w][@\w.-]*)(![=~]|>=|<=|[=~<>]))?("(?:\\.|[^"\\])*"|\/(?:\\.|[^/\\])+\/(?=[\s)]|$)|[^\s()]*)/u;

/** Any text as one phrase or value. */
export function quoted(text: string): string {
  const plain = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(text) && !/^(or|and|not)$/i.test(text);
  return plain ? text : `"${text.replace(/["\\]/g, "\\$&")}"`;
}

/** Whether the language can spell this field's name. */
export function isQueryable(field: string): boolean {
  return /^@?[\p{L}_][\p{L}\p{N}_.-]*$/u.test(field);
}

export function term(field: string, value: unknown, negated = false): string {
  return `${negated ? "-" : ""}${field}=${quoted(valueText(value))}`;
}

/** As `term`, but it tells letter case apart, and an empty value from none. */
export function exactTerm(field: string, value: unknown, negated = false): string {
  const regex = literal(valueText(value)).replaceAll("\\/", "/").replaceAll('"', '\\"');
  return `${negated ? "-" : ""}${field}~"^${regex}$"`;
}

/** `q`, and also `extra`. */
export function narrowed(q: string, extra: string): string {
  if (/(^|[\s)])or[\s(]/i.test(q)) return `(${q}) ${extra}`;
  return ` ${q} `.includes(` ${extra} `) ? q : `${q} ${extra}`.trim();
}

/** A term that is not negated, with a plain value. */
function plainTerm(field: string): RegExp {
  return new RegExp(`(?:^|\\s)${field}=([\\w.-]+)(?=\\s|$)`);
}

/** The value that `q` asks of a field, if it has one such term. */
export function chosenIn(q: string, field: string): string {
  return plainTerm(field).exec(q)?.[1] ?? "";
}

/** `q` with `value` in place of the one that it asks of a field. An empty one stands for any. */
export function choosing(q: string, field: string, value: string): string {
  const others = q.replace(plainTerm(field), "").trim();
  return value ? narrowed(others, term(field, value)) : others;
}

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/** A regular expression with its repeats bounded, or nothing if it could still take long or is not JavaScript's. */
function tamed(rust: string): string | undefined {
  // Highlighting ignores case and needs no captures, so flags and names go.
  const source = rust.replace(/\\.|\(\?[a-zA-Z-]+\)|(\(\?(?:P?<\w+>|[a-zA-Z-]+:))/g, (all, group) =>
    group ? "(?:" : all.startsWith("(") ? "" : all,
  );
  const bare = source.replace(/\\.|\[(?:\\.|[^\]])*\]/g, "x");
  const count = (pattern: RegExp) => bare.match(pattern)?.length ?? 0;
  if (/\)[*+{]/.test(bare) || count(/[*+]|\{\d*,/g) > REPEATS_MAX || count(/[?|]/g) > BRANCHES_MAX) return undefined;
  const bounded = source.replace(/\\.|\[(?:\\.|[^\]])*\]|([*+])|\{(\d+),\d*\}/g, (all, sign, least) =>
    sign || least ? `{${least ?? Number(sign === "+")},${REPEAT_CHARS_MAX}}` : all,
  );
  try {
    new RegExp(bounded, "u");
    return bounded;
  } catch {
    return undefined;
  }
}

function soughtBy(value: string, operator?: string): string | undefined {
  const regex = /^\/(.+)\/$/.exec(value)?.[1];
  if (regex && operator !== "=") return tamed(regex);
  const phrase = /^"(.*)"$/.exec(value)?.[1]?.replace(/\\(["\\])/g, "$1");
  if (operator === "~") return tamed(phrase ?? value);
  const pieces = phrase === undefined ? value.split("*") : [phrase];
  const before = /^\w/.test(pieces[0] ?? "") ? "(?<![A-Za-z0-9])" : "";
  const after = /\w$/.test(pieces.at(-1) ?? "") ? "(?![A-Za-z0-9])" : "";
  const given = pieces.filter(Boolean).map(literal);
  if (given.length === 0 || given.length > REPEATS_MAX + 1) return undefined;
  return before + given.join(`\\S{0,${REPEAT_CHARS_MAX}}?`) + after;
}

/** Matches the text that a query asks for. Negated terms and comparisons highlight nothing. */
export function highlighter(q: string): RegExp | undefined {
  const sources: (string | undefined)[] = [];
  const groups: boolean[] = [];
  for (let rest = q.trim(); rest; ) {
    const bracket = /^(-?)([()])/.exec(rest);
    const [token = "", minus, field, operator, value = ""] = bracket ?? TERM.exec(rest) ?? [];
    rest = rest.slice(token.length || 1).trimStart();
    if (bracket?.[2] === "(") groups.push(Boolean(minus));
    else if (bracket) groups.pop();
    else if (minus || groups.includes(true) || field?.startsWith("@") || /^or$/i.test(token)) continue;
    else if (!operator || "=~".includes(operator)) sources.push(soughtBy(value, operator));
  }
  const given = sources.filter(Boolean);
  return given.length ? new RegExp(given.join("|"), "gimu") : undefined;
}

export interface Suggestion {
  label: string;
  hint: string;
  /** The whole query once the suggestion is taken, and where the caret then stands. */
  text: string;
  caret: number;
}

export function suggest(text: string, caret: number, fields: { name: string; type: string }[]): Suggestion[] {
  const before = text.slice(0, caret);
  const inPhrase = before.replace(/\\./g, "").split('"').length % 2 === 0;
  const [, level, typed = ""] = /(?:^|[\s(])-?(level[!<>]?=|level[<>])?([@\w.]*)$/.exec(before) ?? ["", "", "\n"];
  if (inPhrase || /^[^\s)]/.test(text.slice(caret))) return [];
  const offered = level
    ? LEVELS.map((name) => ({ name, type: "level" }))
    : [...fields.filter(({ name }) => isQueryable(name)), ...ORIGIN_FIELDS.map((name) => ({ name, type: "origin" }))];
  return offered
    .filter(({ name }) => name.toLowerCase().startsWith(typed.toLowerCase()))
    .slice(0, SUGGESTIONS_MAX)
    .map(({ name, type }) => {
      const head = before.slice(0, caret - typed.length) + name + (level ? " " : "=");
      return { label: name, hint: type, text: head + text.slice(caret), caret: head.length };
    });
}
