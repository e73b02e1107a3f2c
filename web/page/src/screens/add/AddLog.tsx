/** Adding a log. For a file: choose it on an agent, see it parsed, collect it. */

import { address, change, href, open } from "../../address";
import { get, send } from "../../api/client";
import { useLoad, useSettled } from "../../api/hooks";
import type { Agent, Log, Preview, Session } from "../../api/types";
import { SettingFields } from "../../controls/SettingFields";
import { LogText } from "../../lines/LogText";
import { useLogs } from "../../shell/logs";
import { valueText } from "../../text/format";
import { visible } from "../../text/segments";
import * as settings from "../../text/settings";
import { stamp } from "../../text/time";
import { Field, Form, Options, useTexts } from "../../ui/forms";
import { Badge, Card, Sheet, Tabs } from "../../ui/parts";
import { Await, Empty } from "../../ui/states";
import { zone } from "../../zone";
import { Browser } from "./Browser";
import { JoinAgent } from "./JoinAgent";
import { Journal, Kubernetes, NAME_HINT, nameFor, Push, Syslog } from "./Sources";

const POLL_MS = 2000;
const TYPING_MS = 300;
const PREVIEW_EVENTS_MAX = 20;

function Parsed({ preview: { format, events } }: { preview: Preview }) {
  const fitting = events.filter((event) => !event.unparsed).length;
  if (events.length === 0) return <div class="edge">The file is empty. Lines appear here as they are written.</div>;
  return (
    <div class="preview">
      <p role="status">
        <Badge tone={fitting === events.length ? "good" : "warn"}>{`${fitting} of ${events.length} fit`}</Badge> read as{" "}
        <b>{format}</b>, newest first
      </p>
      <ol class="boxed">
        {events
          .slice(-PREVIEW_EVENTS_MAX)
          .reverse()
          .map(({ raw, time, fields, unparsed }, index) => (
            <li key={index}>
              <pre>
                <LogText text={raw} />
              </pre>
              <div class="chips">
                {unparsed && <Badge tone="warn">does not fit</Badge>}
                {Object.entries({ ...fields, time: time ? stamp(time, zone()) : "on arrival" }).map(([name, value]) => (
                  <code key={name} class="clip">
                    <span class="muted">{visible(name)}</span> {visible(valueText(value))}
                  </code>
                ))}
              </div>
            </li>
          ))}
      </ol>
    </div>
  );
}

function Chosen({ user, agent, file }: { user: Session; agent: string; file: string }) {
  const logs = useLogs();
  const { texts, bind } = useTexts<settings.Texts>({
    name: nameFor(user, settings.nameOf(file)),
    paths: settings.globOf(file),
    agents: `name=${agent}`,
  });
  const asked = useSettled(
    JSON.stringify(Object.fromEntries(settings.READING.map(({ key }) => [key, texts[key]]))),
    TYPING_MS,
  );
  const preview = useLoad(
    asked,
    async (signal) =>
      send<Preview>("POST", "preview", { agent, path: file, ...settings.changedSettings(JSON.parse(asked)) }, signal),
    POLL_MS,
  );
  async function collect() {
    const log = await send<Log>("POST", "logs", { name: texts.name?.trim(), ...settings.changedSettings(texts) });
    logs.reload();
    open(href({ view: "tail", log: log.name }));
  }
  return (
    <div class="stack">
      <Card title="2. Check the format">
        <div class="padded stack">
          <SettingFields settings={settings.FORMAT} bind={bind} />
          <SettingFields
            settings={settings.FORMAT_DETAILS}
            bind={bind}
            folded="Times, multi-line events and encoding"
          />
          <Await loaded={preview}>{(data) => <Parsed preview={data} />}</Await>
        </div>
      </Card>
      <Card title="3. Collect it">
        <Form class="padded" submit="Collect" action={collect}>
          <Field label="Name" required hint={NAME_HINT} {...bind("name")} />
          <SettingFields settings={settings.COLLECTING} bind={bind} />
          <SettingFields settings={settings.COLLECTING_DETAILS} bind={bind} folded="Masks, indexes and limits" />
        </Form>
      </Card>
    </div>
  );
}

function Files({ user }: { user: Session }) {
  const { agent: name, folder = "", file = "" } = address.value;
  const loaded = useLoad(null, (signal) => get<{ agents: Agent[] }>("agents", {}, signal), POLL_MS);
  return (
    <Await loaded={loaded}>
      {({ agents }) => {
        const online = agents.filter(({ connected, revoked }) => connected && !revoked);
        const agent = agents.find((agent) => agent.name === name) ?? online[0];
        if (!agent) {
          return (
            <div class="welcome">
              <Empty icon="fleet" title="Waiting for an agent">
                <p>As soon as one connects, you can browse its files here.</p>
              </Empty>
              <Card title="Join an agent">
                <JoinAgent user={user} />
              </Card>
            </div>
          );
        }
        const picker = (
          <select
            aria-label="Agent"
            value={agent.name}
            onInput={(event) => change({ agent: event.currentTarget.value, folder: "", file: "" })}
          >
            <Options options={online.map(({ name }) => name)} value={agent.name} />
          </select>
        );
        return (
          <div class="adding">
            <Card title="1. Choose a file" actions={picker}>
              <Browser agent={agent} folder={folder} file={file} />
            </Card>
            {file ? (
              <Chosen key={agent.name + file} user={user} agent={agent.name} file={file} />
            ) : (
              <Card title="Is the server not listed?">
                <JoinAgent user={user} />
              </Card>
            )}
          </div>
        );
      }}
    </Await>
  );
}

const SOURCES = [
  ["", "Files", Files],
  ["journal", "Journal", Journal],
  ["kubernetes", "Kubernetes", Kubernetes],
  ["syslog", "Syslog", Syslog],
  ["push", "Other shippers", Push],
] as const;

export function AddLog({ user }: { user: Session }) {
  const [chosen, , Source] = SOURCES.find(([source]) => source === address.value.source) ?? SOURCES[0];
  const tabs = SOURCES.map(([source, title]) => ({
    title,
    href: href({ view: "add", source }),
    current: source === chosen,
  }));
  return (
    <Sheet title="Add a log" actions={<Tabs label="Source" tabs={tabs} />}>
      <Source user={user} />
    </Sheet>
  );
}
