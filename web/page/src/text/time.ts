/** Moments, spans and zones, as text and back. */

export const UNIT_MS = { y: 31_536e6, w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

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

const offsetFormats = new Map<string, Intl.DateTimeFormat>();

function offsetFormat(timeZone: string): Intl.DateTimeFormat {
  const format = offsetFormats.get(timeZone) ?? new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  offsetFormats.set(timeZone, format);
  return format;
}

/** The browser's own name for a zone, if it knows the zone. */
export function knownZone(zone: string): string | undefined {
  try {
    return offsetFormat(zone).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** Such as `+05:30`. */
function offsetText(ms: number, zone: string): string {
  return /GMT([+-]\d\d:\d\d)/.exec(offsetFormat(zone).format(ms))?.[1] ?? "+00:00";
}

/** How far a zone's clocks are ahead of UTC at a moment. */
export function offsetMs(ms: number, zone: string): number {
  return -Date.parse(`1970-01-01T00:00:00${offsetText(ms, zone)}`);
}

/** `2026-03-01 14:05:09.120`. Callers cut what they need from it. */
export function stamp(time: string | number, zone: string): string {
  const ms = new Date(time).getTime();
  if (Number.isNaN(ms)) return String(time);
  return new Date(ms + offsetMs(ms, zone)).toISOString().slice(0, -1).replace("T", " ");
}

export function toSecond(time: string | number, zone: string): string {
  return stamp(time, zone).slice(0, 19);
}

/** RFC 3339 in UTC. */
export function instant(ms: number): string {
  return new Date(ms).toISOString().replace(".000", "");
}

/** An RFC 3339 time, written as a zone's clocks show it, with their offset. */
export function inZone(time: string, zone: string): string {
  const offset = offsetText(Date.parse(time), zone);
  return offset === "+00:00" ? time : stamp(time, zone).replace(" ", "T").replace(".000", "") + offset;
}

/** The moment that a range's end names, if it is an age or RFC 3339; else NaN, and only the server knows. */
export function boundMs(bound: string, nowMs = Date.now()): number {
  return /T.*(Z|[+-]\d\d:\d\d)$/.test(bound) ? Date.parse(bound) : nowMs - spanMs(bound);
}

/** Whether a range's end means another moment in another zone. */
export function needsZone(bound: string): boolean {
  return bound !== "" && Number.isNaN(boundMs(bound));
}
