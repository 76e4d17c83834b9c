//! What the page tables say of each page.

use super::PAGE;
use super::proc_file::ProcFile;
use std::ops::Range;
use std::os::unix::fs::FileExt;

const PRESENT: u64 = 1 << 63;
const SWAPPED: u64 = 1 << 62;
const FROM_FILE: u64 = 1 << 61;

/// A page that has an entry in the page tables.
pub struct UsedPage {
    pub address: usize,
    /// In a private mapping of a file, that it has been written.
    pub is_anonymous: bool,
}

/// In rising order. Empty if the system does not tell.
pub fn used_pages(pages: &Range<usize>) -> Vec<UsedPage> {
    static PAGEMAP: ProcFile = ProcFile::new("/proc/thread-self/pagemap");
    let mut entries = vec![[0; size_of::<u64>()]; pages.len() / *PAGE];
    let offset = (pages.start / *PAGE * size_of::<u64>()) as u64;
    if PAGEMAP.with(|map| map.read_exact_at(entries.as_flattened_mut(), offset)).is_err() {
        return Vec::new();
    }
    let entries = pages.clone().step_by(*PAGE).zip(entries.into_iter().map(u64::from_ne_bytes));
    let used = entries.filter(|(_, entry)| entry & (PRESENT | SWAPPED) != 0);
    used.map(|(address, entry)| UsedPage { address, is_anonymous: entry & FROM_FILE == 0 }).collect()
}
