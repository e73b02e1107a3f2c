//! Follows `docs/operations.md`: each command comes from the page, with its paths and hosts moved to the test's.

use std::collections::VecDeque;
use std::fs;
use std::process::Command;

use logweir_tests::*;

use crate::rig::*;

struct Manual {
    text: String,
    commands: VecDeque<String>,
    /// What the page says, and what stands in its place.
    places: Vec<(&'static str, String)>,
}

impl Manual {
    /// The page before or after the heading "Several masters".
    fn open(half: usize) -> Manual {
        let page = fs::read_to_string(checkout().join("docs/operations.md")).unwrap();
        let text = page.split("## Several masters").nth(half).unwrap().to_owned();
        let commands = blocks(&text, "sh").flat_map(str::lines).map(String::from).collect();
        Manual { text, commands, places: Vec::new() }
    }

    fn place(&mut self, name: &'static str, stand_in: impl AsRef<std::ffi::OsStr>) {
        self.places.retain(|(other, _)| *other != name);
        self.places.push((name, stand_in.as_ref().display().to_string()));
    }

    fn localise(&self, text: &str) -> String {
        let text = self
            .places
            .iter()
            .fold(text.into(), |text: String, (name, stand_in)| text.replace(name, stand_in));
        let is_foreign = ["example.com", "0.0.0.0", "gateway:"].iter().any(|host| text.contains(host));
        let is_outside = |word: &str| {
            word.starts_with("/etc/") || word.starts_with("/var/l") || word.starts_with("/var/b")
        };
        assert!(!is_foreign && !text.split([' ', '"']).any(is_outside), "there is no stand-in for {text}");
        text
    }

    /// The rest of the next command, which must start with `start`.
    #[track_caller]
    fn next(&mut self, start: &str) -> String {
        let line = self.commands.pop_front().expect("the page has another command");
        assert!(line.starts_with(start), "the page goes on with `{line}`, not `{start}`");
        self.localise(line.split_once(' ').unwrap().1)
    }

    #[track_caller]
    fn run(&mut self, cli: &Cli, start: &str) -> String {
        cli.run(&self.next(&format!("logweir {start}"))).trim().into()
    }

    /// The page's agents take their host's name. These share a host, so they are given one.
    fn start_agent(&mut self, name: &str, invite: &str, cli: &Cli) -> Agent {
        let mut agent = Agent::new(name, invite);
        agent.logs = self.localise("/var/log").into();
        self.place("/var/lib/logweir-agent", &agent.state);
        self.places.rotate_right(1);
        put(self.localise("/etc/logweir/invite"), invite);
        let mut command = binary("logweir-agent");
        command.args(words(&self.next("logweir-agent"))).args(["--name", name]);
        agent.start_as(command);
        agent.wait_connected(cli);
        agent
    }

