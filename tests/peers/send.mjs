// Sends numbered events with other people's clients, at their default settings.
// Arguments: (otlp-protobuf | otlp-json | pino-loki | elasticsearch) URL TOKEN COUNT.

const [client, url, token, count] = process.argv.slice(2);
const time = new Date("2026-01-02T03:04:05.678Z");
const events = Array.from({ length: Number(count) }, (_, n) => ({ n, text: `order ${n} said "no"\n  at C:\\shop` }));

async function otlp(exporterPackage) {
  const { OTLPLogExporter } = await import(exporterPackage);
  const { BatchLogRecordProcessor, LoggerProvider } = await import("@opentelemetry/sdk-logs");
  const { resourceFromAttributes } = await import("@opentelemetry/resources");
  const exporter = new OTLPLogExporter({ url: `${url}/v1/logs`, headers: { authorization: `Bearer ${token}` } });
  const provider = new LoggerProvider({
    resource: resourceFromAttributes({ app: "shop" }),
    processors: [new BatchLogRecordProcessor(exporter)],
  });
  const logger = provider.getLogger("cart");
  for (const { n, text } of events) logger.emit({ timestamp: time, severityNumber: 17, body: text, attributes: { n } });
  await provider.shutdown();
}

async function pinoLoki() {
  const { default: pino } = await import("pino");
  const options = { host: url, basicAuth: { username: "any", password: token }, labels: { app: "shop" } };
  const transport = pino.transport({ target: "pino-loki", options });
  const logger = pino({ timestamp: () => `,"time":${time.getTime()}` }, transport);
  for (const { n, text } of events) logger.error({ n }, text);
}

async function elasticsearch() {
  const { Client } = await import("@elastic/elasticsearch");
  const client = new Client({ node: url, auth: { username: "any", password: token } });
  await client.ping();
  await client.info();
  const datasource = events.map(({ n, text }) => ({ "@timestamp": time, message: text, log: { level: "error" }, n }));
  const { result } = await client.index({ index: "shop", document: datasource.pop() });
  if (result !== "created") throw new Error(`the single document was ${result}`);
  const { successful } = await client.helpers.bulk({ datasource, onDocument: () => ({ create: { _index: "shop" } }) });
  if (successful !== datasource.length) throw new Error(`only ${successful} were taken`);
}

await {
  "otlp-protobuf": () => otlp("@opentelemetry/exporter-logs-otlp-proto"),
  "otlp-json": () => otlp("@opentelemetry/exporter-logs-otlp-http"),
  "pino-loki": pinoLoki,
  elasticsearch,
}[client]();
