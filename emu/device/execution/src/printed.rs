//! What a launch prints. It is kept until the launch ends, so that it can be given out in the order in which the groups start.

use crate::Error;
use parking_lot::Mutex;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use tempfile::SpooledTempFile;
use wavegrind_threads::without_write_signals;

/// Output past this size moves to a temporary file.
const BYTES_IN_MEMORY: usize = 64 << 20;
/// Text is moved about this many bytes at a time.
const PIECE_BYTES: usize = 64 << 10;

/// The output of one launch.
#[derive(Debug)]
pub struct Printed {
    text: Mutex<SpooledTempFile>,
    /// In the order in which they were written.
    parts: Vec<Part>,
}

/// The output of some consecutive groups. It ends where a call of `printf` does.
#[derive(Debug)]
struct Part {
    first_position: u64,
    bytes: Range<u64>,
}

impl Default for Printed {
    fn default() -> Self {
        Self { text: Mutex::new(SpooledTempFile::new(BYTES_IN_MEMORY)), parts: Vec::new() }
    }
}

impl Printed {
    fn append(&mut self, first_position: u64, text: &[u8]) -> io::Result<()> {
        let start = self.parts.last().map_or(0, |part| part.bytes.end);
        let end = start + text.len() as u64;
        let mut write = || self.text.get_mut().write_all(text);
        // A write past `ulimit -f` raises a signal that would kill the host program.
        if end > BYTES_IN_MEMORY as u64 { without_write_signals(write) } else { write() }?;
        self.parts.push(Part { first_position, bytes: start..end });
        Ok(())
    }

    /// All of it, in order. No piece ends within one call of `printf`.
    pub fn pieces(&self) -> impl Iterator<Item = Result<Vec<u8>, Error>> {
        let mut parts: Vec<&Part> = self.parts.iter().collect();
        parts.sort_by_key(|part| part.first_position);
        let mut parts = parts.into_iter();
        std::iter::from_fn(move || {
            let mut piece = Vec::new();
            while piece.len() < PIECE_BYTES
                && let Some(part) = parts.next()
            {
                if let Err(error) = self.read(part, &mut piece) {
                    return Some(Err(lost(error)));
                }
            }
            (!piece.is_empty()).then_some(Ok(piece))
        })
    }

    /// The pieces of the first `limit` bytes.
    pub fn pieces_up_to(&self, mut limit: usize) -> impl Iterator<Item = Result<Vec<u8>, Error>> {
        self.pieces().map_while(move |piece| {
            (limit > 0).then(|| {
                let mut piece = piece?;
                piece.truncate(limit);
                limit -= piece.len();
                Ok(piece)
            })
        })
    }

    fn read(&self, part: &Part, piece: &mut Vec<u8>) -> io::Result<()> {
        let start = piece.len();
        piece.resize(start + (part.bytes.end - part.bytes.start) as usize, 0);
        let mut text = self.text.lock();
        text.seek(SeekFrom::Start(part.bytes.start))?;
        text.read_exact(&mut piece[start..])
    }
}

/// What consecutive groups have printed, and have not yet handed over to the launch.
#[derive(Default)]
pub struct Printing {
    /// Their positions in the schedule.
    groups: Range<u64>,
    text: Vec<u8>,
}

impl Printing {
    pub fn print(&mut self, text: &[u8], launch: &Mutex<Printed>) -> Result<(), Error> {
        self.text.extend_from_slice(text);
        if self.text.len() >= PIECE_BYTES { self.hand_over(launch) } else { Ok(()) }
    }

    #[inline]
    pub fn begin_group(&mut self, position: u64, launch: &Mutex<Printed>) -> Result<(), Error> {
        if position != self.groups.end {
            self.hand_over(launch)?;
            self.groups.start = position;
        }
        self.groups.end = position + 1;
        Ok(())
    }

    pub fn hand_over(&mut self, launch: &Mutex<Printed>) -> Result<(), Error> {
        if !self.text.is_empty() {
            launch.lock().append(self.groups.start, &self.text).map_err(lost)?;
            self.text.clear();
        }
        Ok(())
    }
}

fn lost(error: io::Error) -> Error {
    Error::Refused(format!("cannot keep the kernel's output in {}: {error}", std::env::temp_dir().display()))
}
