//! Gives a program a `libOpenCL.so.1` on a machine that has none, as many CI containers do not.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libOpenCL.so.1"));
const NAME: &str = "libOpenCL.so.1";
const SEARCH_PATH: &str = "LD_LIBRARY_PATH";
const FOLDER: &str = "loader";

/// Unless the machine has a loader, writes ours into a run's folder and has the command find it there.
pub fn provide(command: &mut Command, folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder.join(FOLDER))?;
    // The dynamic loader has no way to quote these.
    let can_be_named = !folder.as_os_str().as_bytes().iter().any(|byte| b":;$".contains(byte));
    if !can_be_named || has_loader() {
        return Ok(());
    }
    fs::create_dir(&folder)?;
    fs::write(folder.join(NAME), LIBRARY)?;
    symlink(NAME, folder.join("libOpenCL.so"))?;
    symlink(env::current_exe()?, folder.join("libwavegrind.so"))?;
    let present = env::var_os(SEARCH_PATH).filter(|path| !path.is_empty());
    command.env(SEARCH_PATH, Vec::from_iter([folder.into()].into_iter().chain(present)).join(OsStr::new(":")));
    Ok(())
}

#[allow(unsafe_code)]
fn has_loader() -> bool {
    // SAFETY: a loader starts no driver until it is called.
    unsafe { libloading::Library::new(NAME) }.is_ok()
}
