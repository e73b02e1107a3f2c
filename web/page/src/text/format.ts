/** Numbers and times for people. */

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function number(value: number): string {
  return (Math.abs(value) < 1 ? small : whole).format(value);
}

export function compact(value: number): string {
  return short.format(value);
}

export function plural(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes * 1.0005)) / 3));
  return `${small.format(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function percent(part: number, total: number): string {
  const share = (100 * part) / total;
  if (share > 99 && share < 100) return share > 99.9 ? ">99.9%" : `${share.toFixed(1)}%`;
  return share > 0 && share < 0.1 ? "<0.1%" : `${share.toFixed(share < 10 ? 1 : 0)}%`;
}

const UNIT_MS = { y: 31_536e6, w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

/** The milliseconds of a span such as `15m` or `1h30m`, or NaN. */
export function spanMs(span: string): number {
  if (!/^(\d+[ywdhms])+$/.test(span)) return Number.NaN;
  const amounts = [...span.matchAll(/(\d+)(\D)/g)];
  return amounts.reduce((sum, [, count, unit]) => sum + Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS], 0);
}

export function ago(time: string | null, nowMs = Date.now()): string {
  if (!time) return "never";
  const ms = nowMs - Date.parse(time);
  const unit = (["d", "h", "m", "s"] as const).find((unit) => ms >= 2 * UNIT_MS[unit]);
  return unit ? `${Math.floor(ms / UNIT_MS[unit])}${unit} ago` : "just now";
}

/** `2026-03-01 14:05:09.120`, in UTC or the reader's zone. Callers cut what they need from it. */
export function stamp(time: string | number, utc: boolean): string {
  const date = new Date(time);
  const shifted = utc ? date : new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime()) ? String(time) : shifted.toISOString().slice(0, -1).replace("T", " ");
}

export function toSecond(time: string | number, utc: boolean): string {
  return stamp(time, utc).slice(0, 19);
}

/** RFC 3339, to the second. */
export function instant(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}

/** The moment that a range's end names, if it is an age or RFC 3339; else NaN, and only the server knows. */
export function boundMs(bound: string, nowMs = Date.now()): number {
  return /T.*(Z|[+-]\d\d:\d\d)$/.test(bound) ? Date.parse(bound) : nowMs - spanMs(bound);
}

export function valueText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, one) => total + one, 0);
}

/** The names in a list that has commas between them. */
export function listed(names = ""): string[] {
  return names.split(",").filter(Boolean);
}
