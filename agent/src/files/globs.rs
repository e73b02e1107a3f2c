//! A log's `--path` and `--exclude` globs.

use std::path::{Component, Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobMatcher, GlobSet};

/// How far `**` goes down.
const DEPTH_MAX: usize = 32;

pub struct Globs {
    pub roots: Vec<Root>,
    paths: GlobSet,
    exclude: GlobSet,
    /// Both lists as JSON.
    pub text: String,
}

/// Where to look for one glob's matches.
pub struct Root {
    pub glob: String,
    pub matcher: GlobMatcher,
    /// The folder that the glob names before its first wildcard.
    pub folder: PathBuf,
    /// For each level of folders below, what their names must match, until that cannot be told.
    levels: Vec<GlobMatcher>,
    pub depth: usize,
}

fn compile(glob: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(glob).literal_separator(true).build()
}

impl Root {
    fn new(glob: &str) -> Result<Root, globset::Error> {
        let tidy: PathBuf = Path::new(glob).components().filter(|name| *name != Component::CurDir).collect();
        let glob = tidy.to_string_lossy().into_owned();
        let folders: Vec<&str> = glob.rsplit_once('/').unwrap_or_default().0.split('/').collect();
        let literal = folders.iter().take_while(|name| !name.contains(['*', '?', '[', '{', '\\'])).count();
        let levels =
            folders[literal..].iter().map_while(|name| compile(name).ok().filter(|_| !name.contains("**")));
        Ok(Root {
            matcher: compile(&glob)?.compile_matcher(),
            folder: Path::new("/").join(folders[..literal].join("/")),
            levels: levels.map(|level| level.compile_matcher()).collect(),
            depth: if glob.contains("**") { DEPTH_MAX } else { folders.len() - literal },
            glob,
        })
    }

    /// Whether to go into a folder of this name, found `level` folders below the root. Links are not followed
    /// under `**`, where they could make a loop.
    pub fn enters(&self, level: usize, name: &std::ffi::OsStr, is_link: bool) -> bool {
        level < self.depth && self.levels.get(level).map_or(!is_link, |matcher| matcher.is_match(name))
    }
}

impl Globs {
    pub fn new(paths: &[String], exclude: &[String]) -> Result<Globs, globset::Error> {
        let roots: Vec<Root> = paths.iter().map(|glob| Root::new(glob)).collect::<Result<_, _>>()?;
        // One that does not start at `/` may match at any depth, and one that names a folder leaves out all below.
        let anchored = exclude
            .iter()
            .map(|glob| if glob.starts_with('/') { glob.clone() } else { format!("**/{glob}") });
        let excluded = anchored
            .flat_map(|glob| [compile(&format!("{}/**", glob.trim_end_matches('/'))), compile(&glob)]);
        Ok(Globs {
            paths: GlobSet::new(roots.iter().map(|root| root.matcher.glob()))?,
            exclude: GlobSet::new(excluded.collect::<Result<Vec<_>, _>>()?)?,
            roots,
            text: serde_json::json!([paths, exclude]).to_string(),
        })
    }

    /// From [`Globs::text`]. Empty text names nothing.
    pub fn parse(text: &str) -> Result<Globs, globset::Error> {
        let (paths, exclude): (Vec<String>, Vec<String>) = serde_json::from_str(text).unwrap_or_default();
        Globs::new(&paths, &exclude)
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.exclude.is_match(path)
    }

    pub fn wants(&self, path: impl AsRef<Path>) -> bool {
        self.paths.is_match(&path) && !self.excludes(path.as_ref())
    }
}
