/** Made-up log lines. */

export function numbered(from: number, to: number, word = "line"): string[] {
  return Array.from({ length: to - from }, (_, index) => `${word} ${from + index}`);
}

interface Request {
  timeMs: number;
  client: string;
  path: string;
  status: number;
  bytes: number;
  method?: string;
}

export function accessLine({ timeMs, client, path, status, bytes, method = "GET" }: Request): string {
  const [, day, month, year, time] = new Date(timeMs).toUTCString().split(" ");
  return `${client} - - [${day}/${month}/${year}:${time} +0000] "${method} ${path} HTTP/1.1" ${status} ${bytes} "-" "curl/8.5.0"`;
}

export function javaLine(timeMs: number, level: string, logger: string, message: string): string {
  return `${new Date(timeMs).toISOString().slice(0, -1).replace("T", " ")} ${level.padEnd(5)} [main] ${logger} - ${message}`;
}

export const TRACE = [
  "java.net.SocketTimeoutException: Read timed out",
  "\tat shop.pay.Gateway.charge(Gateway.java:88)",
  "\tat shop.pay.Checkout.confirm(Checkout.java:141)",
  "\tat shop.web.OrderHandler.post(OrderHandler.java:52)",
];

/** A message that passes a filter, then reaches one recipient and bounces for the other. */
export const MAIL = [
  "smtpd[101]: A1B2C3D4E5: client=app.example.com[192.0.2.10]",
  "cleanup[102]: A1B2C3D4E5: message-id=<order-7@example.com>",
  "qmgr[103]: A1B2C3D4E5: from=<shop@example.com>, size=900, nrcpt=2 (queue active)",
  "smtpd[104]: F6E5D4C3B2: client=localhost[127.0.0.1]",
  "cleanup[102]: F6E5D4C3B2: message-id=<order-7@example.com>",
  "qmgr[103]: F6E5D4C3B2: from=<shop@example.com>, size=1200, nrcpt=2 (queue active)",
  ...["buyer", "nobody"].map(
    (name) =>
      `smtp[105]: A1B2C3D4E5: to=<${name}@example.org>, relay=127.0.0.1[127.0.0.1]:10024, delay=1, dsn=2.0.0, status=sent (250 2.0.0 Ok: queued as F6E5D4C3B2)`,
  ),
  "qmgr[103]: A1B2C3D4E5: removed",
  "smtp[106]: F6E5D4C3B2: to=<buyer@example.org>, relay=mx.example.org[198.51.100.5]:25, delay=2, dsn=2.0.0, status=sent (250 accepted)",
  "smtp[106]: F6E5D4C3B2: to=<nobody@example.org>, relay=mx.example.org[198.51.100.5]:25, delay=2, dsn=5.1.1, status=bounced (550 no such user)",
  "qmgr[103]: F6E5D4C3B2: removed",
].map((text, second) => `2024-03-01T10:00:${String(second).padStart(2, "0")}+00:00 mx1 postfix/${text}`);

/** Repeatable whole numbers below a bound. */
export function seeded(seed: number): (bound: number) => number {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}
