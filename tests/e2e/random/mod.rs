//! Seeded random kernels must give the same bytes as other compilers' code and as the interpreter, however wavegrind
//! runs them. They have no undefined behaviour and no races, so any finding is a false alarm.
//!
//! `RANDOM_KERNELS` sets how many are tried and `RANDOM_SEED` the first seed. `RANDOM_CONFIGURATIONS` limits how many
//! configurations each kernel runs in.

mod assignment;
mod batch;
mod configuration;
mod coverage;
mod expression;
mod kernel;
mod launch;
mod memory;
mod types;
mod vector;

use crate::support::{Sandbox, check_all};
use batch::Batch;
use configuration::Configuration;
use kernel::Kernel;

/// PoCL takes long to compile, so it gets one kernel for this many of clang's.
const POCL_SHARE: usize = 8;
/// The same for the interpreter, which takes long to run.
const INTERPRETER_SHARE: usize = 2;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect(name))
}

fn seeds() -> Vec<u64> {
    let first = setting("RANDOM_SEED").unwrap_or(0);
    Vec::from_iter(first..first + setting("RANDOM_KERNELS").unwrap_or(12))
}

/// `reference` gives the right output of a batch. It may use the OpenCL host, whose path it is given.
fn check_in_batches(seeds: &[u64], reference: impl Fn(&Batch, &str) -> Result<String, String> + Sync) {
    let sandbox = Sandbox::new();
    let opencl_host = sandbox.compile("tests/e2e/random/opencl_host.c", &[]);
    let configurations = Configuration::all();
    let per_batch = setting("RANDOM_CONFIGURATIONS").map_or(usize::MAX, |count| count as usize);
    let per_batch = per_batch.clamp(1, configurations.len());

    // Large batches cost less for each kernel, and small ones keep all cores busy in a short run.
    let batch_size = (seeds.len() / 25).clamp(6, 32);
    check_all(&Vec::from_iter(seeds.chunks(batch_size).enumerate()), |&(number, seeds)| {
        let batch = Batch::new(seeds);
        let expected = reference(&batch, &opencl_host)?;
        let mut in_turn = configurations.iter().cycle().skip(number * per_batch).take(per_batch);
        in_turn.try_for_each(|configuration| batch.compare(&opencl_host, &expected, configuration))
    });
}

/// It exports the work-item functions to the kernels.
fn native_host(sandbox: &Sandbox) -> String {
    sandbox.compile("tests/e2e/random/native_host.c", &["-rdynamic", "-Wl,--no-as-needed", "-ldl"])
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "clang cannot compile a kernel for this processor")]
fn kernels_agree_with_clang() {
    let sandbox = Sandbox::new();
    let native_host = native_host(&sandbox);
    check_in_batches(&seeds(), |batch, _| batch.run_natively(&native_host));
}

#[test]
fn kernels_agree_with_the_interpreter() {
    let seeds = seeds();
    check_in_batches(&seeds[..seeds.len().div_ceil(INTERPRETER_SHARE)], |batch, _| batch.interpret());
}

#[test]
fn kernels_with_barriers_agree_with_pocl() {
    let seeds = seeds();
    let exchanging = (seeds[0]..).filter(|&seed| Kernel::new(seed).exchanges);
    check_in_batches(&Vec::from_iter(exchanging.take(seeds.len().div_ceil(POCL_SHARE))), Batch::run_on_pocl);
}

#[test]
fn a_saved_kernel_is_launched_as_the_hosts_launch_it() {
    let sandbox = Sandbox::new();
    let native_host = native_host(&sandbox);
    let output = Batch::new(&[1]).run_natively(&native_host).unwrap();
    let launch = |expected: &str| {
        let saved = Kernel::new(1).save(&sandbox.path(""), expected.trim_end());
        sandbox.reported("launch", &[saved.to_str().unwrap()])
    };
    launch(&output).passes();
    launch(&output.replace('1', "2")).exits(1);
}
