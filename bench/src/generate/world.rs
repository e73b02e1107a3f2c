//! Chance, and the names of things. A name is a function of its rank, so no list of them is kept.

use std::ops::{Deref, DerefMut};

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(fastrand::Rng::with_seed(seed))
    }

    /// Dice that always fall alike for one thing of one sort.
    pub fn of(sort: u64, rank: u64) -> Dice {
        Dice::new((sort << 48 ^ rank).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// A rank below `count`, by Zipf's law.
    pub fn zipf(&mut self, count: u64) -> u64 {
        ((count as f64 + 1.0).powf(self.f64()) as u64 - 1).min(count - 1)
    }

    /// One of `choices`, more often an early one.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.zipf(choices.len() as u64) as usize]
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.u32(..100) < chance
    }

    /// A size or a duration: mostly near `median`, with a long tail.
    pub fn around(&mut self, median: f64) -> f64 {
        median * ((self.f64() + self.f64() + self.f64() - 1.5) * 2.4).exp()
    }

    pub fn hex(&mut self, digits: usize) -> String {
        (0..digits).map(|_| self.digit(16)).collect()
    }

    pub fn token(&mut self, len: usize) -> String {
        (0..len).map(|_| self.alphanumeric()).collect()
    }

    pub fn word(&mut self) -> &'static str {
        WORDS[self.usize(..WORDS.len())]
    }
}

impl Deref for Dice {
    type Target = fastrand::Rng;
    fn deref(&self) -> &fastrand::Rng {
        &self.0
    }
}

impl DerefMut for Dice {
    fn deref_mut(&mut self) -> &mut fastrand::Rng {
        &mut self.0
    }
}

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "alpine", "amber", "bag", "bamboo", "basket", "belt", "black", "blanket", "blue", "boot", "bottle", "bowl",
    "brass", "brush", "cable", "camera", "candle", "canvas", "carbon", "case", "ceramic", "chair", "charger",
    "classic", "clock", "coat", "coffee", "compact", "copper", "cotton", "cover", "cushion", "denim", "desk",
    "digital", "drill", "electric", "filter", "folding", "frame", "garden", "glass", "glove", "green", "grey",
    "hammer", "helmet", "holder", "jacket", "kettle", "keyboard", "kids", "kitchen", "knife", "lamp", "large",
    "leather", "light", "linen", "marble", "mat", "mini", "mirror", "modern", "monitor", "mug", "oak", "office",
    "organic", "outdoor", "pan", "pillow", "pocket", "portable", "premium", "red", "round", "rug", "running",
    "scarf", "set", "shelf", "shirt", "shoe", "silver", "slim", "smart", "sofa", "speaker", "sport", "stand",
    "steel", "summer", "table", "tent", "towel", "travel", "vintage", "wall", "wallet", "watch", "white",
    "winter", "wireless", "wool", "yellow",
];

pub fn address(rank: u64) -> String {
    let mut dice = Dice::of(1, rank);
    if dice.percent(4) {
        return format!("2001:db8:{:x}:{:x}::{:x}", dice.u16(1..), dice.u16(1..), dice.u16(1..));
    }
    let mut network = Dice::of(2, dice.zipf(20_000));
    format!("{}.{}.{}.{}", network.u8(11..224), network.u8(..), dice.u8(..), dice.u8(1..255))
}

/// A word that can be spoken and is in no dictionary.
pub fn name(rank: u64) -> String {
    let mut dice = Dice::of(3, rank);
    let letter = |dice: &mut Dice, letters: &[u8]| char::from(dice.pick(letters));
    (0..dice.usize(2..5))
        .flat_map(|_| [letter(&mut dice, b"rnlmstkdbvghpz"), letter(&mut dice, b"aeiou")])
        .collect()
}

pub fn domain(rank: u64) -> String {
    let mut dice = Dice::of(4, rank);
    format!("{}{}.{}", name(rank), dice.pick(&["", "mail", "-group", "net"]), dice.pick(&["example", "test"]))
}

pub fn mailbox(rank: u64) -> String {
    let mut dice = Dice::of(5, rank);
    let first = name(dice.zipf(2000));
    let domain = domain(dice.zipf(5000));
    match dice.u8(..3) {
        0 => format!("{first}.{}@{domain}", name(rank)),
        1 => format!("{first}{}@{domain}", dice.u8(..100)),
        _ => format!("{}@{domain}", name(rank)),
    }
}

pub fn user_agent(rank: u64) -> String {
    let mut dice = Dice::of(6, rank);
    let major = 134 - dice.zipf(40);
    let mut release = Dice::of(7, major);
    let chrome = match dice.percent(55) {
        true => format!("Chrome/{major}.0.0.0"),
        false => format!("Chrome/{major}.0.{}.{}", major * 52 + release.u64(..50), dice.u8(30..220)),
    };
    let blink = "AppleWebKit/537.36 (KHTML, like Gecko)";
    let desktop =
        dice.pick(&["Windows NT 10.0; Win64; x64", "Macintosh; Intel Mac OS X 10_15_7", "X11; Linux x86_64"]);
    let ios = 18 - dice.zipf(5);
    let minor = dice.u8(..7);
    match dice.u8(..24) {
        0..6 => format!("Mozilla/5.0 ({desktop}) {blink} {chrome} Safari/537.36"),
        6..8 => format!("Mozilla/5.0 ({desktop}) {blink} {chrome} Safari/537.36 Edg/{major}.0.0.0"),
        8..12 => {
            let model =
                format!("{}{}", dice.pick(&["SM-A", "SM-G", "CPH2", "RMX3", "moto g"]), 100 + dice.zipf(800));
            format!(
                "Mozilla/5.0 (Linux; Android {}; {model}) {blink} {chrome} Mobile Safari/537.36",
                15 - dice.zipf(7)
            )
        }
        12..15 => format!(
            "Mozilla/5.0 (iPhone; CPU iPhone OS {ios}_{minor} like Mac OS X) AppleWebKit/605.1.15 \
             (KHTML, like Gecko) Version/{ios}.{minor} Mobile/15E148 Safari/604.1"
        ),
        15..18 => format!("Mozilla/5.0 ({desktop}; rv:{major}.0) Gecko/20100101 Firefox/{major}.0"),
        18..21 => {
            format!("Mozilla/5.0 (compatible; {}bot/2.{minor}; +https://{}/bot)", name(rank), domain(rank))
        }
        _ => format!(
            "{}/{}.{minor}.{}",
            dice.pick(&["okhttp", "curl", "python-requests"]),
            ios / 2,
            dice.u8(..4)
        ),
    }
}
