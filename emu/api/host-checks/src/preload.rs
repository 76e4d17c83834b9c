//! The tool's end of the library that notes the sizes of heap blocks.

mod empty_library;

use crate::memory::allows_code;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};
use wavegrind_findings::{Checks, Kind};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const FILE: &str = "libwavegrind-heap.so";

/// Writes the library into a run's folder and has the command preload it, if a check needs it and it can work.
pub fn install(command: &mut Command, folder: &Path, checks: Checks) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let is_needed = checks.has(Kind::OutOfBounds) || checks.has(Kind::HostRace);
    let is_inherited = env::var_os("LD_PRELOAD").is_some_and(|list| list.to_string_lossy().contains(FILE));
    // The dynamic loader has no way to quote these.
    let can_be_named = !folder.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte));
    if is_needed && !is_inherited && can_be_named && allows_code(&folder)? {
        let path = write_library(&folder)?;
        command.env("LD_PRELOAD", before_present(path.as_os_str(), "LD_PRELOAD"));
        // The library gives this as a default, but a program may have defaults of its own.
        command.env("ASAN_OPTIONS", before_present("verify_asan_link_order=0".as_ref(), "ASAN_OPTIONS"));
    }
    Ok(())
}

/// Returns the path to preload.
///
/// A 32-bit program would complain of our library on its stderr. Where such programs can run, the path has a token
/// that the dynamic loader expands, and that leads them to an empty library.
fn write_library(folder: &Path) -> io::Result<PathBuf> {
    if !(cfg!(target_arch = "x86_64") && Path::new("/lib/ld-linux.so.2").exists()) {
        return fs::write(folder.join(FILE), LIBRARY).map(|()| folder.join(FILE));
    }
    let empty = empty_library::for_i386();
    for (platforms, library) in [(&["x86_64", "haswell", "xeon_phi"][..], LIBRARY), (&["i586", "i686"], &empty)] {
        for platform in platforms {
            fs::create_dir(folder.join(platform))?;
            fs::write(folder.join(platform).join(FILE), library)?;
        }
    }
    Ok(folder.join("${PLATFORM}").join(FILE))
}

fn before_present(item: &OsStr, variable: &str) -> OsString {
    let items: Vec<_> = [item.to_owned()].into_iter().chain(env::var_os(variable)).collect();
    items.join(OsStr::new(":"))
}

#[cfg(test)]
#[path = "../preload/table.rs"]
mod table;

#[cfg(test)]
mod tests {
    use super::table::{Block, Table};

    #[test]
    fn the_table_finds_each_block_from_any_byte_of_it_and_from_no_other() {
        static TABLE: Table = Table::new();
        let sizes = (0..35).flat_map(|bits| [1usize << bits, (2 << bits) - 1]);
        let mut next = 0x7f12_3456_7890;
        let blocks = Vec::from_iter(sizes.map(|size| {
            let block = Block { start: next, size, is_watched: size % 2 == 0 };
            next += size.next_multiple_of(16) + 16;
            block
        }));
        blocks.iter().for_each(|&block| TABLE.insert(block));
        for block @ Block { start, size, .. } in blocks {
            assert_eq!([0, size / 2, size - 1].map(|at| TABLE.find(start + at)), [Some(block); 3]);
            assert_eq!([start - 1, start + size, start ^ 1 << 46].map(|at| TABLE.find(at)), [None; 3]);
            assert_eq!((TABLE.remove(start), TABLE.find(start)), (Some(block), None));
        }
    }
}
