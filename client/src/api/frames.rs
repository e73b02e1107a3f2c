//! Raw bytes whose end is verified. A proxy that speaks HTTP/1.0 makes an answer that was cut look whole.

use std::io::{self, BufRead, BufReader, Read};

use logweir_api::Frame;

use crate::output::say;

const BUFFER_BYTES: usize = 256 << 10;
const LINE_BYTES_MAX: u64 = 1 << 20;

/// Gives the bytes in the frames and prints their warnings. It fails unless the last frame says that all has come.
pub struct Frames<R> {
    body: BufReader<R>,
    /// Of the present frame. `None` after the end.
    bytes_left: Option<u64>,
}

impl<R: Read> Frames<R> {
    pub fn new(body: R) -> Frames<R> {
        Frames { body: BufReader::with_capacity(BUFFER_BYTES, body), bytes_left: Some(0) }
    }

    fn next_line(&mut self) -> io::Result<Frame> {
        let mut line = Vec::new();
        (&mut self.body).take(LINE_BYTES_MAX).read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            return Err(cut());
        }
        serde_json::from_slice(&line)
            .map_err(|error| io::Error::other(format!("a frame is garbled ({error})")))
    }
}

fn cut() -> io::Error {
    io::Error::other("it stops before its end")
}

impl<R: Read> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.bytes_left == Some(0) {
            match self.next_line()? {
                Frame::Bytes(bytes) => self.bytes_left = Some(bytes),
                Frame::Warning(warning) => say(format_args!("warning: {warning}")),
                Frame::Error(error) => return Err(io::Error::other(error)),
                Frame::End(_) => self.bytes_left = None,
            }
        }
        let Some(left) = self.bytes_left.as_mut().filter(|_| !buffer.is_empty()) else { return Ok(0) };
        match (&mut self.body).take(*left).read(buffer)? {
            0 => Err(cut()),
            read => {
                *left -= read as u64;
                Ok(read)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(body: &[u8]) -> io::Result<String> {
        io::read_to_string(Frames::new(body))
    }

    #[test]
    fn a_body_that_is_cut_anywhere_fails() {
        let body = b"{\"bytes\":11}\n{\"end\":{}}\n{\"warning\":\"w\"}\n{\"bytes\":2}\nab{\"end\":{}}\n";
        assert_eq!(read(body).unwrap(), "{\"end\":{}}\nab");
        assert!((0..body.len()).all(|len| read(&body[..len]).is_err()));
    }

    #[test]
    fn the_servers_error_is_passed_on() {
        assert_eq!(read(b"{\"bytes\":1}\na{\"error\":\"no store\"}\n").unwrap_err().to_string(), "no store");
    }
}
