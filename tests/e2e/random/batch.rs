//! Runs some kernels on a reference and on wavegrind. They are built together, which is cheaper.

use super::configuration::Configuration;
use super::kernel::Kernel;
use super::launch::{PRELUDE, inputs};
use crate::interpreter;
use crate::support::{DEVICES, INSTRUCTION_SET, Outcome, Sandbox, WAVEGRIND, repository};
use std::path::Path;

pub struct Batch {
    kernels: Vec<Kernel>,
    sandbox: Sandbox,
}

impl Batch {
    pub fn new(seeds: &[u64]) -> Self {
        let kernels = Vec::from_iter(seeds.iter().copied().map(Kernel::new));
        let sandbox = Sandbox::new();
        sandbox.write("kernels.cl", kernels.iter().fold(PRELUDE.to_owned(), |text, kernel| text + &kernel.source));
        sandbox.write("launches", String::from_iter(kernels.iter().map(Kernel::launch_line)));
        sandbox.write("inputs", Vec::from_iter(inputs().as_flattened().iter().flat_map(|word| word.to_le_bytes())));
        Self { kernels, sandbox }
    }

    /// The output of clang's native code, a line for each kernel.
    pub fn run_natively(&self, native_host: &str) -> Result<String, String> {
        // Without optimisation clang is quickest, and stays closest to the source.
        let mut clang = self.sandbox.command("clang");
        clang.args(["-x", "cl", "-cl-std=CL1.2", "-cl-no-stdinc", "-O0", "-w", "-DREFERENCE", "-include"]);
        clang.arg(repository("tests/e2e/random/native_builtins.cl"));
        clang.args(["kernels.cl", "-fPIC", "-shared", "-lm", "-o", "kernels.so"]);
        self.output_of("clang", Outcome::of(&mut clang))?;
        self.output_of("clang's code", Outcome::of(&mut self.sandbox.command(native_host)))
    }

    pub fn run_on_pocl(&self, opencl_host: &str) -> Result<String, String> {
        let mut host = self.sandbox.command(opencl_host);
        host.env("OCL_ICD_VENDORS", "pocl.icd").env("POCL_CACHE_DIR", self.sandbox.path("cache"));
        self.output_of("PoCL", Outcome::of(host.env("POCL_WORK_GROUP_METHOD", "loops").arg("reference")))
    }

    /// Fails unless the interpreter can run every kernel.
    pub fn interpret(&self) -> Result<String, String> {
        let module = interpreter::build(DEVICES[0], &self.sandbox.read("kernels.cl"), "-w");
        let line =
            |kernel: &Kernel| kernel.interpret(&module).map_err(|error| format!("seed {}: {error}", kernel.seed));
        self.kernels.iter().map(line).collect()
    }

    fn output_of(&self, reference: &str, outcome: Outcome) -> Result<String, String> {
        match outcome.status {
            0 => Ok(outcome.stdout),
            _ => Err(format!("{reference} fails on the seeds from {}:\n{}", self.kernels[0].seed, outcome.stderr)),
        }
    }

    /// Holds wavegrind to a reference's output.
    pub fn compare(&self, opencl_host: &str, expected: &str, configuration: &Configuration) -> Result<(), String> {
        assert_eq!(expected.lines().count(), self.kernels.len());
        let set = configuration.instruction_set.name();
        let options = configuration.options();
        let mut wavegrind = self.sandbox.command(WAVEGRIND);
        wavegrind.env(INSTRUCTION_SET, set).args(["run", "--fail-on", "warning"]).args(options).arg(opencl_host);
        let how = format!("{INSTRUCTION_SET}={set} wavegrind launch {}", options.join(" "));
        self.judge(&Outcome::of(&mut wavegrind), expected, &how)
    }

    /// Saves each kernel that differs or has a finding. `how` is the command that runs a saved one in the same way.
    fn judge(&self, actual: &Outcome, expected: &str, how: &str) -> Result<(), String> {
        let mut complaints = Vec::new();
        let mut actual_lines = actual.stdout.lines();
        for (kernel, expected_line) in self.kernels.iter().zip(expected.lines()) {
            let actual_line = actual_lines.next();
            let fault = match actual_line {
                None => "does not run",
                Some(line) if line != expected_line => "differs",
                Some(_) if actual.stderr.contains(&format!("`k_{}`", kernel.seed)) => "has a false alarm",
                Some(_) => continue,
            };
            let saved = kernel.save(Path::new(env!("CARGO_TARGET_TMPDIR")), expected_line);
            complaints.push(format!("seed {} {fault}: {how} {}", kernel.seed, saved.display()));
            if actual_line.is_none() {
                break;
            }
        }
        if complaints.is_empty() && actual.status == 0 {
            return Ok(());
        }
        Err(format!("among the seeds from {}:\n{}\n{}", self.kernels[0].seed, complaints.join("\n"), actual.stderr))
    }
}
