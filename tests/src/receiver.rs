//! A webhook's receiver.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

use crate::wait_for;

/// It records every request, also those that it refuses.
#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    /// The status line and any headers that it answers with, and what it has got.
    shared: Arc<Mutex<(String, Vec<Value>)>>,
}

impl Receiver {
    pub fn start() -> Receiver {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/secret-path", listener.local_addr().unwrap());
        let receiver = Receiver { url, shared: Arc::new(Mutex::new(("200 OK".into(), Vec::new()))) };
        let own = receiver.clone();
        // A sender may be killed in the middle of its request.
        thread::spawn(move || listener.incoming().flatten().for_each(|socket| _ = own.take(&socket)));
        receiver
    }

    fn take(&self, mut socket: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(socket);
        let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let lengths =
            head.filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; lengths.last().unwrap_or(0)];
        reader.read_exact(&mut body)?;
        let (answer, bodies) = &mut *self.shared.lock().unwrap();
        bodies.push(serde_json::from_slice(&body).unwrap_or_default());
        write!(socket, "HTTP/1.1 {answer}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
    }

    /// Such as `503 Busy`.
    pub fn answer_with(&self, answer: &str) {
        self.shared.lock().unwrap().0 = answer.into();
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.shared.lock().unwrap().1.clone()
    }

    /// The notifications about an alert, without those that repeat an `id`.
    pub fn about(&self, alert: &str) -> Vec<Value> {
        let mut all = Vec::<Value>::new();
        for body in self.bodies().into_iter().filter(|body| body["alert"] == alert) {
            all.extend(all.iter().all(|known| known["id"] != body["id"]).then_some(body));
        }
        all
    }

    /// Waits for so many notifications about an alert, checks their states, and gives the last.
    #[track_caller]
    pub fn wait_for(&self, alert: &str, states: &[&str]) -> Value {
        let mut all =
            wait_for("a notification", || Some(self.about(alert)).filter(|all| all.len() >= states.len()));
        assert_eq!(Vec::from_iter(all.iter().map(|body| &body["state"])), states, "{all:#?}");
        all.pop().unwrap()
    }
}
