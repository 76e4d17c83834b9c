//! What a check is.
//!
//! Most are just a [`Check`]. One that shares state between threads or launches is a [`KernelCheck`], which makes a
//! [`LaunchCheck`] for each launch, which makes a [`Check`] for each group in progress.

use crate::Context;
use crate::report::Verdict;
use std::marker::PhantomData;
use wavegrind_analysis::Analysis;
use wavegrind_execution::{AsyncCopy, Call, Dispatch, Event, Fault, StoredBits, UndefinedBits};
use wavegrind_findings::{Checks, Kind};
use wavegrind_ir::Op;

/// Follows one group at a time, and is reused for later ones. The methods are those of execution's `Listener`.
#[allow(unused_variables)]
pub trait Check {
    fn attach(&mut self, cx: &mut Context) {}

    /// This and the next two are only called after [`Context::follow_groups`].
    fn begin_group(&mut self, cx: &mut Context) {}

    fn end_wavefront(&mut self, cx: &mut Context) {}

    fn end_group(&mut self, cx: &mut Context) {}

    /// This and the next two are only called for the sites in which the check has an [`Interest`].
    fn access(&mut self, cx: &mut Context, event: &Event) {}

    fn call(&mut self, cx: &mut Context, call: Call) {}

    fn copied(&mut self, cx: &mut Context, copy: &AsyncCopy) {}

    fn fault(&mut self, cx: &mut Context, fault: &Fault) {}

    fn undefined_bits(&mut self, cx: &mut Context, call: Call, bits: UndefinedBits) -> StoredBits {
        StoredBits::StayUndefined
    }

    fn finish(&mut self) {}
}

/// For a launch check that needs to hear of no group.
impl Check for () {}

pub trait LaunchCheck: Sync {
    fn for_group(&self) -> Box<dyn Check + '_> {
        Box::new(())
    }

    /// Called when all its [`Check`]s have finished.
    fn conclude(&self, _verdict: &mut Verdict) {}
}

pub trait KernelCheck: Send + Sync {
    /// `op` is `None` for a loop's back-edge.
    fn interest(&self, _site: u32, _op: Option<&Op>) -> Interest {
        Interest::None
    }

    /// `None` if it has nothing to do in this launch.
    fn for_launch<'a>(&'a self, dispatch: &'a Dispatch<'a>, options: CheckOptions)
    -> Option<Box<dyn LaunchCheck + 'a>>;
}

/// What the user asks of the checks.
#[derive(Clone, Copy)]
pub struct CheckOptions {
    pub enabled: Checks,
    /// The program means to rely on lockstep within aligned runs of this many lanes. It is a power of two.
    pub lockstep: usize,
}

/// Whether a check wants to hear of a site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    None,
    /// Of its calls, and of its accesses to the allocations that the check [watches](Context::watch).
    WhereWatched,
    /// The same, and of all its accesses once the check [asks](Context::watch_in_order) for them.
    Everywhere,
}

/// A check's line in the list.
pub struct Registration {
    /// It runs if any of these is on.
    pub kinds: &'static [Kind],
    pub for_kernel: fn(&Analysis) -> Box<dyn KernelCheck>,
}

/// A check whose state, if it has any, is about one group.
pub trait SimpleCheck: Check + Default + 'static {
    const KINDS: &'static [Kind];

    /// Whether it wants to hear of the sites with this operation.
    fn wants(_op: &Op) -> bool {
        false
    }
}

impl Registration {
    pub const fn of<T: SimpleCheck>() -> Self {
        Self { kinds: T::KINDS, for_kernel: |_| Box::new(Stateless::<T>(PhantomData)) }
    }
}

/// Stands for a simple check at the levels at which that has no state.
struct Stateless<T>(PhantomData<fn() -> T>);

impl<T: SimpleCheck> KernelCheck for Stateless<T> {
    fn interest(&self, _: u32, op: Option<&Op>) -> Interest {
        if op.is_some_and(T::wants) { Interest::WhereWatched } else { Interest::None }
    }

    fn for_launch<'a>(&'a self, _: &'a Dispatch<'a>, _: CheckOptions) -> Option<Box<dyn LaunchCheck + 'a>> {
        Some(Box::new(Self(PhantomData)))
    }
}

impl<T: SimpleCheck> LaunchCheck for Stateless<T> {
    fn for_group(&self) -> Box<dyn Check + '_> {
        Box::new(T::default())
    }
}
