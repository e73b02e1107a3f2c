/** What became of a message: each hop of its journey, and the verdict for each recipient. */

import { useLayoutEffect, useState } from "preact/hooks";
import { type Address, address, change, hrefWith, type Scope, scopeOf } from "../address";
import { collect } from "../api/client";
import { useAction, useLoad } from "../api/hooks";
import type { Journey, LogEvent } from "../api/types";
import { LogHead } from "../controls/LogHead";
import { TimePicker } from "../controls/TimePicker";
import { WithDrawer } from "../lines/EventDetail";
import { Lines } from "../lines/Lines";
import { toRow } from "../tail/row";
import { plural, valueText } from "../text/format";
import { visible } from "../text/segments";
import { toSecond } from "../text/time";
import { toneOf } from "../text/tone";
import { Options } from "../ui/forms";
import { Icon } from "../ui/Icon";
import { Badge } from "../ui/parts";
import { Await, Empty, Problem, Warnings } from "../ui/states";
import { zone } from "../zone";
import { NothingFound } from "./search/Search";

const PAGE_JOURNEYS = 50;
const JOURNEYS_MAX = 1000;
const EXACT_KEYS = ["from", "to", "id", "message_id"] as const;

/** What is typed could be several things, so each is asked for and the answers are merged. */
async function trace({ q: _, ...range }: Scope, filters: Address, typed: string, limit: number, signal: AbortSignal) {
  // No queue id has a dot, so this is a domain.
  const find = /^[\w-]+(\.[\w-]+)*\.[a-z]{2,}$/i.test(typed) ? `@${typed}` : typed;
  const keys = find.includes("@") ? ["to", "from", "message_id"] : ["id", "message_id"];
  const guesses = find ? keys.map((key) => ({ [key]: find.replace(/^<(.+)>$/, "$1") })) : [{}];
  const answers = await Promise.all(
    guesses.map((guess) =>
      collect<{ journey: Journey }>("mail", { ...range, ...guess, ...filters, limit, newest_first: true }, signal),
    ),
  );
  const all = answers.flatMap(({ items }) =>
    items.map(({ journey }) => [journey.events[0]?.position, journey] as const),
  );
  const merged = [...new Map(all).values()].sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  return {
    journeys: merged.slice(0, limit),
    more: merged.length > limit || answers.some(({ more }) => more),
    warnings: answers.flatMap(({ warnings }) => warnings),
  };
}

/** A hop is the stay of a message in one queue on one server. */
function hopsOf({ events, ids }: Journey) {
  const hops = new Map<string, { host: string; id: string; events: LogEvent[] }>();
  for (const event of events) {
    const host = valueText(event.fields.host ?? event.agent);
    const id = valueText(event.fields.id ?? "not queued");
    const hop = hops.get(`${host} ${id}`) ?? { host, id, events: [] };
    hop.events.push(event);
    hops.set(`${host} ${id}`, hop);
  }
  // A later hop is often logged first.
  return [...hops.values()].sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id));
}

function JourneyCard({ journey, alone }: { journey: Journey; alone: boolean }) {
  const [open, setOpen] = useState(alone);
  const hops = hopsOf(journey);
  return (
    <article class="card journey">
      <header>
        <h2 class="clip">{visible(journey.from === "" ? "<> (a bounce)" : (journey.from ?? "Unknown sender"))}</h2>
        {journey.message_id && <code class="muted clip">{visible(journey.message_id)}</code>}
        <time class="muted">{toSecond(journey.time, zone())}</time>
      </header>
      <ul class="recipients">
        {journey.recipients.map(({ to, status, relay, reply }) => (
          <li key={to}>
            <Badge tone={toneOf(status)}>{visible(status ?? "no verdict")}</Badge>
            <div>
              <b>{visible(to ?? "Unknown recipient")}</b>{" "}
              {relay && relay !== "none" && <span class="muted">via {visible(relay)}</span>}
              {reply && <p class="mono muted">{visible(reply)}</p>}
            </div>
          </li>
        ))}
        {journey.recipients.length === 0 && <li class="muted">No delivery has been logged.</li>}
      </ul>
      <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          {plural(hops.length, "hop")} <code class="muted">{visible(hops.map(({ id }) => id).join(" → "))}</code>
        </summary>
        <ol class="hops">
          {open &&
            hops.map(({ host, id, events }) => (
              <li key={host + id}>
                <h3>
                  {visible(host)} <code class="muted">{visible(id)}</code>
                </h3>
                <Lines rows={events.map(toRow)} wrap brief />
              </li>
            ))}
        </ol>
      </details>
    </article>
  );
}

