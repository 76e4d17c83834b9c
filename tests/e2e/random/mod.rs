//! Seeded random kernels must give the same bytes as PoCL, however wavegrind runs them.
//!
//! `RANDOM_KERNELS` sets how many are tried and `RANDOM_SEED` the first seed.

mod expression;
mod generator;
mod indices;

use crate::support::{Outcome, Sandbox, check_all};
use generator::Kernel;
use std::path::Path;

const PRELUDE: &str = include_str!("prelude.cl");
const KERNELS_PER_BUILD: usize = 8;

/// Device, checks and threads.
const VARIANTS: [[&str; 3]; 4] =
    [["gfx906", "all", "2"], ["gfx906", "none", "1"], ["gfx1100", "all", "1"], ["gfx1100", "none", "2"]];

fn seeds() -> std::ops::Range<u64> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().expect(name));
    let first = setting("RANDOM_SEED", 0);
    first..first + setting("RANDOM_KERNELS", 32)
}

#[test]
fn random_kernels_agree_with_pocl() {
    let kernels: Vec<Kernel> = seeds().map(generator::kernel).collect();
    let sandbox = Sandbox::new();
    let host = sandbox.compile("tests/e2e/random/host.c", &[]);
    check_all(&kernels.chunks(KERNELS_PER_BUILD).collect::<Vec<_>>(), |batch| compare(&host, batch));
}

fn launch_line(Kernel { seed, local: [x, y], groups: [across, down], .. }: &Kernel) -> String {
    format!("k_{seed} {} {} {x} {y}\n", x * across, y * down)
}

fn compare(host: &str, batch: &[Kernel]) -> Result<(), String> {
    let sandbox = Sandbox::new();
    sandbox.write("random.cl", batch.iter().fold(PRELUDE.to_owned(), |text, kernel| text + &kernel.source));
    sandbox.write("launches", batch.iter().map(launch_line).collect::<String>());
    let program = [host, "random.cl", "launches"];

    let mut pocl = sandbox.command(host);
    pocl.env("OCL_ICD_VENDORS", "pocl.icd").env("POCL_CACHE_DIR", sandbox.path("cache"));
    let expected = Outcome::of(pocl.env("POCL_WORK_GROUP_METHOD", "loops").args(&program[1..]).arg("reference"));
    if let Some(kernel) = batch.get(expected.stdout.lines().count()) {
        return Err(format!("PoCL fails on seed {}; {}\n{}", kernel.seed, keep(kernel), expected.stderr));
    }

    for [device, checks, threads] in VARIANTS {
        let options = ["--device", device, "--checks", checks, "--threads", threads];
        let actual = sandbox.run(&options, &program);
        let mut lines = actual.stdout.lines();
        let wrong = batch.iter().zip(expected.stdout.lines()).find(|&(_, line)| lines.next() != Some(line));
        if let Some((kernel, _)) = wrong {
            return Err(format!("seed {} differs with {options:?}; {}\n{}", kernel.seed, keep(kernel), actual.stderr));
        }
        if actual.status != 0 || !actual.findings().is_empty() {
            return Err(format!("the seeds from {} fail with {options:?}:\n{}", batch[0].seed, actual.stderr));
        }
    }
    Ok(())
}

/// Saves a kernel where it outlives the test.
fn keep(kernel: &Kernel) -> String {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{}.cl", kernel.seed));
    std::fs::write(&path, format!("// {}{PRELUDE}{}", launch_line(kernel), kernel.source)).unwrap();
    format!("it is saved as {}", path.display())
}
