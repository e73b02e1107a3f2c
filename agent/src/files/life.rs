//! Where a known file stands, and why lines of it may be gone.
//!
//! The numbers of both enums are kept in fingerprints, and never change.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Life {
    /// It is at its stream's path.
    #[default]
    Current,
    /// It has another name.
    Rotated,
    /// It has no name that the agent can reach, and is held open.
    Unlinked,
    /// It was not found, and may yet come back.
    Missing,
    /// It has been given up. Its mark stays for a while, in case it comes back after all.
    Gone,
    /// It is known only so that it is not taken for a new file.
    Ignored(Ignored),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignored {
    /// It was rotated before collection began.
    Earlier,
    /// It holds nothing that another file of the stream does not.
    Copy,
    /// It is compressed, and older than `--ignore-older`.
    TooOld,
    UnknownCompression,
    Damaged,
}

impl Life {
    const ALL: [Life; 10] = [
        Life::Current,
        Life::Rotated,
        Life::Unlinked,
        Life::Missing,
        Life::Gone,
        Life::Ignored(Ignored::Earlier),
        Life::Ignored(Ignored::Copy),
        Life::Ignored(Ignored::TooOld),
        Life::Ignored(Ignored::UnknownCompression),
        Life::Ignored(Ignored::Damaged),
    ];

    pub fn number(self) -> u64 {
        Life::ALL.iter().position(|life| *life == self).expect("all are listed") as u64
    }

    pub fn from_number(number: u64) -> Option<Life> {
        Life::ALL.get(number as usize).copied()
    }

    /// Whether it is there, and meant to be read.
    pub fn is_followed(self) -> bool {
        matches!(self, Life::Current | Life::Rotated | Life::Unlinked)
    }

    pub fn is_ignored(self) -> bool {
        matches!(self, Life::Ignored(_))
    }
}

impl Ignored {
    pub fn reason(self) -> &'static str {
        match self {
            Ignored::Earlier => "it was rotated before it was to be read",
            Ignored::Copy => "it is a copy of lines that are read from another file",
            Ignored::TooOld => "it is older than --ignore-older",
            Ignored::Damaged => GapReason::Damaged.reason(),
            Ignored::UnknownCompression => {
                "it is compressed in a way that cannot be read; use gzip, zstd, xz or bzip2"
            }
        }
    }
}

/// The reason of a gap notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapReason {
    NotFound,
    Truncated,
    CopyEndsEarly,
    Damaged,
    UnknownCompression,
    StillInUse,
    PinsTooMuch,
    MissingNumber,
    CameAndWent,
    MayHaveAgedOut,
    MayBeReplaced,
    CopyOrGeneration,
    CopyElsewhere,
    FolderCameAndWent,
    TooManyChanges,
    UnusualName,
    CompressionBegun,
}

impl GapReason {
    const ALL: [GapReason; 17] = [
        GapReason::NotFound,
        GapReason::Truncated,
        GapReason::CopyEndsEarly,
        GapReason::Damaged,
        GapReason::UnknownCompression,
        GapReason::StillInUse,
        GapReason::PinsTooMuch,
        GapReason::MissingNumber,
        GapReason::CameAndWent,
        GapReason::MayHaveAgedOut,
        GapReason::MayBeReplaced,
        GapReason::CopyOrGeneration,
        GapReason::CopyElsewhere,
        GapReason::FolderCameAndWent,
        GapReason::TooManyChanges,
        GapReason::UnusualName,
        GapReason::CompressionBegun,
    ];

    /// Zero stands for none.
    pub fn number(loss: Option<GapReason>) -> u64 {
        GapReason::ALL.iter().position(|known| Some(*known) == loss).map_or(0, |at| at as u64 + 1)
    }

    pub fn from_number(number: u64) -> Option<GapReason> {
        GapReason::ALL.get(number.checked_sub(1)? as usize).copied()
    }

    pub fn from_reason(reason: &str) -> Option<GapReason> {
        GapReason::ALL.into_iter().find(|known| known.reason() == reason)
    }

    /// Whether the lines in doubt come before what is left to read of the file, and not after it.
    pub fn comes_first(self) -> bool {
        matches!(self, GapReason::MayHaveAgedOut | GapReason::MayBeReplaced | GapReason::CopyElsewhere)
    }

    pub fn reason(self) -> &'static str {
        match self {
            GapReason::NotFound => {
                "the file was deleted or moved out of reach before it was known to be read to its end"
            }
            GapReason::Truncated => "the file was truncated or overwritten, and no copy of it was found",
            GapReason::CopyEndsEarly => {
                "they were written after the file was copied, and the original is gone"
            }
            GapReason::Damaged => "the compressed file is damaged",
            GapReason::UnknownCompression => {
                "a rotated file is compressed in a way that cannot be read; use gzip, zstd, xz or bzip2"
            }
            GapReason::StillInUse => {
                "the agent let go of the deleted file while a program could still write to it"
            }
            GapReason::PinsTooMuch => "the file was deleted, and was too large to be held open",
            GapReason::MissingNumber => "a number is missing among the rotated files",
            GapReason::CameAndWent => "a file came and went before it could be read",
            GapReason::MayHaveAgedOut => {
                "it was rotated unseen, and nothing shows that the oldest rotated file was not deleted meanwhile"
            }
            GapReason::MayBeReplaced => {
                "another file has taken its place, and starts with all that was known of it"
            }
            GapReason::CopyOrGeneration => {
                "a rotated file holds only the start of a later one, and was taken for a copy of it"
            }
            GapReason::CopyElsewhere => {
                "a file with one of its rotated names is in another folder, and nothing shows whose it is"
            }
            GapReason::CompressionBegun => {
                "a compressed file follows a plain one; turning on compress makes logrotate overwrite a rotated file"
            }
            GapReason::UnusualName => {
                "a file named after it was written meanwhile, and was not read, since it is not named like its rotated files"
            }
            GapReason::FolderCameAndWent => "a folder came and went before its files could be read",
            GapReason::TooManyChanges => {
                "names changed faster than the agent could follow; raise fs.inotify.max_queued_events"
            }
        }
    }
}
