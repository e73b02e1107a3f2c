//! A shop's access log: visitors come, load pages and what is on them, and leave.

use jiff::civil::DateTime;

use super::world::{Dice, address, domain, name, user_agent};

const CLIENTS: u64 = 400_000;
const AGENTS: u64 = 8000;
const PAGES: u64 = 60_000;
const STATIC_FILES: u64 = 150;
const VISITS_AT_ONCE: usize = 600;
/// Browsers that are fetching a page's files at one moment.
const LOADS_AT_ONCE: usize = 30;
const SITE: &str = "https://shop.example";

#[derive(Default)]
pub struct Shop {
    visits: Vec<Visit>,
    loading: Vec<Visit>,
}

struct Visit {
    client: String,
    user: String,
    agent: String,
    referer: String,
    page: u64,
    pages_left: u64,
    files_left: u64,
}

struct Request {
    method: &'static str,
    target: String,
    status: u16,
    bytes: u64,
}

impl Shop {
    pub fn line(&mut self, dice: &mut Dice, time: DateTime, rare: Option<&str>) -> String {
        while self.visits.len() < VISITS_AT_ONCE {
            self.visits.push(Visit::new(dice));
        }
        let pool = if self.loading.len() < LOADS_AT_ONCE { &mut self.visits } else { &mut self.loading };
        let mut visit = pool.swap_remove(dice.usize(..pool.len()));
        let referer = visit.referer.clone();
        let request = if visit.files_left > 0 { visit.file(dice) } else { visit.next_page(dice) };
        let Request { method, target, status, bytes } = request;
        let target = rare.map_or(target, |word| format!("/search?q={word}"));
        let Visit { client, user, agent, .. } = &visit;
        let protocol = if agent.starts_with("Mozilla") { "HTTP/2.0" } else { "HTTP/1.1" };
        let time = time.strftime("%d/%b/%Y:%H:%M:%S +0000");
        let line = format!(
            "{client} - {user} [{time}] \"{method} {target} {protocol}\" {status} {bytes} \"{referer}\" \"{agent}\""
        );
        if visit.files_left > 0 {
            self.loading.push(visit);
        } else if visit.pages_left > 0 {
            self.visits.push(visit);
        }
        line
    }
}

impl Visit {
    fn new(dice: &mut Dice) -> Visit {
        let rank = if dice.percent(60) { dice.zipf(CLIENTS) } else { dice.u64(..CLIENTS) };
        let mut habits = Dice::of(10, rank);
        let referer = match dice.u8(..10) {
            0..5 => "-".into(),
            5..9 => format!("https://www.{}/", domain(dice.zipf(5))),
            _ => format!("https://{}/{}", domain(dice.zipf(5000)), dice.word()),
        };
        Visit {
            client: address(rank),
            user: if habits.percent(2) { name(rank) } else { "-".into() },
            agent: user_agent(habits.zipf(AGENTS)),
            referer,
            page: 0,
            pages_left: 1 + dice.zipf(4),
            files_left: 0,
        }
    }

    fn next_page(&mut self, dice: &mut Dice) -> Request {
        self.pages_left -= 1;
        self.page = dice.zipf(PAGES);
        let target = match dice.u8(..100) {
            0..8 => format!("/search?q={}+{}", dice.word(), dice.word()),
            8..11 => {
                format!("{}?utm_source={}&click={}", page(self.page), name(dice.zipf(20)), dice.token(16))
            }
            11..16 => format!("{}?page={}", page(self.page), 2 + dice.zipf(20)),
            _ => page(self.page),
        };
        let (status, bytes) = match dice.u16(..1000) {
            0..25 => (301, 162),
            25..50 => (404, 1153),
            50..53 => (dice.pick(&[500, 502, 503]), 559),
            _ => (200, Dice::of(11, self.page).around(14_000.0) as u64 + dice.u64(..40)),
        };
        if status == 200 && self.agent.contains("Gecko") {
            self.files_left = dice.zipf(5);
            self.referer = format!("{SITE}{target}");
        }
        Request { method: if dice.percent(1) { "HEAD" } else { "GET" }, target, status, bytes }
    }

    /// Something that the page asks for: a call to the API, one of its pictures, or a file of the whole site.
    fn file(&mut self, dice: &mut Dice) -> Request {
        self.files_left -= 1;
        let (target, mut file) = match dice.u8(..100) {
            0..12 => {
                let call = dice.pick(&["events", "cart", "stock", "wishlist"]);
                let target = format!("/api/v2/{call}?request_id={}", dice.hex(16));
                return Request { method: "POST", target, status: 200, bytes: dice.around(300.0) as u64 };
            }
            12..45 => {
                let item = item(self.page);
                let view = 1 + self.files_left % 4;
                (format!("/images/{item}-{view}.webp"), Dice::of(12, item * 8 + view))
            }
            _ => {
                let mut file = Dice::of(13, dice.zipf(STATIC_FILES));
                let stem = file.word();
                let version = file.hex(6);
                (format!("/static/{stem}.{version}.{}", file.pick(&["js", "css", "svg", "woff2"])), file)
            }
        };
        let (status, bytes) = if dice.percent(9) { (304, 0) } else { (200, file.around(18_000.0) as u64) };
        Request { method: "GET", target, status, bytes }
    }
}

fn item(rank: u64) -> u64 {
    Dice::of(14, rank).u64(10_000..1_000_000)
}

pub fn page(rank: u64) -> String {
    let mut dice = Dice::of(15, rank);
    match rank {
        0 => "/".into(),
        1..5 => ["/cart", "/login", "/offers", "/account"][rank as usize - 1].into(),
        5..60 => format!("/c/{}-{}", dice.word(), dice.word()),
        _ => format!("/p/{}/{}-{}", item(rank), dice.word(), dice.word()),
    }
}
