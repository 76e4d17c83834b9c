//! The process's memory map.
#![allow(unsafe_code)]

use super::proc_file::ProcFile;
use std::ffi::c_int;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::fd::AsRawFd;

/// Pages that one mapping covers, with the same permissions.
#[derive(Debug, PartialEq, Eq)]
pub struct Area {
    pub bytes: Range<usize>,
    /// The `PROT_` flags.
    pub protection: c_int,
    pub is_shared: bool,
    /// Of the file that is mapped, or 0.
    pub inode: u64,
}

/// The areas that overlap these bytes, cut to fit them, in rising order.
pub fn areas(bytes: &Range<usize>) -> Option<Vec<Area>> {
    // `/proc/self` has no map once the main thread has ended.
    static MAP: ProcFile = ProcFile::new("/proc/thread-self/maps");
    MAP.with(|map| query(map, bytes)).ok().or_else(|| parse(MAP.open().ok()?, bytes))
}

/// Linux has answered this since 6.11.
fn query(map: &File, bytes: &Range<usize>) -> io::Result<Vec<Area>> {
    let mut areas = Vec::new();
    let mut next = bytes.start;
    while next < bytes.end {
        // SAFETY: the query is all numbers.
        let mut query: libc::procmap_query = unsafe { std::mem::zeroed() };
        query.size = size_of_val(&query) as u64;
        query.query_flags = libc::PROCMAP_QUERY_COVERING_OR_NEXT_VMA.into();
        query.query_addr = next as u64;
        // SAFETY: the call writes only to the query, which asks for no name.
        if unsafe { libc::ioctl(map.as_raw_fd(), libc::PROCMAP_QUERY, &raw mut query) } != 0 {
            let error = io::Error::last_os_error();
            return if error.kind() == io::ErrorKind::NotFound { Ok(areas) } else { Err(error) };
        }
        next = query.vma_end as usize;
        let flags = [
            libc::PROCMAP_QUERY_VMA_READABLE,
            libc::PROCMAP_QUERY_VMA_WRITABLE,
            libc::PROCMAP_QUERY_VMA_EXECUTABLE,
            libc::PROCMAP_QUERY_VMA_SHARED,
        ];
        let permissions = flags.map(|flag| query.vma_flags & u64::from(flag) != 0);
        areas.extend(Area::within(bytes, query.vma_start as usize..next, permissions, query.inode));
    }
    Ok(areas)
}

/// Reads lines such as `7f00a000-7f00c000 rw-p 00000000 08:01 1234 /name`. This is slow.
fn parse(map: File, bytes: &Range<usize>) -> Option<Vec<Area>> {
    let mut areas = Vec::new();
    for line in BufReader::new(map).split(b'\n') {
        let line = String::from_utf8_lossy(&line.ok()?).into_owned();
        let [range, letters, _offset, _device, inode] = *Vec::from_iter(line.split(' ')).first_chunk()?;
        let (start, end) = range.split_once('-')?;
        let mapped = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        if mapped.start >= bytes.end {
            break;
        }
        let permissions = ['r', 'w', 'x', 's'].map(|letter| letters.contains(letter));
        areas.extend(Area::within(bytes, mapped, permissions, inode.parse().ok()?));
    }
    Some(areas)
}

impl Area {
    fn within(bytes: &Range<usize>, mapped: Range<usize>, permissions: [bool; 4], inode: u64) -> Option<Self> {
        let [reads, writes, executes, is_shared] = permissions;
        let flags = [(reads, libc::PROT_READ), (writes, libc::PROT_WRITE), (executes, libc::PROT_EXEC)];
        let protection = flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).sum();
        let bytes = mapped.start.max(bytes.start)..mapped.end.min(bytes.end);
        (!bytes.is_empty()).then_some(Self { bytes, protection, is_shared, inode })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_says_the_same_as_the_query() {
        let code = (areas as *const ()).addr();
        let data = memmap2::MmapMut::map_anon(1 << 20).unwrap();
        let inside = data.as_ptr().addr() + 8;
        for (bytes, protection) in [
            (code..code + 1, libc::PROT_READ | libc::PROT_EXEC),
            (inside..inside + 9000, libc::PROT_READ | libc::PROT_WRITE),
        ] {
            let parsed = parse(File::open("/proc/self/maps").unwrap(), &bytes).unwrap();
            assert!(matches!(&parsed[..], [area] if area.bytes == bytes && area.protection == protection));
            assert_eq!(areas(&bytes), Some(parsed));
        }
    }
}
