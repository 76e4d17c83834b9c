//! Loads, stores and atomics, a wavefront at a time.
//!
//! If one test of the index's range shows that all lanes are aligned and inside one allocation, the
//! access is an [`Event`] and takes a fast path. If not, each lane is judged on its own and becomes
//! an event of its own. Either way, checks see accesses only through [`observe`].
#![allow(unsafe_code)]

pub mod atomic;
pub mod lane;
mod packed;
pub mod private;
mod shared;
mod transfer;
pub mod window;

use crate::allocation::{Backing, watch};
use crate::checks::{async_copy, bounds, race};
use crate::frame::Frame;
use crate::group::Group;
use crate::observer;
use crate::program::caught;
use crate::site::{Call, Site, typed};
use std::ffi::c_void;
use transfer::Transfer;
use wavegrind_codegen::{Handler, Place, Plan, Summary, Taint, abi};
use wavegrind_ir::{AtomicOp, Inst, MAX_LANES, Op, Space, Value};
use wavegrind_simd::{Cpu, widest};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Load,
    Store,
    Atomic(AtomicOp),
}

impl Mode {
    pub fn reads(self) -> bool {
        !matches!(self, Self::Store | Self::Atomic(AtomicOp::Store))
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Load | Self::Atomic(AtomicOp::Load))
    }

    pub fn verb(self) -> &'static str {
        match (self.reads(), self.writes()) {
            (true, true) => "updates",
            (true, false) => "reads",
            _ => "writes",
        }
    }
}

/// What it takes to tell whether an access lies inside its allocation, and is aligned.
#[derive(Clone, Copy, Default)]
pub struct Geometry {
    scale: u32,
    /// The least index that extends to the same 64-bit number.
    floor: i32,
    /// Of all components together.
    pub bytes: u32,
    pub align: u32,
    /// How far past an aligned address it should lie.
    skew: u32,
}

/// What is known of an access before it runs.
#[derive(Clone, Default)]
pub struct AccessSite {
    /// The frame offset of the index's summary; 0 if the pointer is uniform.
    summary: u32,
    /// The first of `homes`.
    home: u32,
    /// Where a packed handler passes what it cannot do: the first to the one with shadows, and that to the general one.
    behind: [Option<Handler>; 2],
    pub geometry: Geometry,
    pub transfer: Transfer,
    /// Whether this variant follows undefined bits in its address, and in its components.
    address_tainted: bool,
    values_tainted: bool,
    /// Whether what it loads is uniform.
    scalar: bool,
    /// The watchers that need to see it.
    pub watch: u8,
    pub mode: Mode,
    private: bool,
    pub aggregate: bool,
    pub element_bytes: u32,
    /// The index with its shadow, and whether it extends as a signed number.
    index: Option<(Place, Place, bool)>,
    uniform_parts_tainted: bool,
    /// The values that make up the address.
    pub parts: smallvec::SmallVec<[Value; 3]>,
}

impl AccessSite {
    pub fn new(plan: &Plan, inst: &Inst, taint: &Taint) -> Self {
        let values = if inst.results.is_empty() { &inst.args[1..] } else { &inst.results[..] };
        let element_bytes = plan.function().ty(values[0]).bits() / 8;
        let (mode, align, skew, aggregate) = match inst.op {
            Op::Load(access) => (Mode::Load, access.align, access.skew, access.aggregate),
            Op::Store(access) => (Mode::Store, access.align, access.skew, access.aggregate),
            Op::Atomic(atomic) => (Mode::Atomic(atomic.op), element_bytes, 0, false),
            _ => unreachable!("{:?} is no access", inst.op),
        };
        let home = |&value: &Value| plan.place(value).and_then(Place::offset).unwrap_or(0);
        let indexing = plan.indexing(inst.args[0]);
        let parts = indexing.map_or(inst.args[..1].into(), |parts| [parts.base, parts.addend, parts.index].into());
        let parts: smallvec::SmallVec<[Value; 3]> = parts;
        let site = Self {
            home: home(&values[0]),
            behind: [None; 2],
            summary: indexing.map_or(0, |parts| home(&parts.summary)),
            geometry: Geometry {
                scale: indexing.map_or(0, |parts| parts.scale),
                floor: if indexing.is_some_and(|parts| parts.signed) { i32::MIN } else { 0 },
                bytes: element_bytes * values.len() as u32,
                align: align.max(1),
                skew,
            },
            transfer: Transfer::new(mode == Mode::Store, element_bytes, values.iter().map(home).collect()),
            address_tainted: parts.iter().any(|&part| taint.has(part)),
            values_tainted: inst.args[1..].iter().chain(&inst.results).any(|&value| taint.has(value)),
            scalar: !plan.is_varying(values[0]),
            watch: u8::MAX,
            mode,
            private: inst.op.accessed_space() == Some(Space::Private),
            aggregate,
            element_bytes,
            index: indexing.and_then(|parts| {
                Some((plan.place(parts.index)?, plan.shadow_place(parts.index, taint), parts.signed))
            }),
            uniform_parts_tainted: parts.iter().take(2).any(|&part| taint.has(part)),
            parts,
        };
        let general = Some(general_handler(&site));
        Self { behind: [packed::handlers(&site)[1].or(general), general], ..site }
    }

