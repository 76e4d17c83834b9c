//! `access-mode`: a kernel reaches a block of SVM or USM that is not an argument, and that `clSetKernelExecInfo` has not listed.
//!
//! Only those blocks are watched, so accesses to the others cost nothing.

use crate::footprint::host_address;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use wavegrind_engine::AccessKind;
use wavegrind_engine::observer::{Access, Layout, Observer, Sink};
use wavegrind_findings::{Finding, Kind, Location, Severity};

/// The part of the API that a block comes from, whose words findings use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockFamily {
    Svm,
    Usm,
}

impl BlockFamily {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Svm => "SVM block",
            Self::Usm => "USM block",
        }
    }

    fn how_to_declare(self) -> &'static str {
        match self {
            Self::Svm => "list all such blocks in one call of clSetKernelExecInfo with CL_KERNEL_EXEC_INFO_SVM_PTRS",
            Self::Usm => {
                "turn on indirect access with clSetKernelExecInfo, or list the block in CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL"
            }
        }
    }
}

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
    starts: FxHashMap<usize, BlockFamily>,
    layout: OnceLock<Layout>,
    tallies: Mutex<Tallies>,
}

impl UndeclaredBlocks {
    /// Takes the host addresses of their bytes. `None` if there are none.
    pub fn new(starts: impl Iterator<Item = (usize, BlockFamily)>) -> Option<Self> {
        let starts = FxHashMap::from_iter(starts);
        (!starts.is_empty()).then(|| Self { starts, layout: OnceLock::new(), tallies: Mutex::default() })
    }

    pub fn findings(&self, kernel: &str) -> Vec<Finding> {
        let Some(layout) = self.layout.get() else { return Vec::new() };
        let finding = |(&site, tally): (&u32, &Tally)| {
            let verb = if tally.writes { "writes" } else { "reads" };
            let size = layout.objects[tally.object].size;
            let family = host_address(layout, tally.object).map_or(BlockFamily::Svm, |start| self.starts[&start]);
            let noun = family.noun();
            let message = format!("the kernel {verb} a {size}-byte {noun} that the host has not declared to it");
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
                help: Some(family.how_to_declare().into()),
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
        host_address(self.layout, object).is_some_and(|start| self.blocks.starts.contains_key(&start))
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
