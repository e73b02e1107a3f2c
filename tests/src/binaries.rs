//! Where the programs under test are.

use std::path::PathBuf;
use std::process::{Command, Stdio};

/// A folder with the `logweir` and `logweir-agent` of one version.
#[derive(Clone, Debug)]
pub struct Binaries {
    folder: PathBuf,
}

impl Binaries {
    /// Those in `LOGWEIR_BIN`, or else in the target folder of the running executable.
    pub fn current() -> Binaries {
        Binaries::in_folder(std::env::var_os("LOGWEIR_BIN").map(PathBuf::from).unwrap_or_else(|| {
            let executable = std::env::current_exe().unwrap();
            executable.ancestors().skip(1).find(|folder| !folder.ends_with("deps")).unwrap().into()
        }))
    }

    /// The last release, which is built when it is first asked for.
    pub fn last_release(is_optimised: bool) -> Binaries {
        let script = crate::checkout().join("tests/build-last-release");
        let output = Command::new(&script)
            .args(is_optimised.then_some("--release"))
            .stderr(Stdio::inherit())
            .output()
            .unwrap();
        assert!(output.status.success(), "{} failed; see its messages above", script.display());
        Binaries::in_folder(String::from_utf8(output.stdout).unwrap().trim_end().into())
    }

    pub fn in_folder(folder: PathBuf) -> Binaries {
        Binaries { folder }
    }

    /// A command for `logweir` or `logweir-agent` that inherits no setting, and whose time zone is UTC.
    pub fn command(&self, name: &str) -> Command {
        let path = self.folder.join(name);
        assert!(
            path.exists(),
            "there is no {}; run: cargo build -p logweir -p logweir-agent",
            path.display()
        );
        let mut command = Command::new(path);
        for (key, _) in std::env::vars_os().filter(|(key, _)| key.to_string_lossy().starts_with("LOGWEIR_")) {
            command.env_remove(key);
        }
        command.env("TZ", "UTC");
        command
    }
}

/// [`Binaries::command`] for the current version.
pub fn binary(name: &str) -> Command {
    Binaries::current().command(name)
}
