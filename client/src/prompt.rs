//! Asks for a name or a secret on the terminal, or takes it from standard input.

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

const ANSWER_BYTES_MAX: u64 = 64 << 10;

pub fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

pub fn line(what: &str) -> Result<String> {
    if is_interactive() {
        eprint!("{what}: ");
    }
    let mut line = String::new();
    io::stdin()
        .lock()
        .take(ANSWER_BYTES_MAX)
        .read_line(&mut line)
        .with_context(|| format!("cannot read the {what}"))?;
    Ok(line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
}

/// Asks whether to go on, and fails unless the answer is yes.
pub fn confirm() -> Result<()> {
    let answer = line("Go on? [y/N]")?.trim().to_lowercase();
    ensure!(matches!(&*answer, "y" | "yes"), "nothing was changed");
    Ok(())
}

/// Like [`line`], but not shown as it is typed, and never empty.
pub fn secret(what: &str) -> Result<String> {
    let secret = match tcgetattr(io::stdin()) {
        Ok(usual) => {
            let mut silent = usual.clone();
            silent.local_modes = (usual.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
            tcsetattr(io::stdin(), OptionalActions::Now, &silent)?;
            let secret = line(what);
            tcsetattr(io::stdin(), OptionalActions::Now, &usual)?;
            secret?
        }
        Err(_not_a_terminal) => line(what)?,
    };
    ensure!(!secret.is_empty(), "no {what} was given; type it at the prompt, or write it to standard input");
    Ok(secret)
}
