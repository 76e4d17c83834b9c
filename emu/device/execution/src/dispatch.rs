//! One launch in progress: what all its groups share.

mod arguments;

use crate::address_index::AddressIndex;
use crate::kernel::Compiled;
use crate::shadows::HeldShadows;
use crate::{
    Allocation, Backing, Completion, Error, Kernel, Launch, ListenerFactory, Printed, RunOptions, Variables, schedule,
};
use arguments::Bindings;
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wavegrind_analysis::{Analysis, Grid, Shortcut};
use wavegrind_codegen::Variant;
use wavegrind_ir::{self as ir, MAX_GROUP_SIZE, Value};
use wavegrind_schedule::{Order, Schedule};
use wavegrind_threads::Team;

pub struct Dispatch<'a> {
    kernel: &'a Kernel,
    grid: Grid,
    order: Order,
    options: RunOptions,
    bindings: Bindings,
    pub(crate) by_address: OnceLock<AddressIndex>,
    pub(crate) shadows: HeldShadows,
    pub(crate) printed: Mutex<Printed>,
    /// It is held for each access at a serialised site.
    pub(crate) turn: Mutex<()>,
    is_halted: AtomicBool,
    pub(crate) is_parallel: AtomicBool,
}

impl<'a> Dispatch<'a> {
    /// Fails if the launch does not fit the kernel. `variables` are those of the kernel's module.
    pub fn new(
        kernel: &'a Kernel,
        variables: &Variables,
        launch: &Launch,
        mut options: RunOptions,
    ) -> Result<Self, Error> {
        let groups = count_groups(&launch.grid)?;
        let start = options.groups.start.min(groups);
        options.groups = start..options.groups.end.clamp(start, groups);
        let bindings = Bindings::new(kernel, variables, launch, options.local_granule)?;
        Ok(Self {
            kernel,
            grid: launch.grid,
            order: options.schedule.groups(groups),
            options,
            shadows: HeldShadows::new(bindings.allocations.len()),
            bindings,
            by_address: OnceLock::new(),
            printed: Mutex::default(),
            turn: Mutex::default(),
            is_halted: AtomicBool::new(false),
            is_parallel: AtomicBool::new(false),
        })
    }

    /// Runs the chosen groups to their end. The calling thread takes part.
    pub fn run(&self, listeners: &dyn ListenerFactory) -> Result<Completion, Error> {
        self.first_variant()?;
        schedule::run(self, listeners)?;
        Ok(Completion { printed: std::mem::take(&mut *self.printed.lock()), was_halted: self.is_halted() })
    }

    #[inline]
    pub fn kernel(&self) -> &'a Kernel {
        self.kernel
    }

    #[inline]
    pub fn analysis(&self) -> &'a Analysis {
        self.kernel.analysis()
    }

    #[inline]
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// By number.
    #[inline]
    pub fn allocations(&self) -> &[Allocation] {
        &self.bindings.allocations
    }

    /// The bits of the kernel's parameters.
    pub fn params(&self) -> &[(Value, u64)] {
        &self.bindings.params
    }

    /// The size of a group's local memory.
    #[inline]
    pub fn local_bytes(&self) -> usize {
        self.bindings.local_bytes as usize
    }

    #[inline]
    pub fn target(&self) -> ir::Target {
        self.analysis().module.target
    }

    /// How many lanes a wavefront has.
    #[inline]
    pub fn width(&self) -> usize {
        self.target().wavefront_width as usize
    }

    /// In a group of the full size.
    pub fn wavefronts_per_group(&self) -> usize {
        (self.grid.local.iter().product::<u32>() as usize).div_ceil(self.width())
    }

    pub fn group_count(&self) -> u64 {
        self.grid.groups().iter().product()
    }

    #[inline]
    pub fn schedule(&self) -> Schedule {
        self.options.schedule
    }

    /// The number of the group that starts at a position of the schedule.
    #[inline]
    pub(crate) fn group_at(&self, position: u64) -> u64 {
        self.order.at(position)
    }

    pub(crate) fn position_of(&self, group: u64) -> u64 {
        self.order.position_of(group)
    }

    /// How many of its groups the card holds at once.
    pub fn resident_groups(&self) -> u64 {
        self.options.capacity.groups(self.wavefronts_per_group() as u32, self.bindings.local_bytes)
    }

    /// The positions of the groups that are to run.
    pub fn chosen_groups(&self) -> Range<u64> {
        self.options.groups.clone()
    }

    /// Whether several threads work on it.
    #[inline]
    pub fn is_parallel(&self) -> bool {
        self.is_parallel.load(Relaxed)
    }

    #[inline]
    pub fn is_halted(&self) -> bool {
        self.is_halted.load(Relaxed)
    }

    /// Ends it early. Each group stops at the end of its turn.
    pub(crate) fn halt(&self) {
        self.is_halted.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn options(&self) -> &RunOptions {
        &self.options
    }

    #[inline]
    pub(crate) fn tracks_undefined_bits(&self) -> bool {
        self.options.tracks_undefined_bits
    }

    /// The variant that a wavefront starts in.
    #[inline]
    pub(crate) fn first_variant(&self) -> Result<&'a Compiled, Error> {
        let may_be_optimistic = || {
            self.analysis().shortcuts.allow(Shortcut::OptimisticCode)
                && !self.kernel.has_met_undefined_bits.load(Relaxed)
        };
        self.kernel.compiled(match self.tracks_undefined_bits() {
            false => Variant::Plain,
            true if may_be_optimistic() => Variant::Optimistic,
            true => Variant::Precise,
        })
    }
}

impl Drop for Dispatch<'_> {
    /// Lets go of the shadows, and frees those that are no longer needed.
    fn drop(&mut self) {
        self.shadows = HeldShadows::new(0);
        for allocation in self.allocations() {
            let Backing::Storage(storage, start) = &allocation.backing else { continue };
            if self.tracks_undefined_bits() {
                storage.definedness().settle(Team::allowed(self.options.threads));
            } else if allocation.usage.writes {
                // Nobody has noted which bytes were written, so none may count as undefined later.
                storage.definedness().define(*start..start + allocation.size as usize);
            }
        }
    }
}

/// Fails if the groups are empty, too large or too many.
fn count_groups(grid: &Grid) -> Result<u64, Error> {
    let product = |axes: [u64; 3]| axes.into_iter().try_fold(1, u64::checked_mul);
    if !product(grid.local.map(u64::from)).is_some_and(|size| (1..=MAX_GROUP_SIZE).contains(&size)) {
        return Err(Error::Refused(format!("a work-group cannot have the size {:?}", grid.local)));
    }
    product(grid.groups())
        .filter(|&count| count < 1 << 62)
        .ok_or_else(|| Error::Refused(format!("the global size {:?} has too many work-groups", grid.global)))
}
