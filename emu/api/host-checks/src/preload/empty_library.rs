//! A shared library for 32-bit x86 with nothing in it.

use object::elf::{DT_NULL, DT_STRTAB, DT_SYMTAB, EM_386, ET_DYN, PF_R, PF_W, PT_DYNAMIC, PT_GNU_STACK, PT_LOAD};

const FILE_HEADER_BYTES: u32 = 52;
const SEGMENT_HEADER_BYTES: u32 = 32;
const SEGMENTS: u32 = 3;
const DYNAMIC: u32 = FILE_HEADER_BYTES + SEGMENTS * SEGMENT_HEADER_BYTES;
const DYNAMIC_BYTES: u32 = 3 * 8;
/// Zeros, which serve as both the null symbol and its empty name.
const TABLES: u32 = DYNAMIC + DYNAMIC_BYTES;
const SIZE: u32 = TABLES + 16;

pub fn for_i386() -> Vec<u8> {
    let mut file = b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    let halves = |values: &[u16]| Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    let words = |values: &[u32]| Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    file.extend(halves(&[ET_DYN.0, EM_386.0]));
    // The version, the entry point, where the segments' and the sections' headers are, and the flags.
    file.extend(words(&[1, 0, FILE_HEADER_BYTES, 0, 0]));
    // The sizes and counts of the headers. There are no sections.
    file.extend(halves(&[FILE_HEADER_BYTES as u16, SEGMENT_HEADER_BYTES as u16, SEGMENTS as u16, 0, 0, 0]));
    // Without the last, the loader would make the stack executable.
    for (kind, start, size, align) in
        [(PT_LOAD, 0, SIZE, 4096), (PT_DYNAMIC, DYNAMIC, DYNAMIC_BYTES, 4), (PT_GNU_STACK, 0, 0, 16)]
    {
        file.extend(words(&[kind.0, start, start, start, size, size, (PF_R | PF_W).0, align]));
    }
    for (tag, value) in [(DT_STRTAB, TABLES), (DT_SYMTAB, TABLES), (DT_NULL, 0)] {
        file.extend(words(&[tag.0 as u32, value]));
    }
    file.resize(SIZE as usize, 0);
    file
}
