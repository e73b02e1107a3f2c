/** Chooses the earlier range that a view is compared with. */

import { address, change } from "../address";
import { type Option, Options } from "../ui/forms";

const SPANS: Option[] = [
  ["", "No comparison"],
  ["15m", "Against 15 minutes earlier"],
  ["1h", "Against an hour earlier"],
  ["6h", "Against 6 hours earlier"],
  ["1d", "Against a day earlier"],
  ["7d", "Against a week earlier"],
];

/** All time has no time before it. */
export function comparedSpan(): string {
  const { compare = "", since } = address.value;
  return since ? compare : "";
}

export function ComparePicker() {
  const value = comparedSpan();
  const choose = (compare: string) => change({ compare, since: address.value.since || compare });
  return (
    <select aria-label="Compare" value={value} onInput={(event) => choose(event.currentTarget.value)}>
      <Options options={SPANS} value={value} />
    </select>
  );
}
