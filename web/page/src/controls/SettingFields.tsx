/** The inputs for some of a log's settings. */

import { type Setting, unitKey } from "../text/settings";
import { Field, type Option } from "../ui/forms";

interface Props {
  settings: Setting[];
  bind(key: string): { value: string; onChange(value: string): void };
  /** Folds them away under this title. */
  folded?: string;
}

export function SettingFields({ settings, bind, folded }: Props) {
  const fields = (
    <div class="settings">
      {settings.map(({ key, label, kind, choices, units, placeholder }) => {
        const { value, onChange } = bind(key);
        // The first choice is the default, which is sent as no value at all.
        const options = choices?.map((choice, index): Option => [index ? choice : "", choice]);
        const list = kind === "list" || kind === "labels";
        const shown = value === choices?.[0] ? "" : value;
        const unit = units && { options: units, ...bind(unitKey(key)) };
        return (
          <Field
            key={key}
            {...{ label, options, list, unit, placeholder, onChange }}
            code={kind === "code"}
            value={shown}
          />
        );
      })}
    </div>
  );
  if (!folded) return fields;
  return (
    <details class="more">
      <summary>{folded}</summary>
      {fields}
    </details>
  );
}
