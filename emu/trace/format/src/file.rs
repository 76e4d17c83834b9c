//! The file as a whole: its first bytes, its last, and appending to it.

use crate::chunk::{self, Header, Walk, kind};
use crate::v1::Payload;
use crate::{Ending, Error, Result, VERSION};
use rustix::process::{Resource, getrlimit};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const MAGIC: [u8; 12] = *b"\x89wavegrind\r\n";
/// Where the first chunk starts.
pub const START: u64 = 16;
pub const TRAILER_BYTES: u64 = chunk::HEADER_BYTES + 8;
const ENTRIES_PER_CHUNK: usize = 1 << 16;

/// Where the index finds a process, a step or a finding.
#[derive(Clone, Copy)]
pub struct Entry {
    pub kind: u8,
    pub process: u32,
    pub at: u64,
}

impl Entry {
    pub fn of(Header { kind, process, at, .. }: Header) -> Option<Self> {
        matches!(kind, kind::PROCESS | kind::STEP | kind::FINDING).then_some(Self { kind, process, at })
    }
}

/// A forked process starts with all that its parent's steps before this offset have made.
#[derive(Clone, Copy)]
pub struct Fork {
    pub parent: u32,
    pub at: u64,
}

pub struct Seal {
    /// The offsets of the index's chunks.
    pub index: Vec<u64>,
    pub ending: Ending,
}

/// Starts a trace with nothing in it.
pub fn create(path: &Path) -> io::Result<()> {
    let file = File::create(path)?;
    check_size_limit(START)?;
    file.write_all_at(&[&MAGIC[..], &VERSION.to_le_bytes()].concat(), 0)
}

/// Whether a file that begins so is a trace.
pub fn is_trace(head: &[u8]) -> bool {
    head.starts_with(&MAGIC)
}

pub fn check_start(file: &File, length: u64) -> Result<()> {
    let mut start = [0; START as usize];
    let present = &mut start[..length.min(START) as usize];
    file.read_exact_at(present, 0)?;
    if present.iter().zip(MAGIC).any(|(&byte, expected)| byte != expected) {
        return Err(Error::Foreign);
    }
    match u32::from_le_bytes(start.as_chunks().0[3]) {
        _ if length < START => Err(Error::Empty),
        VERSION => Ok(()),
        other => Err(Error::Version(other)),
    }
}

/// Ends a trace with its index. What is appended later is refused.
pub fn seal(path: &Path, ending: Ending) -> Result<()> {
    let mut file = Appender::lock(path, START)?;
    let mut index = Vec::new();
    let mut entries = Vec::<Entry>::new();
    let reader = file.file.try_clone()?;
    let mut headers = Walk::new(&reader, START, file.end).peekable();
    while let Some(header) = headers.next() {
        entries.extend(Entry::of(header?));
        if entries.len() == ENTRIES_PER_CHUNK || headers.peek().is_none() {
            index.push(file.put(kind::INDEX, &std::mem::take(&mut entries).encode())?);
        }
    }
    let seal = file.put(kind::SEAL, &Seal { index, ending }.encode())?;
    file.put(kind::TRAILER, &seal.to_le_bytes()).map(drop)
}

/// The sole right to append, which processes take in turn. It is never held for long, since programs
/// close the descriptors that they do not know.
pub struct Appender {
    file: File,
    pub end: u64,
}

impl Appender {
    /// The file is known to hold whole chunks up to `known`.
    pub fn lock(path: &Path, known: u64) -> Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        while let Err(error) = file.lock() {
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error.into());
            }
        }
        let mut appender = Self { file, end: known };
        let length = appender.file.metadata()?.len();
        if length != known {
            appender.catch_up(length)?;
        }
        Ok(appender)
    }

    fn catch_up(&mut self, length: u64) -> Result<()> {
        if length < self.end {
            return Err(io::Error::other("something else has shortened the file").into());
        }
        for header in Walk::new(&self.file, self.end, length) {
            let header = header?;
            if header.kind == kind::SEAL {
                return Err(io::Error::other("the run has ended").into());
            }
            self.end = header.end();
        }
        // A process that was killed as it wrote has left part of a chunk.
        Ok(if self.end < length { self.file.set_len(self.end) } else { Ok(()) }?)
    }

    /// Returns where the bytes start.
    pub fn write(&mut self, chunks: &[u8]) -> io::Result<u64> {
        let start = self.end;
        let end = self.end + chunks.len() as u64;
        check_size_limit(end)?;
        self.file.write_all_at(chunks, start)?;
        self.end = end;
        Ok(start)
    }

    fn put(&mut self, kind: u8, payload: &[u8]) -> Result<u64> {
        let mut bytes = Vec::new();
        chunk::put(&mut bytes, kind, 0, payload)?;
        Ok(self.write(&bytes)?)
    }
}

impl Drop for Appender {
    /// Closing is not enough: a fork in another thread may have copied the descriptor.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

/// Writing past `ulimit -f` would kill the process.
fn check_size_limit(end: u64) -> io::Result<()> {
    let is_past_limit = getrlimit(Resource::Fsize).current.is_some_and(|limit| end > limit);
    if is_past_limit { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}
