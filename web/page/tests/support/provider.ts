/** A real OpenID provider on loopback, and a server that signs people in through it. */

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { join } from "node:path";
import Provider from "oidc-provider";
import { freeAddress, System } from "./system";

const SECRET = "the secret of the client";

export class WithProvider extends System {
  issuer = "";
  /** Each person's groups, by the name that they type. Whoever is not here has been removed. */
  groups = new Map<string, string[]>();
  /** What the server is told that the issuer is. */
  issuerSuffix = "";
  private listener?: Server;

  protected async role() {
    this.issuer = `http://${await freeAddress()}`;
    const secretFile = join(this.folder, "secret");
    writeFileSync(secretFile, `${SECRET}\r\n`);
    const client = ["--oidc-client-id", "logweir", "--oidc-secret-file", secretFile];
    return ["serve", "--oidc-issuer", this.issuer + this.issuerSuffix, ...client, "--oidc-recheck", "2s"];
  }

  async start() {
    await super.start();
    const provider = new Provider(this.issuer, {
      clients: [
        {
          client_id: "logweir",
          client_secret: SECRET,
          redirect_uris: [`${this.url}/oidc/callback`],
          grant_types: ["authorization_code", "refresh_token"],
        },
      ],
      claims: { email: ["email"], groups: ["groups"] },
      pkce: { required: () => true },
      rotateRefreshToken: true,
      findAccount: (_, sub) => {
        const groups = this.groups.get(sub);
        return groups && { accountId: sub, claims: () => ({ sub, email: `${sub}@example.test`, groups }) };
      },
    });
    provider.use(async (context, next) => {
      await next();
      // Its own screens would fetch a font from another host.
      if (typeof context.body === "string") context.body = context.body.replace(/@import[^;]*;/g, "");
    });
    this.listener = createServer(provider.callback());
    await this.startProvider();
    return this;
  }

  owns(url: string) {
    return super.owns(url) || url.startsWith(this.issuer);
  }

  async startProvider() {
    const { port, hostname } = new URL(this.issuer);
    if (this.listener) await once(this.listener.listen(Number(port), hostname), "listening");
  }

  stopProvider() {
    this.listener?.close();
    this.listener?.closeAllConnections();
  }

  async stop() {
    this.stopProvider();
    await super.stop();
  }
}
