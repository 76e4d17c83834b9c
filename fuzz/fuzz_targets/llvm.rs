#![no_main]

#[allow(dead_code, reason = "only what judges a build is needed")]
#[path = "../../tests/e2e/fuzz/front.rs"]
mod front;
#[path = "../../tests/e2e/fuzz/llvm.rs"]
mod llvm;

libfuzzer_sys::fuzz_target!(|text: &[u8]| _ = llvm::check(text));
