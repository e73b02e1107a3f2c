//! An HBase that answers late or not at all, as seen through a proxy in front of its gateway.

use logweir_tests::*;

use crate::rig::*;

fn behind_proxy() -> Option<(Rig, Proxy)> {
    let proxy = Proxy::to(&Hbase::shared()?.gateway());
    let store = Store::Hbase(format!("hbase://{}/{}?timeout=3s", proxy.address, Hbase::new_prefix()));
    let mut rig = Rig::on(Server::serve(&store)).collecting("app.log", "");
    rig.write(10);
    rig.check();
    Some((rig, proxy))
}

fn wait_for_trouble(rig: &Rig) {
    wait_until("a commit to fail", || {
        rig.server.attempt("status --check").stderr.contains("cannot be stored")
    });
}

#[test]
fn lost_replies_and_late_puts_change_no_count() {
    let Some((mut rig, proxy)) = behind_proxy() else { return };
    for (link, layout) in [(Link::Deaf, "lines"), (Link::Stalled, "lines"), (Link::Deaf, "blocks")] {
        rig.server.run(&format!("logs set app --layout {layout}"));
        rig.write(10);
        rig.check();
        proxy.set(link);
        rig.write(1300);
        wait_for_trouble(&rig);
        rig.write(300);
        proxy.set(Link::Open);
        rig.check();
        assert_eq!(count(&rig.server, "app"), rig.lines.count);
    }
}

#[test]
fn collection_and_live_tail_go_on_while_hbase_is_away() {
    let Some((mut rig, proxy)) = behind_proxy() else { return };
    let tail = rig.server.spawn("tail app -f", &rig.server.path("tail"));
    check_followed(&tail, &rig.lines);
    proxy.set(Link::Refusing);
    proxy.cut();
    for restart in [false, true] {
        if restart {
            rig.server.start();
            rig.agent.start();
        }
        rig.write(3000);
        check_followed(&tail, &rig.lines);
        wait_for_trouble(&rig);
        let last = rig.lines.take(1);
        append(&rig.file, &last);
        wait_until("a new tail to work", || rig.server.attempt("tail app -n 1").text() == last);
        // These lines now exist in the hourly files only.
        put(&rig.file, "");
    }
    proxy.set(Link::Open);
    rig.lines.assert_once(rig.stored("app").as_bytes());
    check_followed(&tail, &rig.lines);
}
