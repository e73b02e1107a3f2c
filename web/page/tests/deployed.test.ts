/** The page as companies run it: under a proxy's sub-path, over HTTPS, and on HBase with two masters. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe } from "node:test";
import {
  button,
  connectionIs,
  copied,
  downloaded,
  hasTexts,
  lines,
  link,
  region,
  suite,
  type Visit,
} from "./support/browser";
import { freeAddress, System } from "./support/system";

const HBASE = process.env.LOGWEIR_TEST_HBASE;

/** Behind the nginx configuration that the manual gives. */
class Proxied extends System {
  async start() {
    await super.start();
    const manual = readFileSync(resolve(import.meta.dirname, "../../../docs/operations.md"), "utf8");
    const locations = /```nginx\n([^`]+)```/.exec(manual)?.[1]?.replace("http://127.0.0.1:7040", this.url);
    const [address, config] = [await freeAddress(), join(this.folder, "nginx.conf")];
    const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
      (kind) => `${kind}_temp_path ${this.folder}/${kind};`,
    );
    writeFileSync(
      config,
      `daemon off; master_process off; pid ${this.folder}/nginx.pid; events {}
      http { access_log off; ${temporary.join(" ")} server { listen ${address}; ${locations} } }`,
    );
    this.launch("nginx", "nginx", ["-e", "stderr", "-c", config]);
    this.url = `http://${address}/logs`;
    await this.awaited(() => this.api("GET", "logs"));
    return this;
  }
}

class Secured extends System {
  protected async role() {
    const [cert, key] = [join(this.folder, "cert.pem"), join(this.folder, "key.pem")];
    const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=logweir".split(" ");
    execFileSync("openssl", [...request, "-out", cert, "-keyout", key], { stdio: "ignore" });
    // The certificate has just been made here, so no authority knows it.
    process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0";
    return ["serve", "--tls-cert", cert, "--tls-key", key];
  }
}

class Cluster extends System {
  masters: string[] = [];

  constructor(private failoverAfter: string) {
    super();
  }

  /** An agent for each master. */
  async addAgents() {
    for (const [index, master] of this.masters.entries()) {
      const { invite } = await this.api<{ invite: string }>("POST", "invites", { master });
      await this.agent(`web-${index + 1}`, { invite });
    }
  }

  protected async role() {
    const store = ["--store", `${readFileSync(join(HBASE ?? "", "url"), "utf8").trim()}/page${Date.now()}`];
    for (const name of ["master-1", "master-2"]) {
      const [grpc, data] = [await freeAddress(), join(this.folder, name)];
      const options = ["--http", "127.0.0.1:0", "--grpc", grpc, "--failover-after", this.failoverAfter];
      this.run(name, "logweir", ["master", ...store, "--data", data, ...options]);
      await this.awaited(() => assert.ok(existsSync(join(data, "server.json"))));
      this.masters.push(grpc);
    }
    return ["web", ...store];
  }
}

/** Everything that makes a request of its own kind: streams, downloads, changes, links and the session's cookie. */
async function tour(system: System, { page, open }: Visit, agents: string[]) {
  const file = await system.collect("shop/app", Object.fromEntries(agents.map((agent) => [agent, ["started"]])));
  const written = [...agents.map(() => "started"), "payment failed"];
  await open({ view: "tail", log: "shop/app" });
  await connectionIs(page, "Live");
  system.write(agents.at(-1) ?? "", file, ["payment failed"]);
  await hasTexts(lines(page), written);
  await system.settle();

  await link(page.locator("main"), "Search").click();
  await page.reload();
  await page.getByRole("heading", { name: `${written.length} events` }).waitFor();
  assert.deepEqual((await downloaded(link(page, "Download"))).trim().split("\n").sort(), written.toSorted());
  await lines(page).first().click();
  await page.goto(await copied(button(page, "Copy link")));
  await hasTexts(page.locator(".raw"), ["payment failed"]);

  await link(page, "Admin").click();
  await button(page, "Pause shop/app").click();
  await button(page, "Resume shop/app").click();
  await button(page, "Pause shop/app").waitFor();
}

describe("under a proxy's sub-path", () => {
  const { system, visit } = suite((system) => system.agent("web-1"), new Proxied());
  visit("every kind of request stays under it", (visit) => tour(system, visit, ["web-1"]));
});

describe("over HTTPS", () => {
  const { system, visit } = suite((system) => system.agent("web-1"), new Secured());
  visit(
    "every kind of request works, with a cookie that plain HTTP never gets",
    async (visit) => {
      await tour(system, visit, ["web-1"]);
      assert.deepEqual(
        (await visit.page.context().cookies()).map(({ secure }) => secure),
        [true],
      );
    },
    { ignoreHTTPSErrors: true },
  );
});

describe("on HBase with two masters", { skip: !HBASE && "set LOGWEIR_TEST_HBASE" }, () => {
  const cluster = new Cluster("1h");
  const { system, visit } = suite(() => cluster.addAgents(), cluster);
  visit("it shows the lines of both, and names one that is down", async (visit) => {
    const { page, open } = visit;
    await tour(system, visit, ["web-1", "web-2"]);
    await open({ view: "tail", log: "shop/app" });
    await connectionIs(page, "Live");
    await system.kill("master-2");
    await connectionIs(page, "Partly collected");
    await page.getByText("the master of agent web-2 is down").waitFor();
    await link(page, "Fleet").click();
    await region(page, "What is wrong").getByText(`master ${cluster.masters[1]} is down`).waitFor();
    await hasTexts(page.locator(".agent summary .badge"), ["master down", "healthy"]);
  });
});

describe("when a master is lost", { skip: !HBASE && "set LOGWEIR_TEST_HBASE" }, () => {
  const cluster = new Cluster("5s");
  const { system, visit } = suite(() => cluster.addAgents(), cluster);
  visit("a tail goes on, and the master is removed on the page", async ({ page, open }) => {
    const file = await system.collect("shop/app", { "web-1": [], "web-2": ["before"] });
    await open({ view: "tail", log: "shop/app" });
    await connectionIs(page, "Live");
    await system.kill("master-2");
    system.write("web-2", file, ["after"]);
    await lines(page).getByText("after", { exact: true }).waitFor({ timeout: 60_000 });

    await link(page, "Fleet").click();
    const masters = region(page, "Masters");
    await masters.getByRole("row", { name: cluster.masters[1] }).getByText("failed over").waitFor();
    await hasTexts(page.locator(".agent summary .badge"), ["healthy", "healthy"]);
    await button(page, `Remove ${cluster.masters[1]}`).click();
    await button(page.getByRole("dialog"), "Remove").click();
    await hasTexts(masters.locator("tbody th"), cluster.masters.slice(0, 1));
  });
});
