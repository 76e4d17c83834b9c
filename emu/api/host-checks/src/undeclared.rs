//! `access-mode`: a kernel reaches an SVM block that is not an argument, and that `clSetKernelExecInfo` has not listed.
//!
//! Only those blocks are watched, so accesses to the others cost nothing.

use crate::footprint::host_address;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use wavegrind_engine::AccessKind;
use wavegrind_engine::observer::{Access, Layout, Observer, Sink};
use wavegrind_findings::{Finding, Kind, Location, Severity};

/// What one site has done to those blocks.
#[derive(Clone, Copy)]
struct Tally {
    /// The first of them.
    object: usize,
    writes: bool,
    count: u64,
}

/// By site.
type Tallies = BTreeMap<u32, Tally>;

fn add(tallies: &mut Tallies, site: u32, new: Tally) {
    let tally = tallies.entry(site).or_insert(Tally { count: 0, ..new });
    tally.object = tally.object.min(new.object);
    tally.count += new.count;
}

/// Watches one launch.
pub struct UndeclaredBlocks {
    starts: FxHashSet<usize>,
    layout: OnceLock<Layout>,
    tallies: Mutex<Tallies>,
}

impl UndeclaredBlocks {
    /// Takes their addresses. `None` if there are none.
    pub fn new(starts: impl Iterator<Item = usize>) -> Option<Self> {
        let starts = FxHashSet::from_iter(starts);
        (!starts.is_empty()).then(|| Self { starts, layout: OnceLock::new(), tallies: Mutex::default() })
    }

    pub fn findings(&self, kernel: &str) -> Vec<Finding> {
        let Some(layout) = self.layout.get() else { return Vec::new() };
        let finding = |(&site, tally): (&u32, &Tally)| {
            let verb = if tally.writes { "writes" } else { "reads" };
            let size = layout.objects[tally.object].size;
            let message = format!("the kernel {verb} a {size}-byte SVM block that the host has not declared to it");
            let place = layout.sites.get(site as usize).cloned().flatten();
            let statement = place.iter().flat_map(|at| at.text.split_whitespace()).collect::<String>();
            Finding {
                count: tally.count,
                kernel: Some(kernel.into()),
                signature: Some(format!("undeclared block {statement}")),
                locations: Vec::from_iter(place.map(|at| Location { label: format!("this {verb} it"), ..at })),
                notes: vec![
                    "a driver need only bring a launch the blocks that its arguments and that list name".into(),
                ],
                help: Some(
                    "list all such blocks in one call of clSetKernelExecInfo with CL_KERNEL_EXEC_INFO_SVM_PTRS".into(),
                ),
                ..Finding::new(Kind::AccessMode, Severity::Error, message)
            }
        };
        self.tallies.lock().unwrap_or_else(PoisonError::into_inner).iter().map(finding).collect()
    }
}

impl Observer for UndeclaredBlocks {
    fn begin(&self, layout: Layout) {
        self.layout.get_or_init(|| layout);
        // A launch that is being recorded may be run twice.
        self.tallies.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        let layout = self.layout.get().expect("a launch begins before it makes sinks");
        Box::new(Counter { blocks: self, layout, tallies: Tallies::new() })
    }
}

struct Counter<'a> {
    blocks: &'a UndeclaredBlocks,
    layout: &'a Layout,
    tallies: Tallies,
}

impl Sink for Counter<'_> {
    fn wants(&self, object: usize) -> bool {
        host_address(self.layout, object).is_some_and(|start| self.blocks.starts.contains(&start))
    }

    fn access(&mut self, access: &Access) {
        if !access.faulty && self.wants(access.object) {
            let writes = !matches!(access.mode, AccessKind::Load);
            let count = access.mask.count_ones().into();
            add(&mut self.tallies, access.site, Tally { object: access.object, writes, count });
        }
    }
}

impl Drop for Counter<'_> {
    fn drop(&mut self) {
        let mut all = self.blocks.tallies.lock().unwrap_or_else(PoisonError::into_inner);
        self.tallies.iter().for_each(|(&site, &tally)| add(&mut all, site, tally));
    }
}
