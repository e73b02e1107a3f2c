/** A list of events, as the tail, search, mail and an event's neighbours all draw it. */

import { Component } from "preact";
import { address, change, href, isPlainClick } from "../address";
import { prefs } from "../prefs";
import type { Row } from "../tail/row";
import { plural, stamp } from "../text/format";
import { visible } from "../text/segments";
import { badgeOf } from "../text/tone";
import { Icon } from "../ui/Icon";
import { LogText } from "./LogText";

/** An event of more lines than this is folded to its first. */
const UNFOLDED_LINES_MAX = 2;
const ORIGIN_CHARS_MAX = 28;
const ORIGIN_COLOURS = 8;

interface LineProps {
  row: Row;
  origin: string;
  pattern?: RegExp;
  utc: boolean;
  dated: boolean;
  selected: boolean;
}

function colourOf(origin: string): number {
  return [...origin].reduce((hash, char) => (hash * 31 + char.charCodeAt(0)) % 9973, 0) % ORIGIN_COLOURS;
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
    const { row, origin, pattern, utc, dated, selected } = this.props;
    const { unfolded } = this.state;
    const badge = badgeOf(row.fields);
    const lines = row.raw.split(/\r?\n/);
    const foldable = lines.length > UNFOLDED_LINES_MAX;
    const hidesMatch = foldable && pattern && lines.slice(1).some((line) => line.search(pattern) >= 0);
    const time = stamp(row.time, utc);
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
  /** Leaves the date out even if it is not today's. */
  brief?: boolean;
}

export function Lines({ rows, pattern, wrap = prefs.value.wrap, brief }: Props) {
  const { utc } = prefs.value;
  const today = stamp(Date.now(), utc).slice(0, 10);
  const dated = !brief && [rows[0], rows.at(-1)].some((row) => row && !stamp(row.time, utc).startsWith(today));
  const differing = (["log", "agent"] as const).filter((key) => rows.some((row) => row[key] !== rows[0]?.[key]));
  const origins = rows.map((row) => differing.map((key) => row[key]).join(" "));
  const originChars = Math.min(ORIGIN_CHARS_MAX, Math.max(0, ...origins.map((origin) => origin.length)));
  const levelled = rows.some((row) => row.gap || badgeOf(row.fields));
  return (
    <div class={`lines${wrap ? " wrap" : ""}${levelled ? "" : " flat"}`} style={{ "--origin": `${originChars}ch` }}>
      {rows.map((row, index) => (
        <Line
          key={row.position}
          row={row}
          origin={origins[index] ?? ""}
          pattern={pattern}
          utc={utc}
          dated={dated}
          selected={row.position === address.value.at}
        />
      ))}
    </div>
  );
}
