/** Adding a log that is not a file on one agent: the journal, pods, syslog, or what other programs push. */

import { useState } from "preact/hooks";
import { href, open, serverUrl } from "../../address";
import { get, send } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Agent, Log, Session, Warned } from "../../api/types";
import { SettingFields } from "../../controls/SettingFields";
import { isOwner } from "../../session";
import { useLogs } from "../../shell/logs";
import { plural } from "../../text/format";
import { command } from "../../text/quote";
import { rsyslogRule, SHIPPERS, syslogFlag } from "../../text/recipes";
import * as settings from "../../text/settings";
import { Snippet } from "../../ui/Copy";
import { Field, Form, useTexts } from "../../ui/forms";
import { Card } from "../../ui/parts";
import { Warnings } from "../../ui/states";
import { JoinAgent } from "./JoinAgent";

const POLL_MS = 2000;
export const NAME_HINT = "NAME or PROJECT/NAME. Access is given by project.";

export function nameFor(user: Session, name: string): string {
  return user.projects[0] ? `${user.projects[0]}/${name}` : name;
}

export function Journal({ user }: { user: Session }) {
  const logs = useLogs();
  const agents = useLoad(null, (signal) => get<{ agents: Agent[] }>("agents", {}, signal), POLL_MS).data?.agents;
  const readers = agents?.filter(({ journal, revoked }) => journal && !revoked).length;
  const { texts, bind } = useTexts<settings.Texts>({ name: nameFor(user, "journal") });
  async function collect() {
    const log = await send<Log>("POST", "logs", {
      name: texts.name?.trim(),
      journal: true,
      ...settings.changedSettings(texts),
    });
    logs.reload();
    open(href({ view: "tail", log: log.name }));
  }
  return (
    <div class="adding even">
      <Card title="1. Let agents read the journal">
        <JoinAgent user={user} journal />
        {readers !== undefined && (
          <p class="edge" role="status">
            {readers ? plural(readers, "agent") : "No agent"} may read it now.
          </p>
        )}
      </Card>
      <Card title="2. Collect it">
        <Form class="padded" submit="Collect" action={collect}>
          <Field label="Name" required hint={NAME_HINT} {...bind("name")} />
          <SettingFields settings={settings.collecting({ journal: true })} bind={bind} />
        </Form>
      </Card>
    </div>
  );
}

export function Kubernetes({ user }: { user: Session }) {
  const logs = useLogs();
  const [project] = user.projects;
  const { texts, bind } = useTexts<settings.Texts>({
    name: project ? `${project}/pods` : "{namespace}/pods",
    paths: `/var/log/pods/${project ?? "{namespace}"}_*/*/*.log`,
    agents: "platform=kubernetes",
  });
  const [added, setAdded] = useState<Log & Warned>();
  async function collect() {
    setAdded(await send("POST", "logs", { name: texts.name?.trim(), ...settings.changedSettings(texts) }));
    logs.reload();
  }
  return (
    <div class="adding even">
      <Card title="1. Run an agent on each node">
        <div class="padded stack">
          <p>
            Put the name of your image into the DaemonSet, which is in logweir's source. Then, as an admin of all
            projects:
          </p>
          <Snippet
            text={`kubectl apply -f deploy/kubernetes/agent.yaml
kubectl -n logweir create secret generic logweir-invite \\
  --from-literal=invite="$(logweir agents invite --label platform=kubernetes --expires 1y)"`}
          />
        </div>
      </Card>
      <Card title="2. Collect the pods' logs">
        <Form class="padded" submit="Collect" action={collect}>
          <Field
            label="Name"
            required
            hint="With {namespace} in the name and the path, each namespace gets a project, later ones too."
            {...bind("name")}
          />
          <SettingFields settings={settings.COLLECTING} bind={bind} />
          <Warnings texts={added?.warnings} />
          {added && (
            <p role="status">
              Added. <a href={href({ view: "tail", log: added.name })}>Tail {added.name}</a>
            </p>
          )}
        </Form>
      </Card>
    </div>
  );
}

export function Syslog({ user }: { user: Session }) {
  const { texts, bind } = useTexts({ name: nameFor(user, "syslog"), transport: "tcp", port: "5514" });
  const [name, port] = [texts.name.trim(), texts.port.replace(/\D/g, "")];
  return (
    <div class="adding even">
      <Card title="1. Have the server listen">
        <div class="padded stack">
          <div class="settings">
            <Field label="Name" hint={NAME_HINT} {...bind("name")} />
            <Field label="Transport" options={["tcp", "tls", "udp"]} {...bind("transport")} />
            <Field label="Port" {...bind("port")} />
          </div>
          <p>
            Start <code>logweir serve</code> or <code>logweir master</code> with this, which also adds the log:
          </p>
          <Snippet text={syslogFlag(texts.transport, port, name)} />
          <p class="muted">Syslog has no passwords. Whoever reaches the port can write to the log.</p>
        </div>
      </Card>
      <Card title="2. Send to it">
        <div class="padded stack">
          <p>
            Point your devices at that port. For rsyslog, put this into <code>/etc/rsyslog.d/logweir.conf</code>:
          </p>
          <Snippet text={rsyslogRule(texts.transport, location.hostname, port)} />
        </div>
      </Card>
    </div>
  );
}

export function Push({ user }: { user: Session }) {
  const logs = useLogs();
  const { texts, bind } = useTexts({ log: nameFor(user, "app"), name: "shipper", shipper: "A script" });
  const [made, setMade] = useState<{ token: string; log: string }>();
  const [name, log] = [texts.name.trim(), texts.log.trim()];
  async function create() {
    setMade(await send("POST", "tokens", { name, role: "write", log }));
    logs.reload();
  }
  const url = serverUrl();
  const fields = (
    <div class="settings">
      <Field label="Log" required hint="It is added if it is missing." {...bind("log")} />
      <Field label="Token's name" required hint="Its events have this as their @agent." {...bind("name")} />
    </div>
  );
  return (
    <div class="adding even">
      <Card title="1. Make a write token">
        {isOwner(user) ? (
          <Form class="padded" submit="Create a token" action={create}>
            {fields}
          </Form>
        ) : (
          <div class="padded stack">
            {fields}
            <p>Ask an admin of all projects to run:</p>
            <Snippet text={command("tokens create", [name], { role: "write", log })} />
          </div>
        )}
      </Card>
      <Card title="2. Give it to the sender">
        <div class="padded stack">
          <Field label="Sender" options={Object.keys(SHIPPERS)} {...bind("shipper")} />
          <Snippet text={SHIPPERS[texts.shipper]?.({ url, token: made?.token ?? "TOKEN" }) ?? ""} />
          {made && (
            <p role="status">
              The token is shown only now. It writes to <a href={href({ view: "tail", log: made.log })}>{made.log}</a>,
              and reads nothing.
            </p>
          )}
        </div>
      </Card>
    </div>
  );
}
