//! Links the binary as a shared object that can also be run, so that one installed file is both the tool and the ICD.

use std::env;
use std::path::PathBuf;

/// All that an ICD loader looks up by name.
const EXPORTS: [&str; 2] = ["clIcdGetPlatformIDsKHR", "clGetExtensionFunctionAddress"];

fn main() {
    let target = ["ARCH", "OS", "ENV"].map(|part| env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default());
    let interpreter = match target.each_ref().map(String::as_str) {
        ["x86_64", "linux", "gnu"] => "/lib64/ld-linux-x86-64.so.2",
        ["aarch64", "linux", "gnu"] => "/lib/ld-linux-aarch64.so.1",
        _ => return println!("cargo::error=wavegrind needs Linux with glibc, on x86-64 or AArch64"),
    };
    println!("cargo::rustc-env=WAVEGRIND_INTERPRETER={interpreter}");

    let script = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR")).join("exports.map");
    let exports = format!("{{ global: {}; local: *; }};\n", EXPORTS.join("; "));
    std::fs::write(&script, exports).expect("OUT_DIR is writable");

    let fixed = ["-shared", "-l:Scrt1.o", "-Wl,-e,_start", "-Wl,-Bsymbolic", "-Wl,-z,defs", "-Wl,-z,nodelete"];
    let kept = EXPORTS.map(|symbol| format!("-Wl,-u,{symbol}"));
    let version_script = format!("-Wl,--version-script={}", script.display());
    for argument in fixed.map(String::from).into_iter().chain(kept).chain([version_script]) {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
