// An SMTP server that insists on TLS and a password, and prints each mail.
// Arguments: PORT CERTIFICATE KEY (starttls | implicit).

import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";

const [port, certificate, key, tls] = process.argv.slice(2);

new SMTPServer({
  secure: tls === "implicit",
  cert: readFileSync(certificate),
  key: readFileSync(key),
  disableReverseLookup: true,
  onAuth: ({ username, password }, _, done) =>
    password === "sesame" ? done(null, { user: username }) : done(new Error("wrong password")),
  async onData(stream, { secure, envelope }, done) {
    console.log(JSON.stringify({ secure, to: envelope.rcptTo.map(({ address }) => address), mail: await text(stream) }));
    done();
  },
})
  .on("error", (error) => console.error(error.message))
  .listen(Number(port), "127.0.0.1", () => console.log("listening"));
