/** A log's settings as the texts of a form, and back. */

import { ApiError } from "../api/client";
import FORMATS from "../api/formats.json" with { type: "json" };

type Unit = [symbol: string, name: string];

export interface Setting {
  key: string;
  label: string;
  /** `list` and `labels` take one a line. */
  kind?: "list" | "labels" | "year" | "code";
  choices?: string[];
  /** Makes it a number with one of these, of which the first is the default. */
  units?: Unit[];
  /** An example, or the default. */
  placeholder?: string;
}

export type Texts = Record<string, string>;

/** Minutes are not offered: `1m` is too easily meant as a month, and would delete a log. */
const TIME_UNITS: Unit[] = [
  ["d", "days"],
  ["h", "hours"],
  ["w", "weeks"],
  ["y", "years"],
];
const SIZE_UNITS: Unit[] = [
  ["GB", "GB"],
  ["MB", "MB"],
  ["TB", "TB"],
];

export const FORMAT: Setting[] = [
  { key: "format", label: "Format", choices: FORMATS },
  { key: "pattern", label: "Or a pattern", kind: "code", placeholder: "^(?<time>\\S+) (?<level>\\w+) (?<message>.*)" },
];

export const FORMAT_DETAILS: Setting[] = [
  { key: "log_format", label: "nginx or Apache log format", kind: "code", placeholder: "$remote_addr [$time_local] …" },
  { key: "multiline_start", label: "An event starts with", kind: "code", placeholder: "^\\d{4}-" },
  { key: "time_format", label: "Time format", kind: "code", placeholder: "%d.%m.%Y %H:%M:%S" },
  { key: "timezone", label: "Time zone", placeholder: "the agent's" },
  { key: "year", label: "Year", kind: "year", placeholder: "for times without one" },
  { key: "encoding", label: "Encoding", placeholder: "utf-8" },
  { key: "key", label: "Key field", placeholder: "the format's" },
];

export const COLLECTING: Setting[] = [
  { key: "paths", label: "Paths", kind: "list", placeholder: "/var/log/nginx/*.log" },
  { key: "agents", label: "Agents with these labels", kind: "labels", placeholder: "empty: every agent" },
  { key: "from", label: "Read existing files from", choices: ["start", "end"] },
  { key: "retain", label: "Keep for", units: TIME_UNITS, placeholder: "30" },
];

const UNITS: Setting = { key: "units", label: "Only these units", kind: "list", placeholder: "empty: all" };

/** Those of `COLLECTING` that bear on a log, which may be of the journal. */
export function collecting({ journal, paths }: { journal: boolean; paths?: string[] }): Setting[] {
  return journal ? [UNITS, ...COLLECTING.filter(({ key }) => key !== "paths" || paths?.length)] : COLLECTING;
}

export const COLLECTING_DETAILS: Setting[] = [
  { key: "exclude", label: "Paths to leave out", kind: "list" },
  { key: "mask", label: "Patterns to mask", kind: "list" },
  { key: "index", label: "Fields to index", kind: "list" },
  { key: "drop", label: "Fields to drop", kind: "list" },
  { key: "max_size", label: "Size cap", units: SIZE_UNITS, placeholder: "none" },
  { key: "ignore_older", label: "Ignore files older than", units: TIME_UNITS, placeholder: "none" },
  { key: "ack", label: "Acknowledge when", choices: ["synced", "written", "stored"] },
  { key: "layout", label: "Layout on HBase", choices: ["lines", "blocks"] },
];

const ALL = [...FORMAT, ...FORMAT_DETAILS, UNITS, ...COLLECTING, ...COLLECTING_DETAILS];

/** Those that decide what is stored of a line, and so what a preview shows and a reindex changes. */
export const READING = ALL.filter(
  (setting) => [...FORMAT, ...FORMAT_DETAILS].includes(setting) || ["mask", "index", "drop"].includes(setting.key),
);

/** Where a form keeps the unit of a setting. */
export function unitKey(key: string): string {
  return `${key} unit`;
}

export function labelOf(key: string): string | undefined {
  return ALL.find((setting) => setting.key === key)?.label.replace("Or a pattern", "Pattern");
}

function textOf(value: unknown): string {
  if (value == null) return "";
  if (Array.isArray(value)) return value.join("\n");
  return typeof value === "object" ? textOf(Object.entries(value).map((pair) => pair.join("="))) : String(value);
}

export function textsOf(settings: Record<string, unknown>): Texts {
  const textsOfOne = ({ key, units }: Setting) => {
    const text = textOf(settings[key]);
    const [, number, unit] = (units && /^(\d+)(\D+)$/.exec(text)) ?? [];
    return unit
      ? [
          [key, number],
          [unitKey(key), unit],
        ]
      : [[key, text]];
  };
  return Object.fromEntries(ALL.flatMap(textsOfOne));
}

function amount({ label, units = [] }: Setting, text: string, chosen?: string): string {
  const [, number, typed] = /^(\d+(?:\.\d+)?) *(\S*)$/.exec(text.trim()) ?? [];
  const unit = typed ? units.find((unit) => unit.includes(typed))?.[0] : chosen || units[0]?.[0];
  if (!Number(number) || !unit)
    throw new ApiError(`“${label}” takes a number above zero, not "${text}"; choose its unit beside it`);
  return number + unit;
}

export function label(line: string): [string, string] {
  const [, key, value] = /^([^=]+)=(.*)$/.exec(line) ?? [];
  if (key === undefined || value === undefined)
    throw new ApiError(`"${line}" is not a label; write KEY=VALUE, one a line`);
  return [key.trim(), value.trim()];
}

function settingValue(setting: Setting, texts: Texts): unknown {
  const { key, kind, units } = setting;
  const text = texts[key] ?? "";
  if (!text.trim()) return null;
  if (units) return amount(setting, text, texts[unitKey(key)]);
  // Spaces matter in a pattern, so they are kept.
  const lines = text.split("\n").filter((line) => line.trim());
  if (kind === "list") return lines;
  if (kind === "labels") return Object.fromEntries(lines.map(label));
  if (kind !== "year") return kind === "code" ? text : text.trim();
  if (!/^\d{4}$/.test(text.trim())) throw new ApiError(`"${text}" is not a year; write four digits`);
  return Number(text);
}

/** The settings whose texts differ from `before`, so that saving never undoes someone else's change to another. */
export function changedSettings(texts: Texts, before: Texts = {}): Record<string, unknown> {
  const differs = (key: string) => (texts[key] ?? "") !== (before[key] ?? "");
  const changed = ALL.filter(({ key }) => differs(key) || differs(unitKey(key)));
  return Object.fromEntries(changed.map((setting) => [setting.key, settingValue(setting, texts)]));
}

/** A glob that matches this path alone. */
export function globOf(path: string): string {
  return path.replace(/[*?[\]{}\\]/g, "[$&]");
}

/** A name for the log of a file: `access` for `/var/log/access.log.1`. */
export function nameOf(path: string): string {
  const [stem = ""] = (path.split("/").at(-1) ?? "").split(".").filter(Boolean);
  return stem.toLowerCase().replace(/[^a-z0-9_-]+/g, "-");
}