type Found = Awaited<ReturnType<typeof trace>>;

function Journeys({ first, ask, scope }: { first: Found; ask(limit: number): Promise<Found>; scope: Scope }) {
  const [{ journeys, more, warnings }, setFound] = useState(first);
  const { busy, error, run } = useAction();
  const showMore = () => ask(journeys.length + PAGE_JOURNEYS).then(setFound);
  return (
    <>
      <Warnings texts={warnings} />
      {journeys.length === 0 && <NothingFound scope={scope} title="No message matches" />}
      {journeys.length > 1 && (
        <p class="muted">
          {more ? "The newest " : ""}
          {plural(journeys.length, "message")}, newest first
        </p>
      )}
      {journeys.map((journey) => (
        <JourneyCard key={journey.events[0]?.position} journey={journey} alone={journeys.length === 1} />
      ))}
      <Problem error={error} />
      {more && (
        <div class="edge">
          {journeys.length >= JOURNEYS_MAX ? (
            "There are older ones; choose an earlier range to see them."
          ) : (
            <button type="button" aria-busy={busy} onClick={() => busy || run(showMore)}>
              Show more
            </button>
          )}
        </div>
      )}
    </>
  );
}

export function Mail() {
  const { find = "", status = "" } = address.value;
  const scope = { ...scopeOf(address.value), q: "" };
  const exact = EXACT_KEYS.filter((key) => address.value[key]);
  const filters = { ...Object.fromEntries(exact.map((key) => [key, address.value[key]])), status };
  const asked = Boolean(find || status || exact.length);
  const ask = (limit: number, signal = new AbortController().signal) => trace(scope, filters, find, limit, signal);
  const [round, setRound] = useState(0);
  const loaded = useLoad([scope, filters, find, round], async (signal) => asked && ask(PAGE_JOURNEYS, signal));
  const [text, setText] = useState(find);
  useLayoutEffect(() => setText(find), [find]);

  function submit(event: Event) {
    event.preventDefault();
    change({ find: text.trim(), at: "" });
    setRound(round + 1);
  }
  return (
    <>
      <LogHead />
      <div class="tools">
        <form class="query entry" onSubmit={submit}>
          <Icon name="search" />
          <input
            type="text"
            class="finder"
            aria-label="Address or id"
            placeholder="An address, an @domain, a queue id or a message id"
            autocapitalize="off"
            spellcheck={false}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </form>
        {exact.map((key) => (
          <a key={key} class="button" title="Remove this filter" href={hrefWith({ [key]: "" })}>
            {key}={address.value[key]} <Icon name="close" />
          </a>
        ))}
        <select aria-label="Verdict" value={status} onInput={(event) => change({ status: event.currentTarget.value })}>
          <Options
            options={[["", "Any verdict"], "sent", "deferred", "bounced", "rejected", "expired"]}
            value={status}
          />
        </select>
        <TimePicker />
      </div>
      <WithDrawer>
        <div class="sheet">
          <Await loaded={loaded}>
            {(found) =>
              found ? (
                <Journeys first={found} ask={ask} scope={scope} />
              ) : (
                <Empty icon="mail" title="Where did a message go?">
                  <p>Enter an address or an id to follow it from hop to hop.</p>
                  <a href={hrefWith({ status: "bounced" })}>Show what bounced</a>
                </Empty>
              )
            }
          </Await>
        </div>
      </WithDrawer>
    </>
  );
}
