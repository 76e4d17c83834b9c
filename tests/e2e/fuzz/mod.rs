//! What the targets in `fuzz/` do with an input. Here they get a few seeded inputs.

mod calls;
mod forge;
mod front;
mod llvm;
mod spirv;
mod trace;

use crate::support::{Sandbox, files, repository};

/// The trace with one byte of one record changed, and checksums to match.
pub fn forged(trace: &[u8], seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(!seed);
    let change = |payload: &mut Vec<u8>| {
        let at = random.usize(..payload.len());
        payload[at] = [0, 1, 127, random.u8(..)][random.usize(..4)];
    };
    forge::forge(trace, seed, change).unwrap()
}

#[test]
fn any_source_builds_or_is_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    for path in files("tests/kernels", "cl") {
        let mut source = std::fs::read(path).unwrap();
        source.remove(random.usize(..source.len()));
        front::check(&source);
    }
}

#[test]
fn any_module_builds_or_is_refused() {
    let sandbox = Sandbox::new();
    for path in files("tests/spirv", "clcpp") {
        crate::spirv::compile(&sandbox, &path, "-g -O0 -DCHECK(c)=*failed|=!(c)");
        let intact = std::fs::read(sandbox.path("k.spv")).unwrap();
        for seed in 0..300 {
            let mut module = intact.clone();
            spirv::mutate(&mut module, seed);
            front::check(&module);
        }
    }
}

#[test]
fn any_llvm_ir_builds_or_is_refused() {
    let intact = include_str!("kernel.ll");
    assert!(llvm::check(intact.as_bytes()));
    let words = Vec::from_iter(intact.split_inclusive([' ', ',', '(', ')', '\n']));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut changed = words.clone();
        changed[random.usize(..words.len())] = words[random.usize(..words.len())];
        llvm::check(changed.concat().as_bytes());
    }
}

#[test]
fn any_trace_is_read_or_refused() {
    let intact = std::fs::read(repository("traces/sub-matrix.trace")).unwrap();
    (0..50).for_each(|seed| trace::check(&forged(&intact, seed)));
    // One of its writes has 2^44 rows, in a buffer of 512 bytes.
    trace::check(include_bytes!("endless-rows.trace"));
}

/// The calls start the driver in their process, so the test runs itself again under the tool.
#[test]
fn any_calls_succeed_or_fail() {
    if std::env::var_os(wavegrind_session::VARIABLE).is_none() {
        let own = std::env::current_exe().unwrap();
        let program = [own.to_str().unwrap(), "--exact", "fuzz::any_calls_succeed_or_fail"];
        Sandbox::new().run(&["--device", "gfx906,tahiti"], &program).exits(1).says("use-after-release");
        return;
    }
    let mut random = fastrand::Rng::with_seed(1);
    // Zeros are the ordinary choices, without which few calls would get past their checks.
    let mut byte = || if random.bool() { 0 } else { random.u8(..) };
    (0..50).for_each(|_| calls::check(&[(); 1000].map(|()| byte())));
}
