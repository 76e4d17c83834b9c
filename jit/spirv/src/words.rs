//! A module as words, and as instructions whose operands have no meaning yet.

use anyhow::{Context, Result, ensure};
use spirv::{MAGIC_NUMBER, Op};
use wavegrind_lowlevel::MAX_MODULE_BYTES;

/// Those that can be read, as major and minor numbers.
pub const VERSIONS: [(u32, u32); 5] = [(1, 0), (1, 1), (1, 2), (1, 3), (1, 4)];

const HEADER_WORDS: usize = 5;

/// Whether the bytes start as a module does, in either byte order.
pub fn is_module(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// A module of a known version, whose instructions all lie inside it.
pub struct Words(Vec<u32>);

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    /// The index of its first word in the module.
    pub at: usize,
    pub opcode: u32,
    pub operands: &'a [u32],
}

impl Words {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        ensure!(is_module(bytes), "it does not start with SPIR-V's magic number");
        ensure!(bytes.len() <= MAX_MODULE_BYTES, "the module is longer than the limit of {MAX_MODULE_BYTES} bytes");
        let (chunks, rest) = bytes.as_chunks();
        ensure!(rest.is_empty(), "the module's {} bytes are no whole number of words", bytes.len());
        ensure!(chunks.len() >= HEADER_WORDS, "the module ends inside its header");
        let decode = if chunks[0] == MAGIC_NUMBER.to_le_bytes() { u32::from_le_bytes } else { u32::from_be_bytes };
        let words = Vec::from_iter(chunks.iter().copied().map(decode));
        let (major, minor) = (words[1] >> 16, words[1] >> 8 & 0xff);
        ensure!(VERSIONS.contains(&(major, minor)), "the module is SPIR-V {major}.{minor}; 1.0 to 1.4 are supported");
        let mut at = HEADER_WORDS;
        while let Some(first) = words.get(at) {
            let length = (first >> 16) as usize;
            ensure!(length > 0, "the instruction at byte {} has no length", 4 * at);
            ensure!(at + length <= words.len(), "the module ends inside the instruction at byte {}", 4 * at);
            at += length;
        }
        Ok(Self(words))
    }

    /// All of them, the header's too.
    pub fn as_slice(&self) -> &[u32] {
        &self.0
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> + Clone {
        let mut next = HEADER_WORDS;
        std::iter::from_fn(move || {
            let at = next;
            let first = *self.0.get(at)?;
            next += (first >> 16) as usize;
            Some(Instruction { at, opcode: first & 0xffff, operands: &self.0[at + 1..next] })
        })
    }
}

impl<'a> Instruction<'a> {
    /// `None` for an opcode that no version or extension defines.
    pub fn op(self) -> Option<Op> {
        Op::from_u32(self.opcode)
    }

    pub fn word(self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().context("it has too few operands")
    }

    /// The operands from this one on, which may be none.
    pub fn rest(self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The string that starts at an operand, and the operands after it.
    pub fn string(self, index: usize) -> (String, &'a [u32]) {
        let bytes = self.rest(index).iter().flat_map(|word| word.to_le_bytes());
        let bytes = Vec::from_iter(bytes.take_while(|&byte| byte != 0));
        (String::from_utf8_lossy(&bytes).into(), self.rest(index + bytes.len() / 4 + 1))
    }
}
