/** A real server and real agents, in a folder of their own. LOGWEIR_BIN names the folder of the binaries. */

import { type ChildProcess, execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export const WAIT_MS_MAX = 20_000;
const POLL_MS = 40;
const PAGE = resolve(import.meta.dirname, "../..");
const BIN = resolve(process.env.LOGWEIR_BIN ?? join(PAGE, "../../target/debug"));

/** Runs `check` until it stops throwing. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  for (const deadlineMs = Date.now() + WAIT_MS_MAX; ; await sleep(POLL_MS)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadlineMs) throw error;
    }
  }
}

/** Port 0 will not do: a restarted server must come back where the page and the agents look for it. */
export async function freeAddress(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}

export class System {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "logweir-page-")));
  url = "";
  token = "";
  private serveArgs: string[] = [];
  private running = new Map<string, ChildProcess>();
  private output = "";

  async start() {
    const addresses = ["--http", await freeAddress(), "--grpc", await freeAddress()];
    process.once("exit", () => {
      for (const child of this.running.values()) child.kill("SIGKILL");
    });
    this.serveArgs = [...(await this.role()), "--data", join(this.folder, "data"), ...addresses];
    await this.serve();
    return this;
  }

  /** The server's command and options. It may first start what the server needs. */
  protected async role(): Promise<string[]> {
    return ["serve"];
  }

  async serve() {
    const ready = join(this.folder, "data/server.json");
    rmSync(ready, { force: true });
    this.run("server", "logweir", this.serveArgs);
    const { url, token } = await this.awaited(() => JSON.parse(readFileSync(ready, "utf8")));
    this.url = url.replace(/\/$/, "");
    this.token = token;
  }

  /** Runs a command as the server's owner. */
  command(...args: string[]) {
    const env = { ...process.env, LOGWEIR_DATA: join(this.folder, "data") };
    return spawnSync(join(BIN, "logweir"), args, { env, encoding: "utf8" });
  }

  /** As `command`, for when servers in this process must go on answering. Gives its output, and throws if it fails. */
  async printed(...args: string[]) {
    const env = { ...process.env, LOGWEIR_DATA: join(this.folder, "data") };
    return (await promisify(execFile)(join(BIN, "logweir"), args, { env })).stdout;
  }

  /** Starts an agent that may read its own folder, and waits until it is connected. */
  async agent(name: string, { labels = [] as string[], invite = "" } = {}) {
    const secret = invite || (await this.api<{ invite: string }>("POST", "invites", {})).invite;
    mkdirSync(this.path(name), { recursive: true });
    const args = ["--state", join(this.folder, "state", name), "--allow", this.path(name), "--name", name];
    this.run(name, "logweir-agent", [...args, "--join", secret, ...labels.flatMap((label) => ["--label", label])]);
    await this.awaited(async () => {
      const { agents } = await this.api<{ agents: { name: string; connected: boolean }[] }>("GET", "agents");
      if (!agents.some((agent) => agent.name === name && agent.connected)) throw new Error(`${name} has not joined`);
    });
  }

  /** Whether the browser may go there. */
  owns(url: string): boolean {
    return url.includes(this.url);
  }

  path(agent: string, file = ""): string {
    return join(this.folder, "hosts", agent, file);
  }

  write(agent: string, file: string, lines: string[]) {
    mkdirSync(dirname(this.path(agent, file)), { recursive: true });
    appendFileSync(this.path(agent, file), lines.map((line) => `${line}\n`).join(""));
  }

  /** Writes each agent's lines to a file named after the log, and collects those files. Returns the file's name. */
  async collect(name: string, linesByAgent: Record<string, string[]>, settings: object = {}): Promise<string> {
    const file = `${name.replace("/", "-")}.log`;
    for (const [agent, lines] of Object.entries(linesByAgent)) this.write(agent, file, lines);
    const names = Object.keys(linesByAgent);
    const agents = names.length === 1 ? { name: names[0] } : {};
    await this.api("POST", "logs", {
      name,
      paths: [this.path(names.length === 1 ? (names[0] ?? "") : "*", file)],
      agents,
      ...settings,
    });
    await this.settle();
    return file;
  }

  /** Waits until all that is written is searchable. */
  async settle() {
    await this.api("GET", "status?wait=true&timeout=60");
  }

  async api<T>(method: string, path: string, body?: object): Promise<T> {
    const headers = { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json" };
    const response = await fetch(`${this.url}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }

  /** Ends "server" or an agent without warning. */
  async kill(name: string) {
    const child = this.running.get(name);
    if (child?.kill("SIGKILL")) await once(child, "exit");
    this.running.delete(name);
  }

  async stop() {
    await Promise.all([...this.running.keys()].map((name) => this.kill(name)));
    rmSync(this.folder, { recursive: true, force: true });
  }

  protected run(name: string, binary: string, args: string[]) {
    if (!existsSync(join(BIN, binary))) throw new Error(`no ${binary} in ${BIN}; run cargo build, or set LOGWEIR_BIN`);
    this.launch(name, join(BIN, binary), args);
  }

  protected launch(name: string, program: string, args: string[]) {
    const env = { ...process.env, LOGWEIR_PAGE_DIR: join(PAGE, "dist") };
    const child = spawn(program, args, { env, stdio: ["ignore", "ignore", "pipe"] });
    child.stderr.on("data", (text) => {
      this.output = `${this.output}${name}: ${text}`.slice(-4000);
    });
    this.running.set(name, child);
  }

  protected awaited<T>(check: () => T | Promise<T>): Promise<T> {
    return eventually(check).catch((error) => Promise.reject(new Error(`${error}\n${this.output}`)));
  }
}
