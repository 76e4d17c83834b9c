#![no_main]

#[path = "../../tests/e2e/fuzz/front.rs"]
mod front;
#[path = "../../tests/e2e/fuzz/spirv.rs"]
mod spirv;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_mutator!(|data: &mut [u8], size: usize, room: usize, seed: u32| {
    // Plain damage seldom gets past the lengths of the instructions.
    if seed % 8 != 0 && spirv::mutate(&mut data[..size], seed.into()).is_some() {
        return size;
    }
    fuzzer_mutate(data, size, room)
});

fuzz_target!(|module: &[u8]| front::check(module));
