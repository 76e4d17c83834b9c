#![no_main]

#[path = "../../tests/e2e/fuzz/forge.rs"]
mod forge;
#[path = "../../tests/e2e/fuzz/trace.rs"]
mod trace;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

/// How much one change may lengthen a record.
const GROWTH: usize = 16;

fn mutate(payload: &mut Vec<u8>) {
    let size = payload.len();
    let room = payload.len() + GROWTH;
    payload.resize(room, 0);
    let size = fuzzer_mutate(payload, size, room);
    payload.truncate(size);
}

fuzz_mutator!(|data: &mut [u8], size: usize, room: usize, seed: u32| {
    // One change in 32 is plain damage, for the headers and the checksums.
    match forge::forge(&data[..size], seed.into(), mutate).filter(|forged| forged.len() <= room && seed % 32 != 0) {
        Some(forged) => {
            data[..forged.len()].copy_from_slice(&forged);
            forged.len()
        }
        None => fuzzer_mutate(data, size, room),
    }
});

fuzz_target!(|bytes: &[u8]| trace::check(bytes));
