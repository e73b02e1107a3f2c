//! Knowing a file again, and an agent whose state is damaged.

use std::fs;

use logweir_tests::*;

use crate::rig::*;

#[test]
fn new_content_under_an_old_inode_is_read_from_its_start() {
    let mut rig = Rig::new();
    rig.write(100);
    rig.check();
    // Writing over the file keeps its inode for certain. Deleting it often does.
    for (count, stopped, deleted) in
        [(100, false, false), (300, true, false), (5, true, false), (400, true, true), (500, false, true)]
    {
        let (text, file) = (rig.lines.take(count), rig.file.clone());
        let replace = || {
            if deleted {
                fs::remove_file(&file).unwrap();
            }
            put(&file, &text);
        };
        if stopped {
            rig.kill_agent();
            replace();
            rig.agent.start();
        } else {
            rig.agent.process().frozen(replace);
        }
        rig.lines.assert_once(rig.stored("app").as_bytes());
    }
}

#[test]
fn a_tiny_file_is_delivered_at_once_and_not_again_when_it_grows() {
    let (mut rig, mut expected) = (Rig::new(), String::new());
    for piece in ["a\n", "b\n", &"c\n".repeat(400), &"d\n".repeat(4000)] {
        append(&rig.file, piece);
        expected += piece;
        wait_until("the new lines", || rig.server.download("app").len() >= expected.len());
        rig.restart_agent();
        assert!(rig.stored("app") == expected);
    }
}

#[test]
fn files_that_look_alike_are_each_read_under_their_own_path() {
    let mut rig = Rig::bare().collecting("*.log", "");
    let (banner, names) = (Numbered::new("banner").take(200), ["a.log", "b.log", "c.log"]);
    let check = |rig: &Rig| {
        rig.settle();
        for path in names.map(|name| rig.agent.path(name)).iter().filter(|path| fs::exists(path).unwrap()) {
            assert!(rig.server.download(&format!("app --path {path}")) == fs::read(path).unwrap(), "{path}");
        }
    };
    names[..2].iter().for_each(|name| append(rig.agent.path(name), &banner));
    check(&rig);
    rig.kill_agent();
    append(rig.agent.path("c.log"), &banner);
    names.iter().for_each(|name| append(rig.agent.path(name), format!("only in {name}\n")));
    rig.agent.start();
    check(&rig);
}

#[test]
fn generations_that_start_alike_are_told_apart() {
    for directives in ["create, compress", "copytruncate"] {
        let (mut rig, banner, mut expected) = (Rig::new(), Numbered::new("banner").take(100), String::new());
        for generation in 0..4 {
            let text = banner.clone() + &rig.lines.take(50 + generation * 10);
            append(&rig.file, &text);
            expected += &text;
            match generation {
                0 => (rig.settle(), rig.kill_agent()).1,
                2 => (rig.agent.start(), rig.settle()).1,
                _ => {}
            }
            logrotate(&rig.file, directives);
        }
        let stored = rig.stored("app");
        assert!(stored == expected, "{directives}: {} bytes of {}", stored.len(), expected.len());
    }
}

#[test]
fn a_file_whose_inode_changes_goes_on_where_it_was() {
    let mut rig = Rig::new();
    for stopped in [false, true] {
        rig.write(100);
        rig.check();
        if stopped {
            rig.kill_agent();
        }
        fs::copy(&rig.file, rig.agent.path("moving")).unwrap();
        rig.rename("moving", "app.log");
        rig.write(100);
        if stopped {
            rig.agent.start();
        }
        rig.check();
    }
}

#[test]
fn a_file_with_several_names_is_read_once() {
    let mut rig = Rig::bare();
    rig.write(100);
    fs::hard_link(&rig.file, rig.agent.path("hard.log")).unwrap();
    std::os::unix::fs::symlink(&rig.file, rig.agent.path("soft.log")).unwrap();
    let mut rig = rig.collecting("*.log", "");
    rig.check();
    rig.restart_agent();
    rig.write(100);
    rig.check();
}

#[test]
fn an_agent_whose_state_is_damaged_warns_and_neither_loses_nor_repeats() {
    type Damage = fn(Vec<u8>) -> Option<Vec<u8>>;
    let damages: [Damage; 4] = [
        |bytes| Some(vec![0; bytes.len()]),
        |bytes| Some(bytes[..bytes.len() / 2].into()),
        |_| Some(Vec::new()),
        |_| None,
    ];
    let mut rig = Rig::new();
    for damage in damages {
        rig.write(100);
        rig.check();
        rig.kill_agent();
        for file in files_below(&rig.agent.state) {
            match damage(fs::read(&file).unwrap()) {
                Some(bytes) => fs::write(file, bytes).unwrap(),
                None => fs::remove_file(file).unwrap(),
            }
        }
        rig.write(100);
        logrotate(&rig.file, "create, compress");
        rig.write(100);
        rig.agent.start();
        rig.check();
        rig.agent.process().wait_for_log("WARN");
    }
}

#[test]
fn an_old_copy_of_the_state_repeats_nothing() {
    let mut rig = Rig::new();
    rig.write(100);
    rig.check();
    rig.kill_agent();
    let saved: Vec<_> =
        files_below(&rig.agent.state).into_iter().map(|file| (fs::read(&file).unwrap(), file)).collect();
    rig.agent.start();
    rig.write(100);
    rig.check();
    rig.kill_agent();
    saved.iter().for_each(|(bytes, file)| fs::write(file, bytes).unwrap());
    rig.agent.start();
    rig.write(100);
    rig.check();
}

#[test]
fn a_second_agent_with_the_same_state_is_refused() {
    let mut rig = Rig::new();
    rig.write(100);
    rig.check();
    Outcome::of(&mut rig.agent.command(), b"").refused(&[rig.agent.state.to_str().unwrap()]);

    let mut copy = Agent::new("web1", &rig.agent.invite);
    copy.logs = rig.agent.logs.clone();
    Outcome::of(std::process::Command::new("cp").arg("-a").arg(&rig.agent.state).arg(&copy.state), b"").ok();
    copy.start();
    copy.process().wait_for_log("copy");
    rig.write(100);
    rig.check();
    assert!(rig.server.run("agents list --json").contains("copy"));
}
