//! Counts a repeated launch once.
//!
//! This is exact. What a launch does follows from its kernel, its sizes, its memory objects, the arguments that its branches
//! and addresses depend on and, if those depend on anything that it loads, the bytes that it can read.

use crate::count::{Counts, Signature};
use rustc_hash::FxHashMap;
use wavegrind_command::{Argument, Launch};
use wavegrind_engine::Workload;

/// How many launches' counts are kept.
const KEPT: usize = 1024;

/// Hashing this many bytes takes about as long as counting one statement.
const BYTES_PER_STATEMENT: u64 = 64;
/// Starting a launch takes about as long as counting this many.
const STATEMENTS_PER_LAUNCH: u64 = 256;

/// The bytes that a launch can read.
pub trait Inputs {
    fn size(&self) -> u64;
    fn each_piece(&self, take: &mut dyn FnMut(&[u8]));
}

#[derive(Default)]
pub struct Repeats {
    counts: FxHashMap<Signature, Counts>,
    /// By kernel: how many statements its latest launch has run.
    efforts: FxHashMap<usize, u64>,
}

impl Repeats {
    /// `None` if it would take longer to make than the launch takes to count. `kernel` is a position in the report.
    pub fn signature(
        &self,
        (process, kernel): (usize, usize),
        workload: &Workload,
        launch: &Launch,
        inputs: &dyn Inputs,
    ) -> Option<Signature> {
        let arguments = launch.arguments.iter().zip(&workload.steers);
        let matters = |&(argument, &steers): &(&Argument, &bool)| {
            steers || workload.follows_data || !matches!(argument, Argument::Bytes(_))
        };
        let arguments = Vec::from_iter(arguments.filter(matters));
        let mut hasher = blake3::Hasher::new();
        hasher.update(format!("{:?}", (process, kernel, launch.grid, arguments, &launch.indirect)).as_bytes());
        if workload.follows_data {
            self.efforts
                .get(&kernel)
                .filter(|&&effort| inputs.size() / BYTES_PER_STATEMENT <= effort + STATEMENTS_PER_LAUNCH)?;
            inputs.each_piece(&mut |bytes| _ = hasher.update(bytes));
        }
        Some(hasher.finalize())
    }

    pub fn counts(&self, signature: &Signature) -> Option<&Counts> {
        self.counts.get(signature)
    }

    pub fn remember(&mut self, kernel: usize, signature: Option<Signature>, counts: Counts) {
        self.efforts.insert(kernel, counts.statements.iter().map(|activity| activity.executions).sum());
        if self.counts.len() == KEPT {
            self.counts.clear();
        }
        self.counts.extend(signature.map(|signature| (signature, counts)));
    }
}
