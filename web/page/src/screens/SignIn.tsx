/** Signing in, through the company's provider, by password or by token. The address stays, so a shared link opens afterwards. */

import { useState } from "preact/hooks";
import { type ApiError, get } from "../api/client";
import { useLoad } from "../api/hooks";
import { signIn } from "../session";
import { Brand } from "../shell/SideBar";
import { Field, Form, useTexts } from "../ui/forms";
import { Problem } from "../ui/states";

export function SignIn({ refusal }: { refusal?: ApiError }) {
  const [byToken, setByToken] = useState(false);
  const { texts, bind } = useTexts({ name: "", password: "", token: "" });
  const provider = useLoad(null, (signal) => get<{ oidc: string | null }>("session/ways", {}, signal)).data?.oidc;
  const credentials = byToken ? { token: texts.token.trim() } : { name: texts.name.trim(), password: texts.password };
  return (
    <div class="sign-in">
      <Brand />
      <Form key={byToken} class="card padded" submit="Sign in" action={() => signIn(credentials)}>
        <h1>Sign in</h1>
        <Problem error={refusal} />
        {provider && (
          <>
            <button type="button" class="primary provider" onClick={() => location.assign(provider + location.search)}>
              Sign in with your company account
            </button>
            <p class="muted or">or with a local one</p>
          </>
        )}
        {byToken ? (
          <Field label="Token" secret required {...bind("token")} />
        ) : (
          <>
            <Field label="Name" required autocomplete="username" {...bind("name")} />
            <Field label="Password" secret required autocomplete="current-password" {...bind("password")} />
          </>
        )}
      </Form>
      <button type="button" class="bare" onClick={() => setByToken(!byToken)}>
        {byToken ? "Use a name and password" : "Use a token"}
      </button>
      <p class="muted">
        No account yet? Open the link that <code>logweir serve</code> printed, or ask an admin.
      </p>
    </div>
  );
}