    fn start_server(&mut self, server: &mut Server, role: &str, more: &[&str]) {
        let mut command = binary("logweir");
        command.args(words(&self.next(&format!("logweir {role}")))).args(more);
        server.start_as(command);
    }
}

#[test]
fn from_nothing_to_a_fleet_with_two_teams() {
    let (mut manual, mut server) = (Manual::open(0), Server::new("serve", &Store::Embedded));
    let [etc, logs, backups] = ["etc", "log", "backups"].map(|name| server.path(name));
    [&etc, &logs, &backups].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    for (name, folder) in [
        ("/etc/logweir", &etc),
        ("/var/log", &logs),
        ("/var/backups/logweir", &backups),
        ("/var/lib/logweir", &server.data),
    ] {
        manual.place(name, folder);
    }
    ["0.0.0.0:7040", "logs.example.com:7040"]
        .iter()
        .for_each(|name| manual.place(name, &server.http_address));
    ["0.0.0.0:7041", "logs.example.com:7041"]
        .iter()
        .for_each(|name| manual.place(name, &server.grpc_address));
    manual.place("logs.toml", server.path("logs.toml"));
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let certificate = put(etc.join("fullchain.pem"), made.cert.pem());
    put(etc.join("key.pem"), made.signing_key.serialize_pem());
    put(etc.join("server.toml"), manual.localise(blocks(&manual.text, "toml").next().unwrap()));
    manual.start_server(&mut server, "serve", &[]);

    let (homes, url) = (server.path("homes"), server.url());
    let person = |name: &str| Cli::new(&homes.join(name)).env("LOGWEIR_CA", &certificate);
    let (ops, password) = (person("ops"), manual.run(&server, "users add ops"));
    ops.feed(&manual.next("logweir login"), password).ok();
    let invite = manual.run(&ops, "agents invite");
    let [mut web, mail] = ["web1", "mail1"].map(|name| manual.start_agent(name, &invite, &ops));

    let request = |status: u32| {
        let time = Outcome::of(Command::new("date").env("LC_ALL", "C").arg("+%d/%b/%Y:%T %z"), b"").text();
        let line = format!("192.0.2.1 - - [{}] \"GET /cart?token=abc HTTP/1.1\" {status} 5\n", time.trim());
        append(logs.join("nginx/access.log"), &line);
        line.replace("token=abc", "***")
    };
    let mut requests = vec![request(200), request(503)];
    append(logs.join("mail.log"), "May  1 10:00:00 mx postfix/qmgr[1]: 4A1B2C3D4E: removed\n");
    for step in ["logs add shop", "logs add post", "status"] {
        manual.run(&ops, step);
    }
    let [developer, postmaster] = ["shop-dev", "post-admin"].map(|name| {
        let password = manual.run(&ops, &format!("users add {name}"));
        person(name).feed(&format!("login {url} --user {name}"), password).ok();
        person(name)
    });
    let scraper = server.cli_as(&manual.run(&ops, "tokens create")).env("LOGWEIR_CA", &certificate);
    assert_eq!(manual.run(&developer, "search"), requests[1].trim());
    assert_eq!(column(&developer.json("logs list"), "name"), ["shop/access"]);
    assert_eq!(column(&postmaster.json("tail *"), "agent"), ["mail1"]);
    developer.attempt("logs pause shop/access").refused(&[]);
    postmaster.run("logs set post/mail --retain 60d");
    scraper.run("status --check");
    manual.run(&ops, "agents set mail1");
    let export = manual.next("logweir logs export");
    let (command, file) = export.split_once(" > ").unwrap();
    put(file, ops.run(command));
    manual.run(&ops, "logs apply");

    let mut check = |agents: [&Agent; 2]| {
        requests.push(request(200));
        agents.iter().for_each(|agent| agent.wait_connected(&ops));
        ops.run("status --wait --check");
        assert_eq!(developer.run("download shop/access"), requests.concat());
    };
    manual.run(&ops, "check");
    manual.run(&ops, "check --repair");
    server.stop();
    let mut rebuilding = binary("logweir");
    rebuilding.args(words(&manual.next("logweir serve"))).arg("--config").arg(etc.join("server.toml"));
    server.start_as(rebuilding);
    check([&web, &mail]);
    web.kill();
    manual.run(&ops, "agents revoke");
    let mut web = Agent::new("web1", &manual.run(&ops, "agents invite")).options("--label role=web");
    web.logs = logs.clone();
    web.start();
    check([&web, &mail]);

    server.stop();
    Outcome::of(Command::new("mv").args(words(&manual.next("mv"))), b"").ok();
    let mut again = binary("logweir");
    again.arg("serve").arg("--config").arg(etc.join("server.toml"));
    server.start_as(again);
    check([&web, &mail]);

    manual.run(&ops, "backup");
    check([&web, &mail]);
    server.stop();
    let mut server = server.data(&backups.join("monday"));
    manual.start_server(&mut server, "serve", &[]);
    check([&web, &mail]);
    assert_eq!(manual.commands, [""; 0]);
}

#[test]
fn on_to_several_masters() {
    let Some(store @ Store::Hbase(address)) = &Store::hbase() else { return };
    let mut manual = Manual::open(1);
    manual.place("hbase://gateway:9090", address);
    let roles =
        [("master", "m1.example.com:7041"), ("master", "m2.example.com:7041"), ("web", "a web server")];
    let [_first, mut second, web] = roles.map(|(role, name)| {
        let mut server = Server::new(role, store);
        [name, "0.0.0.0:7041"].iter().for_each(|name| manual.place(name, &server.grpc_address));
        manual.place("/var/lib/logweir", &server.data);
        let http = server.http_address.clone();
        manual.start_server(&mut server, role, &["--http", &http]);
        server
    });
    let agent = Agent::new("web1", &manual.run(&web, "agents invite")).connected(&web);
    let mut rig = Rig::of(agent, web).collecting("app.log", "");
    rig.write(100);
    manual.run(&rig.server, "agents move");
    rig.check_unprompted();
    assert!(manual.run(&rig.server, "masters list").contains(&second.grpc_address));
    manual.run(&rig.server, "masters drain");
    second.stop();
    manual.run(&rig.server, "masters remove");
    rig.write(100);
    rig.check_unprompted();
    rig.server.run("status --wait --check");

    let old = Server::serve(&Store::Embedded);
    old.feed("import shop/access -", "from before\n").ok();
    manual.place("access.zst", old.path("access.zst"));
    manual.run(&old, "archive");
    manual.run(&rig.server, "restore");
    assert_eq!(rig.server.run("download shop/access"), "from before\n");
    assert_eq!(manual.commands, [""; 0]);
}
