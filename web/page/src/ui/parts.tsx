/** Small pieces that several screens share. */

import type { ComponentChildren } from "preact";
import { visible } from "../text/segments";
import { ago, toSecond } from "../text/time";
import type { Tone } from "../text/tone";
import { zone } from "../zone";

export function Badge({ tone = "quiet", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Age({ time }: { time: string | null }) {
  return <span title={time ? toSecond(time, zone()) : undefined}>{ago(time)}</span>;
}

export function Labels({ labels }: { labels: Record<string, string> }) {
  return (
    <span class="labels">
      {Object.entries(labels).map(([key, value]) => (
        <code key={key}>{visible(`${key}=${value}`)}</code>
      ))}
    </span>
  );
}

/** A column whose title starts with # holds figures. */
export function Grid({ columns, children }: { columns: string[]; children: ComponentChildren }) {
  return (
    <div class="grid">
      <table>
        <thead>
          <tr>
            {columns.map((title) => (
              <th key={title} scope="col" class={title.startsWith("#") ? "figure" : undefined}>
                {title.replace(/^#/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Card(props: {
  title: string;
  actions?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}) {
  return (
    <section class={`card ${props.class ?? ""}`} aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.actions}
      </header>
      {props.children}
    </section>
  );
}

export function Tabs({ label, tabs }: { label: string; tabs: { title: string; href: string; current: boolean }[] }) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(({ title, href, current }) => (
        <a key={title} href={href} aria-current={current ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}

/** A screen that scrolls as a whole under its title. */
export function Sheet(props: { title: string; actions?: ComponentChildren; children: ComponentChildren }) {
  return (
    <>
      <header class="head">
        <h1>{props.title}</h1>
        {props.actions}
      </header>
      <div class="sheet">{props.children}</div>
    </>
  );
}

export function Finder({ label, value, onChange }: { label: string; value: string; onChange(value: string): void }) {
  return (
    <input
      type="search"
      class="finder"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}

export function includesText(text: string, sought: string): boolean {
  return text.toLowerCase().includes(sought.trim().toLowerCase());
}

export function Tiles({ figures }: { figures: [title: string, figure: string, note?: string][] }) {
  return (
    <dl class="totals full">
      {figures.map(([title, figure, note]) => (
        <div key={title} class="card">
          <dt>{title}</dt>
          <dd>
            {figure}
            {note && <small> {note}</small>}
          </dd>
        </div>
      ))}
    </dl>
  );
}
