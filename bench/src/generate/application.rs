//! What a service logs while it handles requests, and three ways to write it down.

use std::fmt::Write;

use jiff::civil::DateTime;

use super::access::page;
use super::world::{Dice, address, mailbox, name};

const REQUESTS_AT_ONCE: usize = 12;
const USERS: u64 = 200_000;
/// Places in the code that log, beside the busy ones that are spelt out.
const STATEMENTS: u64 = 400;
const FRAMES: u64 = 600;

#[derive(Default)]
pub struct Service {
    requests: Vec<Request>,
}

#[derive(Clone)]
struct Request {
    id: String,
    thread: u8,
    user: u64,
    order: u64,
    path: String,
    entries_left: u64,
}

pub struct Entry {
    request: Request,
    level: &'static str,
    logger: String,
    message: String,
    millis: u64,
    trace: Option<String>,
}

impl Service {
    pub fn entry(&mut self, dice: &mut Dice, rare: Option<&str>) -> Entry {
        while self.requests.len() < REQUESTS_AT_ONCE {
            self.requests.push(Request {
                id: dice.hex(16),
                thread: dice.u8(1..=50),
                user: dice.zipf(USERS),
                order: dice.u64(40_000_000..41_000_000),
                path: page(dice.zipf(60_000)),
                entries_left: 2 + dice.zipf(12),
            });
        }
        let index = dice.usize(..self.requests.len());
        self.requests[index].entries_left -= 1;
        let request = match self.requests[index].entries_left {
            0 => self.requests.swap_remove(index),
            _ => self.requests[index].clone(),
        };
        let millis = dice.around(25.0) as u64;
        let (level, logger, message) = say(dice, &request, millis);
        let message = rare.map_or(message, |word| format!("Unknown coupon {word}"));
        let trace = (level == "ERROR").then(|| trace(dice));
        Entry { request, level, logger, message, millis, trace }
    }
}

fn say(dice: &mut Dice, request: &Request, millis: u64) -> (&'static str, String, String) {
    let Request { user, order, path, .. } = request;
    let (level, logger, message) = match dice.u8(..100) {
        _ if request.entries_left == 0 => {
            let status = if dice.percent(95) { 200 } else { dice.pick(&[404, 302, 400, 500]) };
            ("INFO", "web.RequestLogger", format!("Completed GET {path} with status {status} in {millis} ms"))
        }
        0..10 => (
            "INFO",
            "auth.SessionFilter",
            format!("Authenticated {} from {}", mailbox(*user), address(*user)),
        ),
        10..24 => {
            let outcome = dice.pick(&["hit", "miss"]);
            (
                "DEBUG",
                "cache.NearCache",
                format!("Cache {outcome} for key {}:{user}", dice.pick(&["cart", "user"])),
            )
        }
        24..36 => {
            let table = dice.pick(&["orders", "items", "prices", "stock"]);
            let rows = dice.zipf(200);
            (
                "DEBUG",
                "db.QueryRunner",
                format!("select * from {table} where id = ? gave {rows} rows in {millis} ms"),
            )
        }
        36..44 => {
            ("INFO", "order.OrderService", format!("Order {order} priced at {:.2} EUR", dice.around(60.0)))
        }
        44..47 => {
            let host = dice.u8(10..30);
            let attempt = 1 + dice.zipf(3);
            (
                "WARN",
                "http.RetryingClient",
                format!("Call to 10.4.0.{host}:8443 timed out, attempt {attempt} of 3"),
            )
        }
        47..49 => {
            ("ERROR", "order.CheckoutController", format!("Could not complete order {order} for user {user}"))
        }
        _ => return statement(dice, request),
    };
    (level, format!("com.example.shop.{logger}"), message)
}

