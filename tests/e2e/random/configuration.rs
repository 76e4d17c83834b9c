//! The ways of running a kernel that must not change its results.

use crate::support::DEVICES;
use wavegrind_simd::InstructionSet;

pub struct Configuration {
    pub instruction_set: InstructionSet,
    device: &'static str,
    checks: &'static str,
    threads: &'static str,
}

impl Configuration {
    /// Both wavefront widths with checks on and off, and 32-bit pointers, on each instruction set that this CPU has.
    pub fn all() -> Vec<Self> {
        let [wide, narrow] = DEVICES;
        let settings = [
            (wide, "all", "2"),
            (wide, "none", "1"),
            (narrow, "all", "1"),
            (narrow, "none", "2"),
            ("tahiti", "all", "2"),
        ];
        let with_set = |instruction_set| {
            settings.map(|(device, checks, threads)| Self { instruction_set, device, checks, threads })
        };
        InstructionSet::available().flat_map(with_set).collect()
    }

    pub fn options(&self) -> [&'static str; 6] {
        ["--device", self.device, "--checks", self.checks, "--threads", self.threads]
    }
}