    #[inline(always)]
    fn stores_undefined(&self, call: Call) -> bool {
        self.values_tainted && call.site.args.iter().any(|arg| call.frame.any(arg.shadow, call.mask))
    }

    /// The lanes whose address has undefined bits.
    fn undefined_addresses(&self, call: Call) -> u64 {
        match self.index {
            _ if self.uniform_parts_tainted && call.frame.get(Place::Scalar(abi::ADDRESS_SHADOW), 0) != 0 => call.mask,
            Some((_, shadow, _)) if call.frame.any(shadow, call.mask) => call.frame.nonzero(shadow, call.mask),
            _ => 0,
        }
    }
}

/// The uniform parts of an address.
#[derive(Clone, Copy)]
pub struct Uniform {
    base: u64,
    addend: u32,
}

/// Some lanes' accesses to one allocation, all of them inside it.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub allocation: usize,
    pub mask: u64,
    /// Lane `n` is at byte `origin + scale * index.lanes[n]`.
    pub origin: i64,
    pub scale: i64,
    pub index: &'a Summary,
}

impl Event<'_> {
    pub fn of_lane(allocation: usize, offset: i64, lane: usize) -> Self {
        Self { allocation, mask: 1 << lane, origin: offset, scale: 0, index: &Summary::ZERO }
    }

    #[inline(always)]
    pub fn offset(&self, lane: usize) -> usize {
        (self.origin + self.scale * i64::from(self.index.lanes[lane % MAX_LANES])) as usize
    }

    /// The distance between neighbouring lanes of a regular chunk.
    #[inline(always)]
    pub fn stride(&self) -> i64 {
        self.scale * i64::from(self.index.step)
    }
}

/// Shows an event to the checks that watch its allocation, before it takes effect.
#[inline(always)]
fn observe(group: &mut Group, call: Call, event: &Event) {
    show_to(u8::MAX, group, call, event);
}

#[inline(always)]
fn show_to(watchers: u8, group: &mut Group, call: Call, event: &Event) {
    let watchers = watchers & group.allocations[event.allocation].watch & call.site.access.watch;
    if watchers != 0 {
        show_watched(watchers, group, call.site, call.frame, call.mask, event);
    }
}

/// Takes the call in pieces, which stay in registers.
#[inline(never)]
fn show_watched(watchers: u8, group: &mut Group, site: &Site, frame: Frame, mask: u64, event: &Event) {
    let call = Call { site, frame, mask };
    let shown = caught(|| {
        if watchers & watch::OBSERVER != 0 {
            observer::show_event(group, call, event);
        }
        if watchers & watch::ASYNC_COPY != 0 {
            async_copy::observe(group, call, event);
        }
        // Last, as it may carry out a store early.
        if watchers & (watch::RACE | watch::SYNC) != 0 {
            race::observe(group, call, event, watchers);
        }
        Ok(())
    });
    shown.unwrap_or_else(|error| group.fail(error));
}

/// The kind of memory that a fast path handles, and how many bytes of an allocation it may touch.
trait Path {
    fn limit(allocation: &crate::allocation::Allocation) -> u64;

    /// Returns as a handler does.
    fn access<C: Cpu>(group: &mut Group, call: Call, event: &Event, uniform: Uniform) -> u32;
}

/// The event, if one test shows that every lane of `index` is in order. `limit` is given the allocation's number.
#[inline(always)]
fn locate<'a>(
    group: &Group,
    call: Call,
    index: &'a Summary,
    uniform: Uniform,
    limit: impl Fn(usize) -> u64,
) -> Option<Event<'a>> {
    locate_as(call.site.access.geometry, group, call.mask, index, uniform, limit)
}

