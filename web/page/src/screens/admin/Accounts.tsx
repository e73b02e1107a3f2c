/** Users, groups and tokens. They differ only in their secret: a password, none, or the token itself. */

import { useState } from "preact/hooks";
import { get, send } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Account, Warned } from "../../api/types";
import { Confirm } from "../../ui/Confirm";
import { Snippet } from "../../ui/Copy";
import { Field, Form, Tick, useTexts } from "../../ui/forms";
import { Age, Badge, Card, Grid } from "../../ui/parts";
import { Await, Warnings } from "../../ui/states";
import { chosenOf, Projects, projectsOf } from "./Projects";

const KINDS = {
  users: { title: "Users", create: "Add a user", end: "Remove", secret: "password" },
  groups: { title: "Groups", create: "Add a group", end: "Remove", secret: undefined },
  tokens: { title: "Tokens", create: "Create a token", end: "Revoke", secret: "token" },
} as const;
const ROLES = ["read", "admin"];

type Made = Account & Warned & { password?: string; token?: string };

function ChangeUser({ user, onChanged }: { user: Account; onChanged(changed: Made): void }) {
  const initial = { role: String(user.role), chosen: chosenOf(user.projects), renews: false };
  const [{ role, chosen, renews }, setForm] = useState(initial);
  const edit = (change: Partial<typeof initial>) => setForm((old) => ({ ...old, ...change }));
  async function change() {
    const body = { role, projects: projectsOf(chosen), generate_password: renews };
    onChanged(await send("PATCH", `users/${encodeURIComponent(user.name)}`, body));
  }
  return (
    <Confirm verb="Change" what={user.name} isHarmless action={change} onClose={() => setForm(initial)}>
      <Field label="Role" options={ROLES} value={role} onChange={(role) => edit({ role })} />
      <Projects chosen={chosen} onChange={(chosen) => edit({ chosen })} />
      <Tick
        label="Give a new password, and end their sessions"
        checked={renews}
        onChange={(renews) => edit({ renews })}
      />
    </Confirm>
  );
}

export function Accounts({ kind }: { kind: keyof typeof KINDS }) {
  const { title, create, end, secret } = KINDS[kind];
  const loaded = useLoad(kind, async (signal) => (await get<Record<typeof kind, Account[]>>(kind, {}, signal))[kind]);
  const { texts, bind, reset } = useTexts({ name: "", role: "read", password: "" });
  const [made, setMade] = useState<Made>();
  const [projects, setProjects] = useState<string[]>();
  async function add() {
    const password = texts.password || undefined;
    setMade(
      await send("POST", kind, { name: texts.name.trim(), role: texts.role, projects: projectsOf(projects), password }),
    );
    reset();
    setProjects(undefined);
    loaded.reload();
  }
  function onChanged(changed: Made) {
    setMade(changed);
    loaded.reload();
  }
  const remove = (name: string) => send("DELETE", `${kind}/${encodeURIComponent(name)}`).then(loaded.reload);
  return (
    <>
      <Card title={create}>
        <div class="padded stack">
          {kind === "groups" && (
            <p class="muted">
              Whoever signs in through your provider or proxy gets the roles of their groups. Name a group as it does.
            </p>
          )}
          <Form class="inline" submit={create} action={add}>
            <Field label="Name" required {...bind("name")} />
            <Field label="Role" options={ROLES} {...bind("role")} />
            {kind === "users" && (
              <Field
                label="Password"
                secret
                placeholder="generated"
                autocomplete="new-password"
                {...bind("password")}
              />
            )}
            <Projects chosen={projects} onChange={setProjects} />
          </Form>
          <Warnings texts={made?.warnings} />
          {secret && made?.[secret] && (
            <>
              <p role="status">
                The {secret} of <b>{made.name}</b> is shown only now.
              </p>
              <Snippet text={made[secret]} />
            </>
          )}
        </div>
      </Card>
      <Card title={title}>
        <Await loaded={loaded}>
          {(accounts) =>
            accounts.length === 0 ? (
              <div class="edge">No {kind} yet.</div>
            ) : (
              <Grid columns={["Name", "Role", "Projects", kind === "tokens" ? "Created" : " ", ""]}>
                {accounts.map(({ name, role, projects, created, log }) => (
                  <tr key={name}>
                    <th scope="row">{name}</th>
                    <td>
                      <Badge tone={role === "admin" ? "info" : "quiet"}>{role}</Badge>
                    </td>
                    <td>{log ? `the log ${log}` : projects.join(", ") || <i>all</i>}</td>
                    <td>{kind === "tokens" && <Age time={created ?? null} />}</td>
                    <td class="actions">
                      {kind === "users" && (
                        <ChangeUser key={`${role} ${projects}`} user={{ name, role, projects }} onChanged={onChanged} />
                      )}
                      <Confirm verb={end} what={name} action={() => remove(name)}>
                        <p>
                          {secret
                            ? `The ${secret} stops working at once, and tails opened with it end.`
                            : "Its members lose this role at once."}
                        </p>
                      </Confirm>
                    </td>
                  </tr>
                ))}
              </Grid>
            )
          }
        </Await>
      </Card>
    </>
  );
}
