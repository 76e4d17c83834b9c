//! What the debugger knows of one kernel, and keeps from launch to launch.

use crate::program::{Line, Program};
use crate::redefinitions::Redefinitions;
use crate::runner::Runner;
use crate::scene::Compiled;
use crate::search::Probes;
use anyhow::Result;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavegrind_engine::observer::Instrumented;
use wavegrind_engine::stepping::Symbols;

/// A kernel's builds for searches, by their probes and by whether they are for launches that depend on turns.
pub type ProbedBuilds = FxHashMap<(Probes, bool), Arc<Instrumented>>;

pub struct Kernel {
    pub symbols: Symbols,
    /// By site number.
    pub lines: Vec<Option<Line>>,
    pub compiled: Mutex<Compiled>,
    pub exposes_addresses: bool,
    pub redefinitions: Redefinitions,
    pub probed_builds: Mutex<ProbedBuilds>,
}

impl Kernel {
    pub fn new(runner: &Runner, program: &Program) -> Result<Self> {
        let symbols = runner.program.symbols(runner.kernel)?;
        let lines = symbols.statements.iter().map(|at| program.line(at.as_ref()?.point.origin.span)).collect();
        Ok(Self {
            symbols,
            lines,
            exposes_addresses: runner.program.exposes_addresses(runner.kernel)?,
            redefinitions: Redefinitions::new(program),
            compiled: Mutex::default(),
            probed_builds: Mutex::default(),
        })
    }
}
