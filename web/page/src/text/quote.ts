/** Keeps hostile text as text in a shell and in a spreadsheet. Quoting for queries is in query.ts. */

import type { Value } from "../api/types";
import { needsZone } from "./time";

const CONTROL = /\p{Cc}/u;

export function shellWord(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (!CONTROL.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  // A terminal acts on pasted control characters even between quotes, so they are spelled out.
  const octal = (byte: number) => `\\${byte.toString(8).padStart(3, "0")}`;
  return `$'${word.replace(/[\p{Cc}\\'!]/gu, (char) => Array.from(new TextEncoder().encode(char), octal).join(""))}'`;
}

export type Flags = Record<string, string | string[] | number | boolean | undefined>;

/** A `logweir` command line. Empty operands and flags are left out. */
export function command(verb: string, operands: string[], flags: Flags = {}): string {
  const options = Object.entries(flags).flatMap(([name, value]) => {
    const flag = `${name.length === 1 ? "-" : "--"}${name}`;
    if (!value) return [];
    if (value === true) return [flag];
    return [value].flat().flatMap((one) => (String(one).startsWith("-") ? `${flag}=${one}` : [flag, String(one)]));
  });
  const given = operands.filter(Boolean);
  // A query may begin with a negation, which would be read as a flag.
  const words = given.some((word) => word.startsWith("-")) ? [...options, "--", ...given] : [...given, ...options];
  return ["logweir", verb, ...words.map(shellWord)].join(" ");
}

/** `zoned` says that something else in the command depends on the zone. */
export function rangeFlags({ since, until, tz }: { since: string; until: string; tz: string }, zoned = false): Flags {
  return { since, until, tz: (zoned || [since, until].some(needsZone)) && tz };
}

function csvCell(value: Value | undefined): string {
  if (typeof value !== "string") return String(value ?? "");
  // A spreadsheet runs a cell that starts like a formula; an apostrophe makes it text.
  return `"${value.replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r\n])/, "'").replaceAll('"', '""')}"`;
}

export function csv(columns: string[], rows: Record<string, Value>[]): string {
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
}
