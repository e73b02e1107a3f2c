//! Saved views, as reports, as metrics and in the catalog's file.

use std::process::Command;

use logweir_tests::*;
use serde_json::json;

use crate::alerts::{Shop, line};
use crate::rig::*;

on_both_stores!(prometheus_counts_each_line_once_through_a_kill);

fn prometheus_counts_each_line_once_through_a_kill(store: &Store) {
    let mut shop = Shop::new(store);
    shop.run("views save shop/errors shop/app level=error --by route,@agent --metric shop_errors_total");
    let (server, address) = (&shop.rig.server, free_address());
    let target = format!(
        "{{job_name: logs, authorization: {{credentials: '{}'}}, static_configs: [{{targets: ['{}']}}]}}",
        server.token(),
        server.http_address
    );
    let config = put(
        server.path("prometheus.yml"),
        format!("global: {{scrape_interval: 1s}}\nscrape_configs: [{target}]\n"),
    );
    let mut command = Command::new("prometheus");
    command.args(words(&format!(
        "--config.file={config} --storage.tsdb.path={} --web.listen-address={address}",
        server.path("series").display()
    )));
    let prometheus = Process::spawn(&mut command, &server.path("prometheus.log"));
    prometheus.wait_for_log("Server is ready");
    let value = |query: &str| {
        let answer =
            Http::new(&format!("http://{address}")).get(&format!("/api/v1/query?query={query}")).json();
        answer["data"]["result"][0]["value"][1].as_str().map_or(0, |value| value.parse::<u64>().unwrap())
    };
    let reaches = |query: &str, expected| {
        assert_eq!(wait_for("a scrape", || Some(value(query)).filter(|&value| value >= expected)), expected)
    };

    shop.write(
        [
            line("error", "pay", "a").repeat(3),
            line("error", r#""a \"b\" \\ \n c""#, "a"),
            line("info", "pay", "a"),
        ]
        .concat(),
    );
    reaches("sum(shop_errors_total)", 4);
    reaches("shop_errors_total%7Broute=%22pay%22,agent=%22web1%22%7D", 3);
    shop.feed("import shop/app -", line("error", "pay", "imported")).ok();
    shop.write(line("error", "pay", "b"));
    shop.settle();
    shop.rig.server.kill();
    shop.write(String::from_iter((0..700).map(|route| line("error", &format!("r{route}"), "c"))));
    shop.rig.server.start();
    reaches("sum(shop_errors_total)", 705);
    reaches("count(shop_errors_total)", 501);
    reaches("shop_errors_total%7Broute=%22(other)%22%7D", 202);
}

#[test]
fn a_view_runs_as_stats_does() {
    let shop = Shop::new(&Store::Embedded);
    shop.write([line("error", "pay", "a").repeat(2), line("error", "cart", "a")].concat());
    shop.settle();
    let report = "shop/app --by route --ratio level=error --top 2";
    shop.run(&format!("views save shop/routes {report} --metric routes_total"));
    for options in ["", "--csv", "--json", "--link", "--since 2021-01-01"] {
        assert_eq!(
            shop.run(&format!("views run shop/routes {options}")),
            shop.run(&format!("stats {report} {options}"))
        );
    }
    for (options, cause) in [
        ("--by rout", "`route`"),
        ("--sort size", "no column"),
        ("--metric 5xx", "cannot name a metric"),
        ("--metric routes_total", "another view"),
    ] {
        shop.attempt(&format!("views save shop/bad shop/app {options}")).refused(&[cause]);
    }
    shop.run("views remove shop/routes");
    shop.attempt("views run shop/routes").refused(&["no view"]);
}

#[test]
fn the_catalogs_file_carries_alerts_and_views_and_prunes_only_the_kinds_that_it_has() {
    let shop = Shop::new(&Store::Embedded);
    let only_logs = shop.run("logs export");
    shop.alert("shop/errors", "level=error --by route --when count>0 --for 2m");
    let with_alert = shop.run("logs export");
    shop.run("views save shop/routes shop/app --by route --top 3");
    let whole = shop.run("logs export");
    shop.alert("shop/extra", "--new-patterns");

    let changes = |cli: &Cli, file: &str| {
        cli.json(&format!("logs apply {} --prune", put(shop.rig.server.path("file.toml"), file)))
    };
    assert_eq!(changes(&shop, &only_logs).len(), 0);
    let pruned = changes(&shop, &with_alert);
    assert_eq!(
        pruned,
        [json!({"log": "shop/extra", "kind": "alert", "action": "remove", "keys": [], "values": {}})]
    );
    assert_eq!(shop.run("logs export"), whole);
    assert_eq!(column(&changes(&shop, &whole.replace("count>0", "count>9")), "keys"), [r#"["when"]"#]);

    let fresh = Server::serve(&Store::Embedded);
    fresh.feed("logs apply -", &whole).refused(&["alert shop/errors", "no channel"]);
    assert_eq!(fresh.json("logs list").len(), 0);
    fresh.run(&format!("channels add hook --webhook {}", shop.hook.url));
    assert_eq!(changes(&fresh, &whole).len(), 3);
    assert_eq!(fresh.run("logs export"), whole);
}
