//! Which file a path means, whatever links lead to it and whether or not it exists yet.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The paths that name one of the process's own descriptors, such as its stdout.
const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];

#[derive(Clone, Debug)]
pub struct ResolvedPath {
    /// Absolute, and with no symbolic link in it.
    pub path: PathBuf,
    /// The device and the inode, which hard links share. `None` if the file does not exist.
    inode: Option<(u64, u64)>,
    /// Whether it is a terminal, a pipe or the like, which is added to and cannot be replaced.
    pub is_stream: bool,
}

impl ResolvedPath {
    pub fn of(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata().ok();
        let is_special = metadata.as_ref().is_some_and(|file| !file.is_file() && !file.is_dir());
        let is_stream = is_special || DESCRIPTORS.iter().any(|descriptor| path.starts_with(descriptor));
        let absolute = std::path::absolute(path)?;
        Ok(Self {
            path: if is_stream { absolute } else { resolve(&absolute, MAX_LINKS)? },
            inode: metadata.filter(|file| file.is_file()).map(|file| (file.dev(), file.ino())),
            is_stream,
        })
    }

    /// Writing to one of them would cost what the other holds. Streams can be shared.
    pub fn collides_with(&self, other: &Self) -> bool {
        let is_same = self.path == other.path || (self.inode.is_some() && self.inode == other.inode);
        is_same && !(self.is_stream && other.is_stream)
    }
}

/// As `canonicalize`, for an absolute path whose end need not exist.
fn resolve(path: &Path, links_left: usize) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(component);
        if let Ok(target) = resolved.read_link() {
            let links_left = links_left.checked_sub(1).ok_or_else(|| io::Error::other("its links form a loop"))?;
            resolved.pop();
            resolved = resolve(&resolved.join(target), links_left)?;
        }
    }
    Ok(resolved)
}
