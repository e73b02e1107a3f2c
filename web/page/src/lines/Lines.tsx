/** A list of events, as the tail, search, mail and an event's neighbours all draw it. */

import { Component, type ComponentChildren } from "preact";
import { address, change, href, isPlainClick } from "../address";
import { prefs } from "../prefs";
import type { Row } from "../tail/row";
import { listed, plural, valueText } from "../text/format";
import { visible } from "../text/segments";
import { stamp } from "../text/time";
import { badgeOf } from "../text/tone";
import { Icon } from "../ui/Icon";
import { zone } from "../zone";
import { LogText } from "./LogText";
import { originsOf } from "./origins";

/** An event of more lines than this is folded to its first. */
const UNFOLDED_LINES_MAX = 2;
const ORIGIN_CHARS_MAX = 36;
const ORIGIN_COLOURS = 8;
const COLUMN_CHARS_MAX = 40;
/** Room in a heading for its arrow and its cross. */
const HEADING_EXTRA_CHARS = 5;

interface LineProps {
  row: Row;
  origin: string;
  /** Names of fields, with commas between them. */
  columns: string;
  pattern?: RegExp;
  zone: string;
  dated: boolean;
  selected: boolean;
}

function colourOf(origin: string): number {
  return [...origin].reduce((hash, char) => (hash * 31 + char.charCodeAt(0)) % 9973, 0) % ORIGIN_COLOURS;
}

function cellText({ fields }: Row, name: string): string {
  const value = fields[name];
  return value == null ? "–" : visible(valueText(value)).replaceAll("\n", " ");
}

class Line extends Component<LineProps, { unfolded?: boolean }> {
  shouldComponentUpdate(next: LineProps, state: { unfolded?: boolean }) {
    const keys = Object.keys(next) as (keyof LineProps)[];
    return state.unfolded !== this.state.unfolded || keys.some((key) => next[key] !== this.props[key]);
  }

  private select = (event: MouseEvent) => {
    const onLink = Boolean((event.target as Element).closest("a"));
    // Dragging over text is for copying it.
    if (!isPlainClick(event) || (!onLink && !getSelection()?.isCollapsed)) return;
    event.preventDefault();
    change({ at: this.props.row.position }, address.value.at && address.value.view !== "event" ? "replace" : "push");
  };

  private toggle = (event: MouseEvent) => {
    event.stopPropagation();
    this.setState({ unfolded: !this.state.unfolded });
  };

  render() {
    const { row, origin, columns, pattern, zone, dated, selected } = this.props;
    const { unfolded } = this.state;
    const badge = badgeOf(row.fields);
    const lines = row.raw.split(/\r?\n/);
    const foldable = lines.length > UNFOLDED_LINES_MAX;
    const hidesMatch = foldable && pattern && lines.slice(1).some((line) => line.search(pattern) >= 0);
    const time = stamp(row.time, zone);
    return (
      // biome-ignore lint/a11y: the link inside does the same for the keyboard
      <div class={`line ${row.gap ? "gap" : (badge?.tone ?? "")}${selected ? " selected" : ""}`} onClick={this.select}>
        <a class="when" href={href({ view: "event", at: row.position })} title={time}>
          {dated ? time : time.slice(11)}
        </a>
        {origin && (
          <span class={`origin hue-${colourOf(origin)}`} title={`${row.log} · ${row.agent} · ${row.path}`}>
            {visible(origin)}
          </span>
        )}
        <span class="level">{row.gap ? "gap" : badge?.text}</span>
        {listed(columns).map((name, index) => (
          <span key={name} class="cell clip" style={{ width: `var(--column-${index})` }} title={cellText(row, name)}>
            {cellText(row, name)}
          </span>
        ))}
        <span class="body">
          {row.gap && <Icon name="alert" />}
          {row.continued && <span class="aside">continued </span>}
          <span class="text">
            <LogText text={foldable && !unfolded ? (lines[0] ?? "") : row.raw} pattern={pattern} />
          </span>
          {row.clipped && <span class="aside"> … open the event for the rest</span>}
          {foldable && (
            <button type="button" class="fold" aria-expanded={Boolean(unfolded)} onClick={this.toggle}>
              {unfolded ? "Fold" : `${plural(lines.length - 1, "more line")}${hidesMatch ? ", with a match" : ""}`}
            </button>
          )}
        </span>
      </div>
    );
  }
}

interface Props {
  rows: Row[];
  pattern?: RegExp;
  /** Overrides the reader's choice. */
  wrap?: boolean;
  /** Leaves the date out if all rows share it, even if it is not today's. */
  brief?: boolean;
  /** Fields to show before the text, and what stands above each. */
  columns?: string[];
  heading?(name: string): ComponentChildren;
}

export function Lines({ rows, pattern, wrap = prefs.value.wrap, brief, columns = [], heading }: Props) {
  const dayOf = (time: string | number) => stamp(time, zone()).slice(0, 10);
  const day = dayOf((brief && rows[0]?.time) || Date.now());
  const dated = rows.some((row) => dayOf(row.time) !== day);
  const origins = originsOf(rows);
  const originChars = Math.min(ORIGIN_CHARS_MAX, Math.max(0, ...origins.map((origin) => origin.length)));
  const levelled = rows.some((row) => row.gap || badgeOf(row.fields));
  const widths = columns.map((name, index) => {
    const chars = Math.max(name.length + HEADING_EXTRA_CHARS, ...rows.map((row) => cellText(row, name).length));
    return [`--column-${index}`, `${Math.min(COLUMN_CHARS_MAX, chars)}ch`];
  });
  const style = { "--origin": `${originChars}ch`, ...Object.fromEntries(widths) };
  return (
    <div class={`lines${wrap ? " wrap" : ""}${levelled ? "" : " flat"}`} style={style}>
      {columns.length > 0 && (
        <div class="headings">
          <span class="when">{"time".padEnd(stamp(0, "UTC").slice(dated ? 0 : 11).length)}</span>
          {originChars > 0 && <span class="origin" />}
          <span class="level" />
          {columns.map((name, index) => (
            <span key={name} class="cell" style={{ width: `var(--column-${index})` }}>
              {heading?.(name)}
            </span>
          ))}
        </div>
      )}
      {rows.map((row, index) => (
        <Line
          key={row.position}
          row={row}
          origin={origins[index] ?? ""}
          columns={columns.join(",")}
          pattern={pattern}
          zone={zone()}
          dated={dated}
          selected={row.position === address.value.at}
        />
      ))}
    </div>
  );
}
