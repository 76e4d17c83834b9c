//! Remembers the launches in which a buffer had no conflict, where its accesses do not depend on data.
//! A launch with the same sizes and integer arguments makes the same accesses, and needs no check.

use crate::run::Run;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

/// Enough for every pass of a large sort or transform. When it is full, a kernel starts again.
const MAX_PRECEDENTS: usize = 1024;

/// All that decides where one alias set's accesses go.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Circumstances(Vec<u64>);

impl Circumstances {
    pub fn new(run: &Run, aliases: &[usize]) -> Self {
        let (grid, function) = (run.grid, run.kernel.plan.function());
        let mut facts = vec![grid.dimensions.into(), aliases.len() as u64];
        facts.extend(grid.offset.into_iter().chain(grid.global).chain(grid.local.map(u64::from)));
        let floats = function.params().iter().filter(|&&param| function.ty(param).is_float());
        let floats: Vec<_> = floats.filter_map(|&param| run.kernel.plan.place(param)).collect();
        facts.extend(run.params.iter().filter(|(place, _)| !floats.contains(place)).map(|&(_, bits)| bits));
        for &allocation in aliases {
            let description = &run.descriptions[allocation];
            facts.extend([allocation as u64, description.start() as u64, description.size]);
            facts.extend([description.readable, description.writable].map(u64::from));
        }
        Self(facts)
    }
}

/// A forked child may find the lock held for ever, so no one waits for it.
#[derive(Default)]
pub struct Precedents(Mutex<FxHashSet<Circumstances>>);

impl Precedents {
    pub fn has(&self, circumstances: &Circumstances) -> bool {
        self.0.try_lock().is_some_and(|known| known.contains(circumstances))
    }

    pub fn add(&self, circumstances: &Circumstances) {
        if let Some(mut known) = self.0.try_lock() {
            if known.len() == MAX_PRECEDENTS {
                known.clear();
            }
            known.insert(circumstances.clone());
        }
    }
}
