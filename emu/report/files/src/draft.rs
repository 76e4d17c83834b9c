//! A new file while it is being written: `NAME.partial`, beside the `NAME` that it is to replace.

use crate::Output;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

/// A file name has at most 255 bytes, and a draft's ending needs some of them.
const MAX_STEM_BYTES: usize = 230;

/// It is removed when it is dropped, so only a command that is killed leaves one behind.
pub struct Draft {
    output: Output,
    /// Locked, which tells other commands that the draft is in use.
    file: File,
    /// `None` for a stream, which is written directly, and once the draft has been put in place or left.
    path: Option<PathBuf>,
}

/// The draft of a file that a command is still writing, or was killed over.
pub fn unfinished_draft(path: &Path) -> Option<PathBuf> {
    let is_link = path.is_symlink();
    let path = if is_link { path.canonicalize().ok()? } else { path.into() };
    Some(draft_path(&path, 1)).filter(|draft| draft.is_file())
}

fn draft_path(path: &Path, number: u32) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = &name[..name.floor_char_boundary(MAX_STEM_BYTES)];
    path.with_file_name(if number == 1 { format!("{stem}.partial") } else { format!("{stem}.{number}.partial") })
}

/// Makes a file with the first name that is free. With `reuses`, an empty draft that nobody holds counts as free.
fn create(path: &Path, reuses: bool) -> io::Result<(File, PathBuf)> {
    let mut number = 0;
    loop {
        number += 1;
        let draft = draft_path(path, number);
        match File::create_new(&draft) {
            Ok(file) if lock(&file) => return Ok((file, draft)),
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            Err(_) if reuses && let Some(file) = take_over(&draft) => return Ok((file, draft)),
            _ => {}
        }
    }
}

/// False if another command holds the file. Where the file system has no locks, none does.
fn lock(file: &File) -> bool {
    !matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock))
}

fn take_over(path: &Path) -> Option<File> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() == 0 && file.nlink() == 1)?;
    // Its owner may have put it in place just before it let go of the lock.
    File::options().write(true).open(path).ok().filter(|file| lock(file) && is_named(file, path))
}

/// Whether a path itself, and not through a symbolic link, names this file.
fn is_named(file: &File, path: &Path) -> bool {
    let inode = |file: io::Result<fs::Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
    inode(file.metadata()) == inode(path.symlink_metadata())
}

impl Draft {
    pub(crate) fn new(output: Output) -> io::Result<Self> {
        let target = &output.resolved.path;
        if output.resolved.is_stream {
            return Ok(Self { file: File::options().append(true).open(target)?, path: None, output });
        }
        fs::create_dir_all(target.with_file_name(""))?;
        let old = target.metadata();
        let (file, path) = create(target, true)?;
        let draft = Self { output, file, path: Some(path) };
        if let Ok(old) = old {
            // Only root can give a file away, and some file systems have no modes.
            let _ = fchown(&draft.file, Some(old.uid()), Some(old.gid()));
            let _ = draft.file.set_permissions(old.permissions());
        }
        Ok(draft)
    }

    /// Tests that the output's folder takes a draft.
    pub(crate) fn try_folder(output: &Output) -> io::Result<()> {
        create(&output.resolved.path, false).and_then(|(_file, path)| fs::remove_file(path))
    }

    pub fn output(&self) -> &Output {
        &self.output
    }

    /// Where other processes can add to it. A stream has no such place.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// For a file that is of use even in part, and whose writers take turns by its lock. If no old file has the
    /// output's name, the draft has that name too from now on. It must not be empty, or it may be taken over.
    pub fn share(&self) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        // If this fails, the draft's own name will do.
        let _ = fs::hard_link(path, &self.output.resolved.path);
        self.file.unlock()
    }

    pub fn would_replace_a_file(&self) -> bool {
        self.path.is_some() && self.output.exists() && !is_named(&self.file, &self.output.resolved.path)
    }

    /// Replaces the old file.
    pub fn finish(mut self) -> Result<()> {
        self.output.check_is_no_input()?;
        self.put_in_place().with_context(|| self.output.failure())
    }

    fn put_in_place(&mut self) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let target = &self.output.resolved.path;
        if is_named(&self.file, target) {
            fs::remove_file(path)?;
        } else {
            if target.exists() {
                // Otherwise a power cut could leave neither file.
                self.file.sync_data()?;
            }
            match fs::rename(path, target) {
                // A single file that is mounted into a container can only be written over.
                Err(error) if error.kind() == ErrorKind::ResourceBusy => {
                    fs::copy(path, target).and_then(|_| fs::remove_file(path))
                }
                renamed => renamed,
            }?;
        }
        self.path = None;
        Ok(())
    }

    /// Leaves the draft where it is, to show that the old file should have been replaced.
    pub fn leave_as_mark(mut self) {
        self.path = None;
        // An empty one is taken over by the next command.
        let _ = self.file.set_len(0);
    }

    /// Ends a file that is not whole: it takes the output's name only if it replaces nothing. Returns where it is.
    pub fn leave(mut self) -> Result<PathBuf> {
        let name = self.output.name().to_owned();
        if !self.would_replace_a_file() {
            return self.finish().map(|()| name);
        }
        Ok(self.path.take().unwrap_or(name))
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let Some(path) = &self.path else { return };
        for name in [path, &self.output.resolved.path].into_iter().filter(|name| is_named(&self.file, name)) {
            // What is left is only litter.
            let _ = fs::remove_file(name);
        }
    }
}