#[inline(always)]
fn locate_as<'a>(
    site: Geometry,
    group: &Group,
    mask: u64,
    index: &'a Summary,
    uniform: Uniform,
    limit: impl Fn(usize) -> u64,
) -> Option<Event<'a>> {
    let (scale, addend) = (i64::from(site.scale), uniform.addend as i32);
    let least = index.min.checked_add(addend).filter(|&least| least >= site.floor && !index.scattered)?;
    let most = index.max.checked_add(addend)?;
    let (allocation, offset) = abi::split_pointer(uniform.base.wrapping_add_signed(index.base.wrapping_mul(scale)));
    let (found, first) = (group.allocations.get(allocation)?, offset + i64::from(least) * scale);
    let inside = first >= 0 && offset + i64::from(most) * scale + i64::from(site.bytes) <= limit(allocation) as i64;
    let spacing = (i64::from(index.spacing) * scale) as u64;
    let aligned =
        (found.address.wrapping_add_signed(first - i64::from(site.skew)) | spacing) & u64::from(site.align - 1) == 0;
    (inside && aligned).then_some(Event { allocation, mask, origin: offset + i64::from(addend) * scale, scale, index })
}

/// The event, if the flags of its buffer are all that is wrong with it; reports those. Cards do not enforce
/// the flags, so programs break them over whole buffers, which would take too long lane by lane.
#[cold]
fn locate_forbidden<'a>(group: &mut Group, call: Call, index: &'a Summary, uniform: Uniform) -> Option<Event<'a>> {
    let site = &call.site.access;
    // The others may still go lane by lane, and would be counted twice.
    let stays_fast = site.mode == Mode::Load || (site.mode == Mode::Store && !site.stores_undefined(call));
    let event = locate(group, call, index, uniform, |number| {
        let description = &group.run.descriptions[number];
        let is_eligible = stays_fast && !site.private && group.allocations[number].watch & watch::OBSERVER == 0;
        match description.backing {
            Backing::Storage(..) if is_eligible && !description.drops(site.mode) => description.size,
            _ => 0,
        }
    })?;
    let attempt = lane::attempt(call, uniform, call.mask.trailing_zeros() as usize);
    group.guarded(call, |group| {
        bounds::judge_mode(group, call.site.origin, attempt, call.mask);
        Ok(false)
    });
    Some(event)
}

#[inline(always)]
fn address<'a>(call: Call<'a>, base: u64, addend: u32) -> (&'a Summary, Uniform) {
    match call.site.access.summary {
        0 => (&Summary::ZERO, Uniform { base, addend: 0 }),
        // SAFETY: the plan keeps the summary there, and nothing writes it during the access.
        offset => (unsafe { &*call.frame.at::<Summary>(offset) }, Uniform { base, addend }),
    }
}

#[inline(always)]
fn handle<C: Cpu, P: Path>(group: &mut Group, call: Call, base: u64, addend: u32) -> u32 {
    let site = &call.site.access;
    let (index, uniform) = address(call, base, addend);
    if site.address_tainted && site.undefined_addresses(call) != 0 {
        return lane::access(group, call, uniform);
    }
    // The summary may cover lanes that are not active here, and those may be anywhere.
    let fewer;
    let limit = |number: usize| P::limit(&group.allocations[number]);
    let event = match locate(group, call, index, uniform, limit) {
        Some(event) => event,
        None => {
            fewer = index.within(call.mask);
            let event = locate(group, call, &fewer, uniform, limit);
            let Some(event) = event.or_else(|| locate_forbidden(group, call, &fewer, uniform)) else {
                return lane::access(group, call, uniform);
            };
            event
        }
    };
    P::access::<C>(group, call, &event, uniform)
}

macro_rules! handler {
    ($path:ty) => {
        widest!(<C> |group: *mut c_void, site: *const c_void, frame: *mut u8, mask: u64, base: u64, addend: u32| -> u32 {
            // SAFETY: only generated code calls handlers.
            let (group, call) = unsafe { typed(group, site, frame, mask) };
            handle::<C, $path>(group, call, base, addend)
        })
    };
}

macro_rules! by_element {
    ($site:expr, $($path:ident)::+) => {
        match $site.element_bytes {
            1 => handler!($($path)::+<u8>),
            2 => handler!($($path)::+<u16>),
            4 => handler!($($path)::+<u32>),
            _ => handler!($($path)::+<u64>),
        }
    };
}

pub fn handler(site: &AccessSite) -> Handler {
    packed::handlers(site)[0].unwrap_or_else(|| general_handler(site))
}

fn general_handler(site: &AccessSite) -> Handler {
    match (site.mode, site.private) {
        (Mode::Atomic(_), _) => handler!(atomic::Update),
        (Mode::Load, false) if site.scalar => by_element!(site, shared::UniformLoad),
        (Mode::Load, false) => handler!(shared::Load),
        (Mode::Store, false) => handler!(shared::Store),
        (Mode::Load, true) => by_element!(site, private::Load),
        (Mode::Store, true) => by_element!(site, private::Store),
    }
}
