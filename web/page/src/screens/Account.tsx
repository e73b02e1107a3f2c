/** Who is signed in, a token for their terminal, and their password. */

import { useState } from "preact/hooks";
import { serverUrl } from "../address";
import { ApiError, send } from "../api/client";
import type { Session } from "../api/types";
import { command } from "../text/quote";
import { Snippet } from "../ui/Copy";
import { Field, Form, useTexts } from "../ui/forms";
import { Card, Sheet } from "../ui/parts";

function projectsInWords(projects: string[]): string {
  return projects.join(", ") || "all projects";
}

function Terminal() {
  const [token, setToken] = useState<string>();
  const copy = async () => setToken((await send<{ token: string }>("POST", "session/copy")).token);
  return (
    <Card title="Use the command line">
      <div class="padded stack">
        <p>Run this, and paste a token when it asks for one.</p>
        <Snippet text={command("login", [serverUrl()])} />
        {token ? (
          <>
            <p role="status">It is shown only now, and lasts as long as this sign-in. Give it to nobody else.</p>
            <Snippet text={token} />
          </>
        ) : (
          <Form class="inline" submit="Get a token" action={copy} />
        )}
      </div>
    </Card>
  );
}

function Password() {
  const { texts, bind, reset } = useTexts({ old_password: "", password: "", again: "" });
  const [isChanged, setChanged] = useState(false);
  async function change() {
    const { again, ...passwords } = texts;
    setChanged(false);
    if (again !== texts.password) throw new ApiError("the two new passwords differ; type them again");
    await send("POST", "session/password", passwords);
    reset();
    setChanged(true);
  }
  return (
    <Card title="Password">
      <div class="padded stack">
        <Form class="inline" submit="Change it" action={change}>
          <Field label="Old password" secret required autocomplete="current-password" {...bind("old_password")} />
          <Field label="New password" secret required autocomplete="new-password" {...bind("password")} />
          <Field label="Once more" secret required autocomplete="new-password" {...bind("again")} />
        </Form>
        {isChanged && <p role="status">It has been changed, and your other sessions have ended.</p>}
      </div>
    </Card>
  );
}

export function Account({ user }: { user: Session }) {
  return (
    <Sheet title={user.name}>
      <p>
        You are {user.role === "admin" ? "an admin" : "a reader"} of {projectsInWords(user.projects)}
        {user.reads && `, and a reader of ${projectsInWords(user.reads)}`}
        {user.kind === "person" && ", by your groups"}.
      </p>
      <Terminal />
      {user.kind === "user" && <Password />}
    </Sheet>
  );
}
