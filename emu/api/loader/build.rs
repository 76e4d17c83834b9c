//! Compiles the stand-in for `libOpenCL.so.1`, so that the tool can carry it inside its one file.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const EXPORTS: &str = "stand_in/exports.map";

fn main() {
    let variable = |name: &str| env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}"));
    let folder = PathBuf::from(variable("OUT_DIR"));
    let exports = fs::read_to_string(EXPORTS).expect("the list of exports is there");
    let names = Vec::from_iter(exports.split([' ', ';']).filter(|word| word.starts_with("cl")));
    let functions = folder.join("functions.rs");
    fs::write(&functions, format!("functions! {{ {} }}", names.join(" "))).expect("OUT_DIR is writable");

    // For a library, rustc would write a version script of its own, which has no symbol versions.
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["stand_in/lib.rs", "--edition=2024", "--crate-type=bin", "--crate-name=stand_in"]);
    rustc.args(["-Copt-level=s", "-Cpanic=abort", "-Cstrip=symbols"]).env("FUNCTIONS", functions);
    let script = format!("-Wl,--version-script={EXPORTS}");
    let links = ["-shared", "-nostartfiles", &script, "-Wl,-soname,libOpenCL.so.1", "-Wl,-rpath,$ORIGIN"];
    // Before glibc 2.34, `dlopen` is in a library of its own.
    let needed = ["-Wl,--no-as-needed", "-l:libdl.so.2"];
    rustc.args(links.into_iter().chain(needed).map(|argument| format!("-Clink-arg={argument}")));
    rustc.arg("--target").arg(variable("TARGET")).arg("-o").arg(folder.join("libOpenCL.so.1"));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    assert!(rustc.status().expect("rustc starts").success(), "the stand-in for libOpenCL does not compile");
    println!("cargo::rerun-if-changed=stand_in");
}
