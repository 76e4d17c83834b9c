#![no_main]

#[path = "../../tests/e2e/fuzz/calls/mod.rs"]
mod calls;

use std::sync::LazyLock;
use wavegrind_session::{Config, Counter, Folder, VARIABLE};

/// A run to join, which takes the findings and counts the driver's own failures.
static RUN: LazyLock<Folder> = LazyLock::new(|| {
    let devices = vec!["gfx906".into(), "tahiti".into()];
    let folder = Folder::create(&Config { devices, threads: 1, ..Config::default() }).unwrap();
    // SAFETY: the driver has started no thread yet, and the fuzzer's do not read the environment.
    unsafe { std::env::set_var(VARIABLE, folder.path()) };
    folder
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    LazyLock::force(&RUN);
    calls::check(input);
    assert_eq!(RUN.count(Counter::Failures), 0);
});
