//! How a history is written down.

use std::fmt;
use std::str::FromStr;

/// What happens to one `app.log`. Its steps are letters, as in `wRh|wRw`:
///
/// | Step | Meaning |
/// | --- | --- |
/// | `w` | Appends three numbered lines, after the header if the file is empty or missing |
/// | `h` | Writes the header alone, if the file is empty or missing |
/// | `R` | `logrotate --force`, a day after the last time |
/// | <code>\|</code> | The agent is down from here until after the last step |
#[derive(Clone, Debug)]
pub struct History {
    before_outage: Vec<Step>,
    during_outage: Option<Vec<Step>>,
    /// For logrotate, divided by commas. It keeps 50 generations unless they say otherwise.
    pub directives: String,
    pub header: Header,
    /// What the log collects, within the history's folder.
    pub glob: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Write,
    WriteHeader,
    Rotate,
}

impl History {
    /// With no header, and collected as `app.log`.
    #[track_caller]
    pub fn new(steps: &str, directives: &str) -> History {
        let (before, during) = match steps.split_once('|') {
            Some((before, during)) => (before, Some(during)),
            None => (steps, None),
        };
        History {
            before_outage: parse_steps(before),
            during_outage: during.map(parse_steps),
            directives: directives.into(),
            header: Header::None,
            glob: "app.log".into(),
        }
    }

    pub fn header(mut self, header: Header) -> History {
        self.header = header;
        self
    }

    pub fn glob(mut self, glob: &str) -> History {
        self.glob = glob.into();
        self
    }

    /// As given to [`History::new`].
    pub fn steps(&self) -> String {
        let letters = |steps: &[Step]| String::from_iter(steps.iter().map(|step| step.letter()));
        match &self.during_outage {
            Some(during) => format!("{}|{}", letters(&self.before_outage), letters(during)),
            None => letters(&self.before_outage),
        }
    }

    pub(super) fn before_outage(&self) -> &[Step] {
        &self.before_outage
    }

    pub(super) fn during_outage(&self) -> Option<&[Step]> {
        self.during_outage.as_deref()
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let History { directives, header, glob, .. } = self;
        write!(f, "{} with \"{directives}\", header {header}, glob {glob}", self.steps())
    }
}

impl Step {
    fn letter(self) -> char {
        match self {
            Step::Write => 'w',
            Step::WriteHeader => 'h',
            Step::Rotate => 'R',
        }
    }
}

#[track_caller]
fn parse_steps(letters: &str) -> Vec<Step> {
    let parse = |letter| {
        let step = [Step::Write, Step::WriteHeader, Step::Rotate].into_iter().find(|s| s.letter() == letter);
        step.unwrap_or_else(|| panic!("{letter:?} in {letters:?} is no step; use w, h, R and at most one |"))
    };
    letters.chars().map(parse).collect()
}

/// What a program writes at the top of each new file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    None,
    /// One short line.
    Csv,
    /// 2 KiB, so that generations differ only after their first kilobyte.
    Banner,
}

impl Header {
    pub const ALL: [Header; 3] = [Header::None, Header::Csv, Header::Banner];

    /// No two of its lines are alike.
    pub fn text(self) -> String {
        match self {
            Header::None => String::new(),
            Header::Csv => "source,number,message\n".into(),
            Header::Banner => {
                (0..32).map(|row| format!("{:=<63}\n", format!("== banner, row {row} "))).collect()
            }
        }
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Header::None => "none",
            Header::Csv => "csv",
            Header::Banner => "banner",
        })
    }
}

impl FromStr for Header {
    type Err = String;

    fn from_str(name: &str) -> Result<Header, String> {
        let header = Header::ALL.into_iter().find(|header| header.to_string() == name);
        header.ok_or_else(|| format!("{name:?} is no header; use none, csv or banner"))
    }
}

/// A program that logrotate can compress with.
#[derive(Clone, Copy, Debug)]
pub struct Compressor {
    pub(super) program: &'static str,
    pub(super) extension: &'static str,
}

impl Compressor {
    pub const GZIP: Compressor = Compressor { program: "gzip", extension: "gz" };
    pub const XZ: Compressor = Compressor { program: "xz", extension: "xz" };
    pub const ZSTD: Compressor = Compressor { program: "zstd", extension: "zst" };
    pub const BZIP2: Compressor = Compressor { program: "bzip2", extension: "bz2" };
    pub const ALL: [Compressor; 4] = [Compressor::GZIP, Compressor::XZ, Compressor::ZSTD, Compressor::BZIP2];

    /// The directives that make logrotate use it.
    pub fn directives(self) -> String {
        format!("compress, compresscmd {}, compressext .{}", self.program, self.extension)
    }
}
