/** Users and tokens. They differ only in their secret: a password, or the token itself. */

import { useState } from "preact/hooks";
import { ApiError, get, send } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Account, Warned } from "../../api/types";
import { useLogs } from "../../shell/logs";
import { Confirm } from "../../ui/Confirm";
import { Snippet } from "../../ui/Copy";
import { Field, Form, Tick, Ticks, useTexts } from "../../ui/forms";
import { Age, Badge, Card, Grid } from "../../ui/parts";
import { Await, Warnings } from "../../ui/states";

const KINDS = {
  users: { title: "Users", create: "Add a user", end: "Remove", secret: "password" },
  tokens: { title: "Tokens", create: "Create a token", end: "Revoke", secret: "token" },
} as const;

/** No list at all stands for every project, later ones too. */
function Projects({ chosen, onChange }: { chosen?: string[]; onChange(chosen?: string[]): void }) {
  const known = [...new Set(useLogs().data?.map(({ project }) => project))].sort();
  return (
    <Ticks legend="Projects" options={known} chosen={chosen ?? []} onChange={onChange}>
      <Tick label="All, later ones too" checked={!chosen} onChange={(all) => onChange(all ? undefined : [])} />
    </Ticks>
  );
}

export function Accounts({ kind }: { kind: keyof typeof KINDS }) {
  const { title, create, end, secret } = KINDS[kind];
  const loaded = useLoad(kind, async (signal) => (await get<Record<typeof kind, Account[]>>(kind, {}, signal))[kind]);
  const { texts, bind, reset } = useTexts({ name: "", role: "read", password: "" });
  const [made, setMade] = useState<Account & Warned & { password?: string; token?: string }>();
  const [projects, setProjects] = useState<string[]>();
  async function add() {
    if (projects?.length === 0) throw new ApiError("tick the projects that it may see, or all");
    const password = texts.password || undefined;
    setMade(
      await send("POST", kind, { name: texts.name.trim(), role: texts.role, projects: projects ?? [], password }),
    );
    reset();
    setProjects(undefined);
    loaded.reload();
  }
  const remove = (name: string) => send("DELETE", `${kind}/${encodeURIComponent(name)}`).then(loaded.reload);
  return (
    <>
      <Card title={create}>
        <div class="padded stack">
          <Form class="inline" submit={create} action={add}>
            <Field label="Name" required {...bind("name")} />
            <Field label="Role" options={["read", "admin"]} {...bind("role")} />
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
          {made?.[secret] && (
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
                      <Confirm verb={end} what={name} action={() => remove(name)}>
                        <p>The {secret} stops working at once, and tails opened with it end.</p>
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
