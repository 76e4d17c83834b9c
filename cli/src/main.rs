//! The binary, which `build.rs` links as a shared object. All its code is in the library: rustc compiles an
//! executable's thread-locals in a way that a shared object cannot use.

const INTERPRETER: &str = concat!(env!("WAVEGRIND_INTERPRETER"), "\0");

/// Names the dynamic loader, which is what lets the kernel run a shared object.
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".interp")]
static INTERP: [u8; INTERPRETER.len()] = *INTERPRETER.as_bytes().first_chunk().unwrap();

fn main() -> std::process::ExitCode {
    wavegrind::main()
}
