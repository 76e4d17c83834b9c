//! Compiles the library that `wavegrind run` preloads, so that the tool can carry it inside its one file.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let variable = |name: &str| env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}"));
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["preload/lib.rs", "--edition=2024", "--crate-type=cdylib", "--crate-name=wavegrind_heap"]);
    rustc.args(["-Copt-level=3", "-Cpanic=abort", "-Clto", "-Cstrip=symbols"]);
    // It is not linked to libc itself, so it asks for no version of that and loads under any. Before glibc 2.34, these two
    // have `dlsym` and the functions for threads.
    rustc.args(["-Wl,--no-as-needed", "-l:libdl.so.2", "-l:libpthread.so.0"].map(|link| format!("-Clink-arg={link}")));
    // A thread may be cancelled while it waits in one of the library's functions.
    rustc.arg("-Cforce-unwind-tables");
    rustc.arg("--target").arg(variable("TARGET")).arg("-o").arg(PathBuf::from(variable("OUT_DIR")).join("preload.so"));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    assert!(rustc.status().expect("rustc starts").success(), "the preloaded library does not compile");
    println!("cargo::rerun-if-changed=preload");
}
