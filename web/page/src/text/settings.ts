/** A log's settings as the texts of a form, and back. */

import { ApiError } from "../api/client";
import FORMATS from "../api/formats.json" with { type: "json" };

export interface Setting {
  key: string;
  label: string;
  /** `list` and `labels` take one a line. */
  kind?: "list" | "labels" | "number" | "code";
  choices?: string[];
  /** An example, or the default. */
  placeholder?: string;
}

export type Texts = Record<string, string>;

export const FORMAT: Setting[] = [
  { key: "format", label: "Format", choices: FORMATS },
  { key: "pattern", label: "Or a pattern", kind: "code", placeholder: "^(?<time>\\S+) (?<level>\\w+) (?<message>.*)" },
];

export const FORMAT_DETAILS: Setting[] = [
  { key: "log_format", label: "nginx or Apache log format", kind: "code", placeholder: "$remote_addr [$time_local] …" },
  { key: "multiline_start", label: "An event starts with", kind: "code", placeholder: "^\\d{4}-" },
  { key: "time_format", label: "Time format", kind: "code", placeholder: "%d.%m.%Y %H:%M:%S" },
  { key: "timezone", label: "Time zone", placeholder: "the agent's" },
  { key: "year", label: "Year", kind: "number", placeholder: "for times without one" },
  { key: "encoding", label: "Encoding", placeholder: "utf-8" },
  { key: "key", label: "Key field", placeholder: "the format's" },
];

export const COLLECTING: Setting[] = [
  { key: "paths", label: "Paths", kind: "list", placeholder: "/var/log/nginx/*.log" },
  { key: "agents", label: "Agents with these labels", kind: "labels", placeholder: "empty: every agent" },
  { key: "from", label: "Read new files from", choices: ["start", "end"] },
  { key: "retain", label: "Keep for", placeholder: "30d" },
];

export const COLLECTING_DETAILS: Setting[] = [
  { key: "exclude", label: "Paths to leave out", kind: "list" },
  { key: "mask", label: "Patterns to mask", kind: "list" },
  { key: "index", label: "Fields to index", kind: "list" },
  { key: "drop", label: "Fields to drop", kind: "list" },
  { key: "max_size", label: "Size cap", placeholder: "none; or 10GB" },
  { key: "ignore_older", label: "Ignore files older than", placeholder: "none; or 7d" },
  { key: "ack", label: "Acknowledge when", choices: ["synced", "written", "stored"] },
  { key: "layout", label: "Layout on HBase", choices: ["lines", "blocks"] },
];

const ALL = [...FORMAT, ...FORMAT_DETAILS, ...COLLECTING, ...COLLECTING_DETAILS];

function textOf(value: unknown): string {
  if (value == null) return "";
  if (Array.isArray(value)) return value.join("\n");
  return typeof value === "object" ? textOf(Object.entries(value).map((pair) => pair.join("="))) : String(value);
}

export function textsOf(settings: Record<string, unknown>): Texts {
  return Object.fromEntries(ALL.map(({ key }) => [key, textOf(settings[key])]));
}

function label(line: string): [string, string] {
  const [, key, value] = /^([^=]+)=(.*)$/.exec(line) ?? [];
  if (key === undefined || value === undefined)
    throw new ApiError(`"${line}" is not a label; write KEY=VALUE, one a line`);
  return [key.trim(), value.trim()];
}

function settingValue({ kind, label: title }: Setting, text: string): unknown {
  if (!text.trim()) return null;
  // Spaces matter in a pattern, so they are kept.
  const lines = text.split("\n").filter((line) => line.trim());
  if (kind === "list") return lines;
  if (kind === "labels") return Object.fromEntries(lines.map(label));
  if (kind !== "number") return kind === "code" ? text : text.trim();
  if (!/^\s*\d+\s*$/.test(text))
    throw new ApiError(`${title.toLowerCase()} "${text}" is not a number; write digits only`);
  return Number(text);
}

/** The settings whose texts differ from `before`, so that saving never undoes someone else's change to another. */
export function changedSettings(texts: Texts, before: Texts = {}): Record<string, unknown> {
  const changed = ALL.filter(({ key }) => (texts[key] ?? "") !== (before[key] ?? ""));
  return Object.fromEntries(changed.map((setting) => [setting.key, settingValue(setting, texts[setting.key] ?? "")]));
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
