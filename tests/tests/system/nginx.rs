//! Behind a real nginx.

use std::io::Read;
use std::net::TcpStream;
use std::process::{Command, Stdio};

use logweir_tests::*;

use crate::rig::*;

struct Nginx {
    url: String,
    _process: Process,
}

/// `locations` may name the server as 127.0.0.1:7040.
fn nginx(server: &Server, locations: &str) -> Nginx {
    let (address, folder) = (free_address(), server.path("").display().to_string());
    let locations = locations.replace("http://127.0.0.1:7040", &server.url());
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {folder}/{kind};"));
    let config = format!(
        "daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
        http {{ access_log off; {} server {{ listen {address}; {locations} }} }}",
        temporary.concat()
    );
    let mut command = Command::new("nginx");
    command.args(["-e", "stderr", "-c", &put(server.path("nginx.conf"), config)]);
    let process = Process::spawn(&mut command, &server.path("nginx.log"));
    wait_until("nginx to listen", || TcpStream::connect(&address).is_ok());
    Nginx { url: format!("http://{address}"), _process: process }
}

#[test]
fn an_answer_that_is_cut_fails_behind_the_default_proxy_pass() {
    let mut server = Server::serve(&Store::Embedded);
    // Far more than the buffers on the way hold.
    let text = noise(200_000);
    server.feed("import app - --format plain", &text).ok();
    let nginx = nginx(&server, "location / { proxy_pass http://127.0.0.1:7040; }");
    let cli = server.cli_as(&server.token()).env("LOGWEIR_URL", &nginx.url);
    assert!(cli.run("download app") == text);
    for command in ["download app", "archive app -o -", "search app --limit 0"] {
        let mut client = cli.command(command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        client.stdout.as_mut().unwrap().read_exact(&mut [0; 1000]).unwrap();
        server.kill();
        let outcome = client.wait_with_output().unwrap();
        let complaint = String::from_utf8_lossy(&outcome.stderr);
        assert!(!outcome.status.success() && complaint.contains("incomplete"), "{command}: {complaint}");
        server.start();
    }
    cli.feed("import other -", &text).refused(&["client_max_body_size"]);
}

#[test]
fn the_manuals_configuration_works() {
    let manual = std::fs::read_to_string(checkout().join("docs/operations.md")).unwrap();
    let locations = manual.split("```nginx\n").nth(1).unwrap().split("```").next().unwrap();
    let mut rig = Rig::new();
    let nginx = nginx(&rig.server, locations);
    let url = format!("{}/logs", nginx.url);
    let (cli, text) = (rig.server.cli_as(&rig.server.token()).env("LOGWEIR_URL", &url), noise(20_000));
    cli.feed("import shop/big - --format plain", &text).ok();
    assert!(cli.run("download shop/big") == text);
    assert_eq!(cli.json("logs set shop/big --retain 60d")[0]["retain"], "60d");
    let tail = cli.spawn("tail app -f", &rig.server.path("tail"));
    rig.write(5);
    check_followed(&tail, &rig.lines);

    let browser = Http::new(&url);
    let page = browser.get("/").text();
    let script = page.split("src=\"").nth(1).unwrap().split('"').next().unwrap();
    assert!(browser.get(&format!("/{script}")).header("content-type").contains("javascript"));
    assert!(!script.starts_with('/'), "a browser would ask for {script} outside the sub-path");
}
