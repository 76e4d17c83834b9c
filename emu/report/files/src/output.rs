//! A file that a command may write.

use crate::resolved::ResolvedPath;
use crate::{Draft, Plan};
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// Enough of a file to tell its format by.
const HEAD_BYTES: u64 = 4096;

/// How executables and scripts begin.
const PROGRAM_MARKS: [&[u8]; 2] = [b"\x7fELF", b"#!/"];

/// The first bytes of an ordinary file. Empty for what cannot be read, which is of no known format.
pub fn head(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    }
    head
}

/// A file that a [`Plan`] has allowed to be written. It is not touched until a draft of it is finished.
#[derive(Clone)]
pub struct Output {
    plan: Plan,
    role: String,
    /// As the user gave it.
    name: PathBuf,
    pub(crate) resolved: ResolvedPath,
}

impl Output {
    pub(crate) fn new(plan: Plan, role: &str, name: &Path, resolved: ResolvedPath) -> Result<Self> {
        let output = Self { plan, role: role.into(), name: name.into(), resolved };
        // This is what comes of `--trace ./program arguments`.
        let head = output.old_head();
        let is_program = PROGRAM_MARKS.iter().any(|mark| head.starts_with(mark));
        ensure!(!is_program, "{} is a program, so it cannot be {role}; write to another file", name.display());
        output.check_writable().with_context(|| output.failure())?;
        Ok(output)
    }

    fn check_writable(&self) -> io::Result<()> {
        // Opening a pipe would wait for its reader, and closing it would end that.
        if self.resolved.is_stream {
            return Ok(());
        }
        // Renaming would replace a file that is read-only.
        if self.exists() {
            File::options().append(true).open(&self.resolved.path)?;
        }
        fs::create_dir_all(self.resolved.path.with_file_name(""))?;
        Draft::try_folder(self)
    }

    /// The path as the user gave it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    pub fn role(&self) -> &str {
        &self.role
    }

    pub fn exists(&self) -> bool {
        self.resolved.path.exists()
    }

    pub fn is_stream(&self) -> bool {
        self.resolved.is_stream
    }

    /// The first bytes of the file that would be replaced. Empty if there is none.
    pub fn old_head(&self) -> Vec<u8> {
        if self.resolved.is_stream { Vec::new() } else { head(&self.resolved.path) }
    }

    /// Starts the new file.
    pub fn draft(&self) -> Result<Draft> {
        self.check_is_no_input()?;
        Draft::new(self.clone()).with_context(|| self.failure())
    }

    /// Replaces the file with these bytes.
    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        let mut draft = self.draft()?;
        draft.write_all(bytes.as_ref()).with_context(|| self.failure())?;
        draft.finish()
    }

    pub(crate) fn check_is_no_input(&self) -> Result<()> {
        self.plan.check_is_no_input(&self.role, &self.name, &self.resolved)
    }

    pub(crate) fn failure(&self) -> String {
        format!("cannot write {}", self.name.display())
    }
}
