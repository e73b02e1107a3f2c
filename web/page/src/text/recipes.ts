/** What to paste into other programs, so that they send their logs here. */

import { shellWord } from "./quote";

export interface Destination {
  /** The page's own address, without a last slash. */
  url: string;
  token: string;
}

function fluentBit({ url, token }: Destination): string {
  const { hostname, port, pathname, protocol } = new URL(url);
  const isHttps = protocol === "https:";
  return `[OUTPUT]
    name             loki
    match            *
    host             ${hostname}
    port             ${port || (isHttps ? 443 : 80)}
    uri              ${pathname.replace(/\/$/, "")}/loki/api/v1/push
    tls              ${isHttps ? "on" : "off"}
    http_user        logweir
    http_passwd      ${token}
    labels           tag=$TAG
    drop_single_key  raw
    retry_limit      no_limits`;
}

export const SHIPPERS: Record<string, (to: Destination) => string> = {
  "A script": ({ url, token }) =>
    `echo 'hello' | curl --fail-with-body --oauth2-bearer ${token} --data-binary @- ${shellWord(`${url}/api/v1/push`)}`,
  "OpenTelemetry SDK": ({ url, token }) => `OTEL_LOGS_EXPORTER=otlp
OTEL_EXPORTER_OTLP_LOGS_PROTOCOL=http/protobuf
OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=${url}/v1/logs
OTEL_EXPORTER_OTLP_LOGS_HEADERS=authorization=Bearer%20${token}`,
  "OpenTelemetry Collector": ({ url, token }) => `# Add it to the exporters of your logs pipeline.
exporters:
  otlphttp/logweir:
    endpoint: ${url}
    headers:
      authorization: Bearer ${token}`,
  "Fluent Bit": fluentBit,
  "Grafana Alloy": ({ url, token }) => `loki.write "logweir" {
  endpoint {
    url          = "${url}/loki/api/v1/push"
    bearer_token = "${token}"
  }
}`,
  Promtail: ({ url, token }) => `clients:
  - url: ${url}/loki/api/v1/push
    bearer_token: "${token}"`,
  Vector: ({ url, token }) => `sinks:
  logweir:
    type: elasticsearch
    inputs: [YOUR_SOURCE]
    endpoints: ["${url}"]
    auth: { strategy: basic, user: logweir, password: "${token}" }`,
  Filebeat: ({ url, token }) => {
    const { protocol, hostname, port, pathname } = new URL(url);
    // Without a port it would use 9200.
    return `output.elasticsearch:
  hosts: ["${protocol}//${hostname}:${port || (protocol === "https:" ? 443 : 80)}${pathname.replace(/\/$/, "")}"]
  username: logweir
  password: "${token}"`;
  },
};

export function syslogFlag(transport: string, port: string, log: string): string {
  return `--syslog ${shellWord(`${transport}://0.0.0.0:${port}/${log}`)}`;
}

export function rsyslogRule(transport: string, host: string, port: string): string {
  const stream =
    transport === "udp" ? "" : `\n  tcp_framing="octet-counted" queue.type="linkedList" action.resumeRetryCount="-1"`;
  const tls =
    transport === "tls"
      ? `\n  streamDriver="gtls" streamDriverMode="1" streamDriverAuthMode="x509/name" streamDriverPermittedPeers="${host}"`
      : "";
  return `*.* action(type="omfwd" target="${host}" port="${port}" protocol="${transport === "udp" ? "udp" : "tcp"}"
  template="RSYSLOG_SyslogProtocol23Format"${stream}${tls})`;
}
