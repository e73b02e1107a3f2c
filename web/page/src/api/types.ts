/** The shapes of openapi.json that the page uses. */

export type Value = string | number | boolean | null;
export type Fields = Record<string, unknown>;

export interface LogEvent {
  log: string;
  agent: string;
  path: string;
  position: string;
  cursor: string;
  time: string;
  raw: string;
  fields: Fields;
  raw_base64?: string;
  gap?: { file: string; bytes: number | null; reason: string };
  unparsed?: boolean;
  continued?: boolean;
  context?: boolean;
}

export interface End {
  more: boolean;
  cursor: string | null;
}

/** The lines of a stream that are not its items. */
export type Control = { warning: string } | { error: string } | { live: { cursor: string } } | { end: End };

export type StatsRow = Record<string, Value>;

export interface Journey {
  ids: string[];
  from: string | null;
  message_id: string | null;
  time: string;
  recipients: { to: string | null; status: string | null; relay: string | null; reply: string | null }[];
  events: LogEvent[];
}

export interface FieldList {
  fields: { name: string; type: "string" | "number" | "bool" }[];
  format: string;
}

export interface LogOverview {
  name: string;
  project: string;
  format: string;
  paused: boolean;
  events_per_second: number;
  last_arrival: string | null;
  events: number;
  unparsed: number;
  gaps: number;
  raw_bytes: number;
  stored_bytes: number;
  /** Up to 60 minutes, which end with the present one. */
  minute_events: number[];
  minute_errors: number[];
}

export interface Agent {
  name: string;
  connected: boolean;
  last_seen: string | null;
  version: string;
  labels: Record<string, string>;
  master: string;
  allow: string[];
  revoked: boolean;
  pinned_bytes: number;
  warnings: string[];
}

export interface FileStatus {
  log: string;
  agent: string;
  path: string;
  file: string;
  size: number;
  lag: number;
  gaps: number;
  last_gap: string | null;
  state: "reading" | "idle" | "rotated" | "deleted" | "skipped" | "unreadable" | "missing";
  reason: string | null;
}

export interface Status {
  masters: { name: string; address: string; up: boolean; error: string | null; spool_bytes: number }[];
  agents: Agent[];
  logs: { name: string; held: string | null }[];
  files: FileStatus[];
  trouble: string[];
}

export interface Log {
  name: string;
  paths?: string[] | null;
  agents?: Record<string, string> | null;
  format: string | null;
  pattern: string | null;
  retain: string;
  paused: boolean;
  [setting: string]: unknown;
}

export interface Account {
  name: string;
  role: "read" | "admin";
  /** Empty means all. */
  projects: string[];
  created?: string;
}

export interface Session extends Account {
  version: string;
  store: string;
}

export interface Entry {
  path: string;
  name: string;
  folder: boolean;
  size: number;
  modified: string | null;
}

export interface Preview {
  format: string;
  events: { time: string | null; raw: string; fields: Fields; unparsed?: boolean }[];
}

export interface Change {
  time: string;
  who: string;
  action: string;
  target: string;
  detail: string;
}
