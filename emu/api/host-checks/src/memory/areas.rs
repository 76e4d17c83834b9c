//! The process's memory map.
#![allow(unsafe_code)]

use super::proc_file::ProcFile;
use std::ffi::c_int;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::fd::AsRawFd;

bitflags::bitflags! {
    /// What may be done with some pages. Its bits are those that `mprotect` takes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Protection: c_int {
        const READ = libc::PROT_READ;
        const WRITE = libc::PROT_WRITE;
        const EXECUTE = libc::PROT_EXEC;
        const READ_WRITE = libc::PROT_READ | libc::PROT_WRITE;
    }
}

/// Pages that one mapping covers, with the same permissions.
#[derive(Debug, PartialEq, Eq)]
pub struct Area {
    pub bytes: Range<usize>,
    pub protection: Protection,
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
        let has = |flag| query.vma_flags & u64::from(flag) != 0;
        let mut protection = Protection::empty();
        protection.set(Protection::READ, has(libc::PROCMAP_QUERY_VMA_READABLE));
        protection.set(Protection::WRITE, has(libc::PROCMAP_QUERY_VMA_WRITABLE));
        protection.set(Protection::EXECUTE, has(libc::PROCMAP_QUERY_VMA_EXECUTABLE));
        let is_shared = has(libc::PROCMAP_QUERY_VMA_SHARED);
        let area = Area { bytes: query.vma_start as usize..next, protection, is_shared, inode: query.inode };
        areas.extend(area.cut_to(bytes));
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
        let mut protection = Protection::empty();
        protection.set(Protection::READ, letters.contains('r'));
        protection.set(Protection::WRITE, letters.contains('w'));
        protection.set(Protection::EXECUTE, letters.contains('x'));
        let area = Area { bytes: mapped, protection, is_shared: letters.contains('s'), inode: inode.parse().ok()? };
        areas.extend(area.cut_to(bytes));
    }
    Some(areas)
}

impl Area {
    pub fn is_readable(&self) -> bool {
        self.protection.contains(Protection::READ)
    }

    fn cut_to(self, bytes: &Range<usize>) -> Option<Self> {
        let bytes = self.bytes.start.max(bytes.start)..self.bytes.end.min(bytes.end);
        (!bytes.is_empty()).then_some(Self { bytes, ..self })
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
        for (bytes, protection) in
            [(code..code + 1, Protection::READ | Protection::EXECUTE), (inside..inside + 9000, Protection::READ_WRITE)]
        {
            let parsed = parse(File::open("/proc/self/maps").unwrap(), &bytes).unwrap();
            assert!(matches!(&parsed[..], [area] if area.bytes == bytes && area.protection == protection));
            assert_eq!(areas(&bytes), Some(parsed));
        }
    }
}
