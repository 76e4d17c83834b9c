#![no_main]

#[path = "../../tests/e2e/fuzz/front.rs"]
mod front;

libfuzzer_sys::fuzz_target!(|source: &[u8]| front::check(source));
