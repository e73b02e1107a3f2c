//! Settings files, HTTPS, metrics and stopping.

use logweir_tests::*;

use crate::rig::*;

#[test]
fn both_programs_take_their_settings_from_files() {
    let mut server = Server::new("serve", &Store::Embedded);
    let Server { data, http_address, grpc_address, .. } = &server;
    let settings = format!(
        "\u{feff}data = {data:?}\r\nhttp = {http_address:?}\r\ngrpc = {grpc_address:?}\r\nmax_disk = \"1GB\"\r\n"
    );
    let mut command = binary("logweir");
    command.args(["serve", "--config", &put(server.path("server.toml"), settings)]);
    server.start_as(command);
    assert!(server.url().contains(&server.http_address));

    let mut agent = Agent::new("web1", "");
    let invite = put(server.path("invite"), server.run("agents invite"));
    let (state, logs) = (&agent.state, &agent.logs);
    let settings = format!(
        "state = {state:?}\nallow = [{logs:?}]\njoin_file = {invite:?}\nname = \"overridden\"\nlabels = {{ role = \"web\" }}\nmax_rate = \"20MB\"\ncompress = true\n"
    );
    let mut command = binary("logweir-agent");
    command.args(["--config", &put(server.path("agent.toml"), settings), "--name", "web1"]);
    agent.start_as(command);
    let mut rig = Rig::of(agent, server).collecting("app.log", "--agents role=web");
    rig.write(1000);
    rig.check();
}

#[test]
fn port_0_picks_free_ports() {
    let mut server = Server::new("serve", &Store::Embedded);
    server.http_address = "127.0.0.1:0".into();
    server.grpc_address = "127.0.0.1:0".into();
    let mut rig = Rig::on(server.started()).collecting("app.log", "");
    rig.write(10);
    rig.check();
}

#[test]
fn https_is_served_from_a_given_certificate() {
    let server = Server::new("serve", &Store::Embedded);
    let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let (certificate, key) = (
        put(server.path("cert.pem"), own.cert.pem()),
        put(server.path("key.pem"), own.signing_key.serialize_pem()),
    );
    let config = put(server.path("config.toml"), format!("tls_cert = {certificate:?}\ntls_key = {key:?}\n"));
    let server = server.options(&format!("--config {config}")).started();
    assert!(server.url().starts_with("https://"));
    let client = || server.cli_as(&server.token());
    client().env("LOGWEIR_CA", &certificate).run("logs list");
    client().attempt("logs list").refused(&["certificate"]);
    client()
        .env("LOGWEIR_CA", &put(server.path("other.pem"), other.cert.pem()))
        .attempt("logs list")
        .refused(&["certificate"]);
    server.run("logs list");
}

#[test]
fn plain_http_off_loopback_is_refused_without_its_flag() {
    let mut server = Server::new("serve", &Store::Embedded);
    server.http_address = server.http_address.replace("127.0.0.1", "0.0.0.0");
    Outcome::of(&mut server.command(), b"").refused(&["--allow-plain-http"]);
    assert!(!server.data.exists());
}

#[test]
fn metrics_show_what_the_alert_rules_watch() {
    let mut rig = Rig::bare().collecting("app.log", "--format json");
    let text = "{\"a\":1}\n".repeat(9) + "no json\n";
    append(&rig.file, &text);
    rig.settle();
    assert_eq!(rig.server.anonymous().get("/healthz").status, 200);
    assert_eq!(rig.server.anonymous().get("/health").status, 404);
    let metrics = |server: &Server| server.http().get("/metrics").text();
    for sample in [
        "logweir_events_total{log=\"app\"} 10".into(),
        "logweir_unparsed_total{log=\"app\"} 1".into(),
        "logweir_gaps_total{log=\"app\"} 0".into(),
        "logweir_lag_bytes{log=\"app\",agent=\"web1\"} 0".into(),
        format!(
            "logweir_stream_bytes_total{{log=\"app\",agent=\"web1\",path={:?}}} {}",
            rig.file,
            text.len()
        ),
    ] {
        wait_until(&sample, || metrics(&rig.server).lines().any(|line| line == sample));
    }
    let (all, rules) = (
        metrics(&rig.server),
        std::fs::read_to_string(checkout().join("deploy/prometheus/alerts.yml")).unwrap(),
    );
    for name in rules
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| word.starts_with("logweir_"))
    {
        assert!(all.lines().any(|line| line.starts_with(name)), "{name}");
    }
    rig.kill_agent();
    wait_until("the agent to be shown as away", || {
        metrics(&rig.server).contains("logweir_agent_connected{agent=\"web1\"} 0")
    });
}

#[test]
fn sigterm_stops_both_cleanly_under_load() {
    let mut rig = Rig::new();
    rig.write(1);
    rig.check();
    let tail = rig.server.spawn("tail app -f", &rig.server.path("tail"));
    check_followed(&tail, &rig.lines);
    rig.write(20_000);
    rig.server.stop();
    rig.server.start();
    rig.agent.wait_connected(&rig.server);
    rig.write(20_000);
    rig.agent.stop();
    rig.restart_agent();
    rig.check();
    check_followed(&tail, &rig.lines);
}
