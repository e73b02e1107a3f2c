//! A log's `--path` and `--exclude` globs.

use std::path::{Component, Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobMatcher, GlobSet};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];
/// How far `**` goes down.
const DEPTH_MAX: usize = 32;
/// The master keeps this with the globs. Version 1, which is written without a number, has no marks of files that
/// are compressed otherwise than with gzip.
const MARKS_VERSION: u32 = 2;

pub struct Globs {
    pub roots: Vec<Root>,
    paths: GlobSet,
    exclude: GlobSet,
    /// Both lists as JSON, and [`MARKS_VERSION`].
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

#[derive(Default, serde::Deserialize)]
struct Text(Vec<String>, Vec<String>, #[serde(default)] Option<u32>);

fn compile(glob: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(glob).literal_separator(true).build()
}

impl Root {
    fn new(glob: &str) -> Result<Root, globset::Error> {
        let tidy: PathBuf = Path::new(glob).components().filter(|name| *name != Component::CurDir).collect();
        let glob = tidy.to_string_lossy().into_owned();
        let folders: Vec<&str> = glob.rsplit_once('/').unwrap_or_default().0.split('/').collect();
        let literal = folders.iter().take_while(|name| !name.contains(WILDCARDS)).count();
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

    /// Whether it may match more than one path.
    pub fn has_wildcard(&self) -> bool {
        self.glob.contains(WILDCARDS)
    }

    fn below(&self, folder: &Path) -> Option<PathBuf> {
        if self.folder.starts_with(folder) {
            return Some(self.glob.clone().into());
        }
        let names = folder.strip_prefix(&self.folder).ok()?;
        let is_entered = names.iter().enumerate().all(|(level, name)| self.enters(level, name, false));
        let spelt_out = self.folder.iter().count() + names.iter().count().min(self.levels.len());
        is_entered.then(|| folder.join(PathBuf::from_iter(Path::new(&self.glob).iter().skip(spelt_out))))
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
            text: serde_json::json!([paths, exclude, MARKS_VERSION]).to_string(),
        })
    }

    /// From [`Globs::text`]. Empty text names nothing.
    pub fn parse(text: &str) -> Result<Globs, globset::Error> {
        let Text(paths, exclude, _) = serde_json::from_str(text).unwrap_or_default();
        Globs::new(&paths, &exclude)
    }

    /// Whether `text` was written with marks of version 1.
    pub fn is_version_1(text: &str) -> bool {
        serde_json::from_str(text).is_ok_and(|Text(.., version)| version.is_none())
    }

    /// The glob that may match files below `folder`, with the names of `folder` in place of its own.
    pub fn below(&self, folder: &Path) -> Option<PathBuf> {
        self.roots.iter().find_map(|root| root.below(folder)).filter(|_| !self.excludes(folder))
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.exclude.is_match(path)
    }

    pub fn wants(&self, path: impl AsRef<Path>) -> bool {
        self.paths.is_match(&path) && !self.excludes(path.as_ref())
    }
}
