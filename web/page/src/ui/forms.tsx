/** Labelled inputs, and forms that show their own progress and failure. */

import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { useAction } from "../api/hooks";
import { Problem } from "./states";

export type Option = string | [value: string, label: string];

interface FieldProps {
  label: string;
  value: string;
  onChange(value: string): void;
  /** Makes it a choice. A value that is not among them is offered too. */
  options?: Option[];
  /** Makes it take one value a line. */
  list?: boolean;
  /** A choice that stands after the text. With no value, its first option holds. */
  unit?: { options: [string, string][]; value: string; onChange(value: string): void };
  secret?: boolean;
  code?: boolean;
  required?: boolean;
  placeholder?: string;
  autocomplete?: string;
  hint?: string;
}

export function Options({ options, value }: { options: Option[]; value: string }) {
  const pairs = options.map((option): [string, string] => (typeof option === "string" ? [option, option] : option));
  if (!pairs.some(([known]) => known === value)) pairs.unshift([value, value]);
  return (
    <>
      {pairs.map(([key, label]) => (
        <option key={key} value={key}>
          {label}
        </option>
      ))}
    </>
  );
}

export function Field({ label, value, onChange, options, list, unit, secret, code, hint, ...rest }: FieldProps) {
  const id = useId();
  const shared = {
    id,
    value,
    class: code || list ? "mono" : undefined,
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  const chosenUnit = unit?.value || (unit?.options[0]?.[0] ?? "");
  const typed = { autocomplete: "off", spellcheck: false, ...shared, ...rest };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...shared}>
          <Options options={options} value={value} />
        </select>
      ) : list ? (
        <textarea rows={Math.max(2, value.split("\n").length)} {...typed} />
      ) : unit ? (
        <div class="amount">
          <input type="text" inputMode="decimal" {...typed} />
          <select aria-label="Unit" value={chosenUnit} onInput={(event) => unit.onChange(event.currentTarget.value)}>
            <Options options={unit.options} value={chosenUnit} />
          </select>
        </div>
      ) : secret ? (
        <input type="password" {...typed} />
      ) : (
        <input type="text" autocapitalize="off" {...typed} />
      )}
      {hint && <small>{hint}</small>}
    </div>
  );
}

/** The texts of a form. `bind` gives a Field its value and its way to change it. */
export function useTexts<T extends Record<string, string>>(initial: T) {
  const [texts, setTexts] = useState(initial);
  const bind = (key: keyof T) => ({
    value: texts[key] ?? "",
    onChange: (value: string) => setTexts((old) => ({ ...old, [key]: value })),
  });
  return { texts, bind, reset: () => setTexts(initial) };
}

interface FormProps {
  submit: string;
  action(): Promise<unknown>;
  onCancel?(): void;
  danger?: boolean;
  class?: string;
  children?: ComponentChildren;
}

export function Form({ submit, action, onCancel, danger, children, class: classes = "" }: FormProps) {
  const { busy, error, run } = useAction();
  return (
    <form
      class={`form ${classes}`}
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) void run(action);
      }}
    >
      {children}
      <div class="buttons">
        {onCancel && (
          <button type="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <button type="submit" class={danger ? "danger" : "primary"} aria-busy={busy}>
          {submit}
        </button>
      </div>
      <Problem error={error} />
    </form>
  );
}

export function Tick({
  label,
  checked,
  onChange,
}: {
  label: string;
  checked: boolean;
  onChange(checked: boolean): void;
}) {
  return (
    <label class="tick">
      <input type="checkbox" checked={checked} onChange={() => onChange(!checked)} />
      {label}
    </label>
  );
}

interface TicksProps {
  legend: string;
  options: string[];
  chosen: string[];
  onChange(chosen: string[]): void;
  /** Stands before the options. */
  children?: ComponentChildren;
}

export function Ticks({ legend, options, chosen, onChange, children }: TicksProps) {
  const set = (option: string, on: boolean) =>
    onChange(on ? [...chosen, option] : chosen.filter((other) => other !== option));
  return (
    <fieldset class="ticks">
      <legend>{legend}</legend>
      {children}
      {options.map((option) => (
        <Tick key={option} label={option} checked={chosen.includes(option)} onChange={(on) => set(option, on)} />
      ))}
    </fieldset>
  );
}