fn statement(dice: &mut Dice, request: &Request) -> (&'static str, String, String) {
    let mut code = Dice::of(20, dice.zipf(STATEMENTS));
    let verb = code.pick(&["Loaded", "Updated", "Checking", "Reserved", "Skipping", "Published", "Resolved"]);
    let mut message =
        format!("{verb} {} {}", code.word(), code.pick(&["offer", "rules", "entry", "listing"]));
    for _ in 0..code.u8(..3) {
        message += &match code.u8(..5) {
            0 => format!(" for user {}", request.user),
            1 => format!(" of order {}", request.order),
            2 => format!(", {}={}", code.word(), dice.zipf(1000)),
            3 => format!(" in region {}", name(dice.zipf(12))),
            _ => format!(" after {} ms", dice.around(8.0) as u64),
        };
    }
    (code.pick(&["INFO", "DEBUG", "INFO", "WARN"]), class(&mut code), message)
}

fn class(code: &mut Dice) -> String {
    let package = code.pick(&["com.example.shop", "org.example.framework.web", "org.example.persistence"]);
    let module = code.word();
    let stem = code.word();
    let role = code.pick(&["Service", "Handler", "Repository", "Filter", "Interceptor"]);
    format!("{package}.{module}.{}{}{role}", stem[..1].to_uppercase(), &stem[1..])
}

/// One of some dozens of failures, each with its own top frames above those that all share.
fn trace(dice: &mut Dice) -> String {
    let mut failure = Dice::of(21, dice.zipf(40));
    let frames = |trace: &mut String, ranks: &mut dyn Iterator<Item = u64>| {
        for mut code in ranks.map(|rank| Dice::of(22, rank)) {
            let class = class(&mut code);
            let method = code.pick(&["invoke", "doFilter", "handle", "execute", "load"]);
            let file = class.rsplit('.').next().unwrap_or_default();
            write!(trace, "\n\tat {class}.{method}({file}.java:{})", code.u16(20..900))
                .expect("a string grows");
        }
    };
    let mut trace =
        format!("java.lang.IllegalStateException: no {} with id {}", failure.word(), dice.u32(..999_999));
    frames(&mut trace, &mut (0..failure.u8(3..12)).map(|_| failure.zipf(FRAMES)).chain(FRAMES..FRAMES + 16));
    if failure.bool() {
        trace += "\nCaused by: java.net.SocketTimeoutException: Read timed out";
        frames(&mut trace, &mut (0..6).map(|_| failure.zipf(FRAMES)));
        trace += "\n\t... 16 more";
    }
    trace
}

impl Entry {
    pub fn java(self, time: DateTime) -> String {
        let Entry { request: Request { id, thread, .. }, level, logger, message, .. } = self;
        let time = time.strftime("%F %T%.3f");
        let pid = 4100 + u32::from(thread) % 4 * 17;
        let line =
            format!("{time} {level:>5} {pid} --- [http-nio-8080-exec-{thread}] {logger} - [{id}] {message}");
        self.trace.into_iter().fold(line, |line, trace| format!("{line}\n{trace}"))
    }

    pub fn json(self, time: DateTime) -> String {
        let mut object = serde_json::json!({
            "time": time.strftime("%FT%T%.3fZ").to_string(),
            "level": self.level.to_lowercase(),
            "logger": self.logger,
            "message": self.message,
            "request_id": self.request.id,
            "user": self.request.user,
            "duration_ms": self.millis,
        });
        if let Some(trace) = self.trace {
            object["stack"] = trace.into();
        }
        object.to_string()
    }

    pub fn logfmt(self, time: DateTime) -> String {
        let Entry { request: Request { id, user, .. }, level, logger, message, millis, .. } = self;
        let (time, level) = (time.strftime("%FT%T%.3fZ"), level.to_lowercase());
        format!(
            "ts={time} level={level} logger={logger} msg={message:?} request_id={id} user={user} duration_ms={millis}"
        )
    }

    pub fn custom(self, time: DateTime) -> String {
        let Entry { request, level, message, millis, .. } = self;
        let time = time.strftime("%F %T%.3f");
        let host = request.thread % 8;
        let client = address(request.user);
        format!("{time} | {level} | app-{host} | {client} | {millis}ms | {message}")
    }
}
