/** Numbers and values for people. */

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function number(value: number): string {
  return (Math.abs(value) < 1 ? small : whole).format(value);
}

export function compact(value: number): string {
  return short.format(value);
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${number(count)} ${count === 1 ? noun : nouns}`;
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
