/** Where a query is typed. It suggests fields, and points at the part that the server refused. */

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { address, change } from "../address";
import type { ApiError } from "../api/client";
import type { FieldList } from "../api/types";
import { type Suggestion, suggest } from "../text/query";
import { Icon } from "../ui/Icon";

const SYNTAX = ["word", '"a phrase"', "pre*", "/regex/", "-not", "a or b", "status>=500"];

interface Props {
  label: string;
  fields?: FieldList["fields"];
  /** Shown if it points into the query. */
  error?: ApiError;
  onRun?(): void;
}

function Fault({ q, error }: { q: string; error: ApiError }) {
  const chars = [...q];
  const { start = 0, end = 0 } = error.at ?? {};
  return (
    <div class="fault" role="alert">
      <code>
        {chars.slice(0, start).join("")}
        <mark>{chars.slice(start, end).join("") || " "}</mark>
        {chars.slice(Math.max(start, end)).join("")}
      </code>
      {error.message}
    </div>
  );
}

export function QueryBar({ label, fields = [], error, onRun }: Props) {
  const { q = "" } = address.value;
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useState(q);
  /** Set while suggestions are wanted. */
  const [caret, setCaret] = useState<number>();
  const [active, setActive] = useState(-1);
  useLayoutEffect(() => setText(q), [q]);
  useEffect(() => {
    // Selecting the fault lets the reader type over it.
    const { current } = input;
    if (!error?.at || !current || current !== document.activeElement || current.value !== q) return;
    const offset = (chars: number) => [...q].slice(0, chars).join("").length;
    current.setSelectionRange(offset(error.at.start), offset(error.at.end));
  }, [error, q]);

  const suggestions = caret === undefined ? [] : suggest(text, caret, fields);
  function edit(next: string, nextCaret?: number) {
    setText(next);
    setCaret(nextCaret);
    setActive(-1);
  }
  function take(suggestion: Suggestion) {
    if (input.current) input.current.value = suggestion.text;
    input.current?.setSelectionRange(suggestion.caret, suggestion.caret);
    edit(suggestion.text, suggestion.caret);
  }
  function run(next: string) {
    edit(next);
    change({ q: next.trim(), at: "" });
    onRun?.();
  }
  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const chosen = suggestions[active];
    const slots = suggestions.length + 1;
    if (step && caret === undefined) setCaret(input.current?.selectionStart ?? 0);
    else if (step) setActive(((active + 1 + step + slots) % slots) - 1);
    else if (chosen && ["Enter", "Tab"].includes(event.key)) take(chosen);
    else if (event.key === "Enter") run(text);
    else if (event.key === "Escape" && suggestions.length) edit(text);
    else return;
    event.preventDefault();
  }

  return (
    <div class="query">
      <div class="entry">
        <Icon name="search" />
        <input
          ref={input}
          type="text"
          role="combobox"
          class="finder"
          aria-label={label}
          aria-expanded={suggestions.length > 0}
          aria-controls="suggestions"
          aria-activedescendant={active < 0 ? undefined : `suggestion-${active}`}
          aria-invalid={Boolean(error?.at)}
          placeholder={`${label}: timeout level>=warn -healthz`}
          autocomplete="off"
          autocapitalize="off"
          enterkeyhint="search"
          spellcheck={false}
          value={text}
          onInput={({ currentTarget }) => edit(currentTarget.value, currentTarget.selectionStart ?? 0)}
          onClick={({ currentTarget }) => edit(text, currentTarget.selectionStart ?? 0)}
          onBlur={() => setCaret(undefined)}
          onKeyDown={onKeyDown}
        />
        {text ? (
          <button type="button" class="bare" aria-label="Clear the query" onClick={() => run("")}>
            <Icon name="close" />
          </button>
        ) : (
          <kbd class="wide-only">/</kbd>
        )}
        {suggestions.length > 0 && (
          <div class="popup" id="suggestions" role="listbox" onMouseDown={(event) => event.preventDefault()}>
            {suggestions.map((suggestion, index) => (
              // biome-ignore lint/a11y: the input keeps the focus and handles the keys
              <div
                key={suggestion.label}
                id={`suggestion-${index}`}
                role="option"
                aria-selected={index === active}
                onClick={() => take(suggestion)}
              >
                <code>{suggestion.label}</code>
                <span class="muted">{suggestion.hint}</span>
              </div>
            ))}
            <footer>
              {SYNTAX.map((example) => (
                <code key={example}>{example}</code>
              ))}
            </footer>
          </div>
        )}
      </div>
      {error?.at && <Fault q={q} error={error} />}
    </div>
  );
}
