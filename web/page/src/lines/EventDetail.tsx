/** All about one event: its text, its fields and its neighbours. It is a screen of its own, or a drawer beside a list. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { address, change, href, hrefWith } from "../address";
import { ApiError, collect } from "../api/client";
import { useLoad } from "../api/hooks";
import type { LogEvent } from "../api/types";
import { type Row, toRow } from "../tail/row";
import { valueText } from "../text/format";
import { isQueryable, narrowed, quoted, term } from "../text/query";
import { command } from "../text/quote";
import { visible } from "../text/segments";
import { stamp } from "../text/time";
import { Copy, CopyCommand } from "../ui/Copy";
import { Icon } from "../ui/Icon";
import { Badge, Sheet } from "../ui/parts";
import { Await, Warnings } from "../ui/states";
import { zone } from "../zone";
import { Lines } from "./Lines";
import { LogText } from "./LogText";

const NEIGHBOURS = 5;
const NEIGHBOURS_MAX = 500;
/** A longer value would not fit in an address. */
const SOUGHT_CHARS_MAX = 500;

function FieldRow({ event, name, value }: { event: LogEvent; name: string; value: unknown }) {
  const text = valueText(value);
  const sought = text !== "" && text.length <= SOUGHT_CHARS_MAX && typeof value !== "object" && !text.includes("\n");
  const filtered = (negated: boolean) => {
    const { view = "", q = "" } = address.value;
    const filter = term(name, value, negated);
    const inList = ["tail", "search"].includes(view);
    return inList ? hrefWith({ q: narrowed(q, filter), at: "" }) : href({ view: "search", log: event.log, q: filter });
  };
  const everywhere = href({ view: "search", log: "*", q: name.startsWith("@") ? term(name, value) : quoted(text) });
  const actions = [
    { icon: "plus", title: `Only this ${name}`, to: filtered(false), shown: isQueryable(name) },
    { icon: "minus", title: `Leave out this ${name}`, to: filtered(true), shown: isQueryable(name) },
    { icon: "search", title: `Find this ${name} in all logs`, to: everywhere, shown: name !== "@log" },
  ] as const;
  return (
    <tr>
      <th scope="row">{visible(name)}</th>
      <td class="mono">
        <div>{visible(text)}</div>
      </td>
      <td class="actions">
        {actions.map(
          ({ icon, title, to, shown }) =>
            sought &&
            shown && (
              <a key={icon} class="button bare" href={to} title={title} aria-label={title}>
                <Icon name={icon} />
              </a>
            ),
        )}
      </td>
    </tr>
  );
}

async function show(position: string, context: number, signal: AbortSignal) {
  const { items, warnings } = await collect<LogEvent>("show", { position, context }, signal);
  const event = items.find((item) => !item.context);
  if (!event) throw new ApiError("no event is at this position; it may have expired");
  return { event, rows: items.map(toRow), warnings };
}

/** Keeps the chosen line in the middle of its box, as lines are added around it or the box's width changes. */
function Around({ rows }: { rows: Row[] }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const { current } = box;
    const chosen = current?.querySelector<HTMLElement>(".selected");
    if (!current || !chosen) return;
    const resizes = new ResizeObserver(() => {
      current.scrollTop = chosen.offsetTop - Math.max(0, current.clientHeight - chosen.offsetHeight) / 2;
    });
    resizes.observe(chosen);
    return () => resizes.disconnect();
  }, [rows]);
  return (
    <div class="boxed around" ref={box}>
      <Lines rows={rows} brief wrap />
    </div>
  );
}

function Neighbours({ position, least }: { position: string; least: number }) {
  const [count, setCount] = useState(least);
  const loaded = useLoad([position, count], (signal) => show(position, count, signal));
  const section = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (count > least) section.current?.scrollIntoView({ block: "nearest" });
  }, [loaded.data]);
  return (
    <section aria-label="Lines around it" ref={section}>
      <h3>
        Lines around it in its file
        {count < NEIGHBOURS_MAX && (
          <button type="button" class="bare" onClick={() => setCount(Math.min(NEIGHBOURS_MAX, count * 4))}>
            Show more
          </button>
        )}
      </h3>
      <Await loaded={loaded}>{({ rows }) => <Around rows={rows} />}</Await>
    </section>
  );
}

function EventDetail({ position, pattern }: { position: string; pattern?: RegExp }) {
  const loaded = useLoad(position, (signal) => show(position, 0, signal));
  const neighbours = Math.min(NEIGHBOURS_MAX, Number(address.value.context) || NEIGHBOURS);
  return (
    <Await loaded={loaded}>
      {({ event, warnings }) => (
        <div class="detail">
          <Warnings texts={warnings} />
          <div class="row">
            <b>{stamp(event.time, zone())}</b>
            <span class="muted">{zone()}</span>
            {event.unparsed && <Badge tone="warn">does not fit the format</Badge>}
            {event.raw_base64 && <Badge tone="warn">not valid UTF-8</Badge>}
          </div>
          <pre class="raw">
            <LogText text={event.raw} pattern={pattern} />
          </pre>
          <div class="row">
            <Copy label="Copy text" text={event.raw} />
            <Copy
              label="Copy link"
              icon="link"
              text={new URL(href({ view: "event", at: position }), location.href).href}
            />
            <CopyCommand text={command("show", [position], { C: neighbours })} />
          </div>
          <table class="fields" aria-label="Fields">
            <tbody>
              {Object.entries(event.gap ?? event.fields).map(([name, value]) => (
                <FieldRow key={name} event={event} name={name} value={value} />
              ))}
            </tbody>
            <tbody class="source">
              {(["log", "agent", "path"] as const).map((key) => (
                <FieldRow key={key} event={event} name={`@${key}`} value={event[key]} />
              ))}
            </tbody>
          </table>
          <Neighbours key={position} position={position} least={neighbours} />
        </div>
      )}
    </Await>
  );
}

export function EventScreen() {
  return (
    <Sheet title="Event">
      <div class="card padded">
        <EventDetail position={address.value.at ?? ""} />
      </div>
    </Sheet>
  );
}

/** Its children, with the event that the address names beside them. */
export function WithDrawer({ pattern, children }: { pattern?: RegExp; children: ComponentChildren }) {
  const { at } = address.value;
  return (
    <div class={`split${at ? " open" : ""}`}>
      {children}
      {at && (
        <aside class="drawer" aria-label="Event">
          <header>
            <h2>Event</h2>
            <a class="button bare" href={href({ view: "event", at })}>
              Full page
            </a>
            <button
              type="button"
              class="bare"
              aria-label="Close"
              title="Close (Esc)"
              onClick={() => change({ at: "" })}
            >
              <Icon name="close" />
            </button>
          </header>
          <EventDetail position={at} pattern={pattern} />
        </aside>
      )}
    </div>
  );
}
