//! The history that a seed stands for.

use fastrand::Rng;
use logweir_tests::{Compressor, Header, History, Outage, Pace};

const STEPS_BEFORE_OUTAGE_MAX: usize = 6;
const STEPS_DURING_OUTAGE_MAX: usize = 8;

/// The ways in which an agent sees a history. Seeds take them in turn.
pub const VIEWS: [(Pace, Outage); 4] = [
    (Pace::Settled, Outage::Killed),
    (Pace::Racing, Outage::Killed),
    (Pace::Settled, Outage::Frozen),
    (Pace::Racing, Outage::Frozen),
];

pub fn view(seed: u64) -> (Pace, Outage) {
    VIEWS[(seed % VIEWS.len() as u64) as usize]
}

pub fn history(seed: u64) -> History {
    let random = &mut Rng::with_seed(seed);
    let header = pick(random, &Header::ALL);
    let glob = pick(random, &["app.log", "app.log*", "app*"]);
    History::new(&steps(random), &directives(random)).header(header).glob(glob)
}

fn steps(random: &mut Rng) -> String {
    // The first step makes the file. Of a log that never had one while the agent ran, it can know nothing.
    let first = pick(random, &['w', 'w', 'h']);
    let before_count = random.usize(0..STEPS_BEFORE_OUTAGE_MAX);
    let during_count = random.usize(1..=STEPS_DURING_OUTAGE_MAX);
    let mut letters = |count| String::from_iter((0..count).map(|_| pick(random, &['w', 'w', 'h', 'R', 'R'])));
    format!("{first}{}|{}", letters(before_count), letters(during_count))
}

fn directives(random: &mut Rng) -> String {
    let schemes = ["create", "create", "nocreate", "copytruncate", "copytruncate", "create, renamecopy"];
    let mut directives = vec![pick(random, &schemes).to_owned()];
    directives.push(format!("rotate {}", pick(random, &[1, 2, 3, 50])));
    if random.u8(..3) > 0 {
        directives.push(pick(random, &Compressor::ALL).directives());
        if random.bool() {
            directives.push("delaycompress".into());
        }
    }
    if random.u8(..4) == 0 {
        directives.push("dateext".into());
    } else {
        directives.push(format!("start {}", pick(random, &[0, 1, 1, 2])));
    }
    if random.u8(..4) == 0 {
        directives.push("extension .log".into());
    }
    if random.u8(..4) == 0 {
        directives.push(format!("olddir {}, createolddir", pick(random, &["old", "../old"])));
    }
    directives.join(", ")
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
