//! The file's unit: a header, and a payload that may be compressed. Each has a checksum.

use crate::error::{Malformed, damaged};
use crate::{Error, Result};
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

pub const HEADER_BYTES: u64 = 24;
const MAX_PAYLOAD_BYTES: usize = 1 << 30;
/// Smaller payloads are not worth compressing.
const COMPRESSIBLE_BYTES: usize = 200;
/// LZ4 expands no more than this.
const MAX_RATIO: u64 = 255;

/// A reader skips the kinds that it does not know.
pub mod kind {
    pub const PROCESS: u8 = 1;
    pub const CALLS: u8 = 2;
    pub const STEP: u8 = 3;
    pub const FINDING: u8 = 4;
    pub const DATA: u8 = 5;
    pub const INDEX: u8 = 6;
    pub const SEAL: u8 = 7;
    pub const TRAILER: u8 = 8;
}

const PLAIN: u8 = 0;
const LZ4: u8 = 1;

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub at: u64,
    pub kind: u8,
    codec: u8,
    pub process: u32,
    stored: u32,
    size: u32,
    checksum: u32,
}

/// Appends a whole chunk.
pub fn put(out: &mut Vec<u8>, kind: u8, process: u32, payload: &[u8]) -> std::io::Result<()> {
    if payload.len() > MAX_PAYLOAD_BYTES {
        return Err(std::io::Error::other("one record is larger than the format allows"));
    }
    let packed = (payload.len() >= COMPRESSIBLE_BYTES).then(|| lz4_flex::block::compress(payload));
    let (codec, stored) = match &packed {
        Some(packed) if packed.len() < payload.len() => (LZ4, &packed[..]),
        _ => (PLAIN, payload),
    };
    let start = out.len();
    out.extend([kind, codec, 0, 0]);
    for word in [process, stored.len() as u32, payload.len() as u32, crc32fast::hash(stored)] {
        out.extend(word.to_le_bytes());
    }
    out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
    out.extend_from_slice(stored);
    Ok(())
}

impl Header {
    fn parse(at: u64, bytes: [u8; HEADER_BYTES as usize]) -> std::result::Result<Self, Malformed> {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        if crc32fast::hash(&bytes[..20]) != word(5) {
            return Err("a chunk's header does not match its checksum");
        }
        let [kind, codec, ..] = bytes;
        Ok(Self { at, kind, codec, process: word(1), stored: word(2), size: word(3), checksum: word(4) })
    }

    /// The header of a chunk that must lie within the file's first `length` bytes.
    pub fn read(file: &File, at: u64, length: u64) -> Result<Self> {
        let outside = Error::Damaged { at, reason: "a chunk lies outside the file" };
        if at.saturating_add(HEADER_BYTES) > length {
            return Err(outside);
        }
        let mut bytes = [0; HEADER_BYTES as usize];
        file.read_exact_at(&mut bytes, at)?;
        Some(Self::parse(at, bytes).map_err(damaged(at))?).filter(|header| header.end() <= length).ok_or(outside)
    }

    pub fn end(&self) -> u64 {
        self.at + HEADER_BYTES + u64::from(self.stored)
    }

    /// The payload as it is stored, once it has passed its checksum.
    pub fn stored(&self, file: &File) -> Result<Vec<u8>> {
        let mut stored = vec![0; self.stored as usize];
        file.read_exact_at(&mut stored, self.at + HEADER_BYTES)?;
        let is_intact = crc32fast::hash(&stored) == self.checksum;
        is_intact.then_some(stored).ok_or("a chunk does not match its checksum").map_err(damaged(self.at))
    }

    pub fn payload(&self, file: &File) -> Result<Vec<u8>> {
        let stored = self.stored(file)?;
        let size = self.size as usize;
        let payload = match self.codec {
            PLAIN => Some(stored),
            LZ4 if size <= MAX_PAYLOAD_BYTES && u64::from(self.size) <= u64::from(self.stored) * MAX_RATIO => {
                lz4_flex::block::decompress(&stored, size).ok()
            }
            _ => None,
        };
        payload.filter(|bytes| bytes.len() == size).ok_or("a chunk does not decompress").map_err(damaged(self.at))
    }
}

/// Visits the headers of whole chunks, and stops at one that the file's end cuts off.
pub struct Walk<'a> {
    reader: BufReader<Cursor<'a>>,
    /// The end of the last whole chunk.
    pub at: u64,
    length: u64,
}

impl<'a> Walk<'a> {
    pub fn new(file: &'a File, at: u64, length: u64) -> Self {
        Self { reader: BufReader::new(Cursor { file, at }), at, length }
    }

    fn advance(&mut self) -> Result<Option<Header>> {
        if self.at + HEADER_BYTES > self.length {
            return Ok(None);
        }
        let mut bytes = [0; HEADER_BYTES as usize];
        self.reader.read_exact(&mut bytes)?;
        let header = Header::parse(self.at, bytes).map_err(damaged(self.at))?;
        if header.end() > self.length {
            return Ok(None);
        }
        self.reader.seek_relative(header.stored.into())?;
        self.at = header.end();
        Ok(Some(header))
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<Header>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.advance().transpose();
        if !matches!(next, Some(Ok(_))) {
            self.length = 0;
        }
        next
    }
}

/// A position of its own in a file that threads share.
struct Cursor<'a> {
    file: &'a File,
    at: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        self.file.read_at(into, self.at).inspect(|&count| self.at += count as u64)
    }
}

impl Seek for Cursor<'_> {
    fn seek(&mut self, to: SeekFrom) -> std::io::Result<u64> {
        let SeekFrom::Current(distance) = to else { return Err(std::io::ErrorKind::Unsupported.into()) };
        self.at = self.at.wrapping_add_signed(distance);
        Ok(self.at)
    }
}
