//! `aliasing`: a byte is written, and reached through two arguments that must lie apart. Those are a `restrict` pointer and
//! any other, or a `read_only` and a `write_only` image.
//!
//! It is the bytes that count, so one buffer may be passed twice for two different parts. Order does not, as a compiler or a
//! cache may change that. Only arguments that overlap are watched.
//!
//! Blind spot: `restrict` on a variable, or on a parameter of a function that is no kernel.

use crate::check::{Interest, KernelCheck, Registration};
use crate::report::{Explanation, MemoryAccess, Remark, Subject, Violation};
use crate::{Check, CheckOptions, Context, LaunchCheck};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use wavegrind_analysis::{Analysis, Root};
use wavegrind_execution::{AccessKind, Allocation, Backing, Dispatch, Event, PointerTarget};
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{CType, ImageAccess, KernelParam, Op, Service, Space, lanes_of};

pub const CHECK: Registration =
    Registration { kinds: &[Kind::Aliasing], for_kernel: |analysis| Box::new(DisjointParams::new(analysis)) };

/// How many bytes a word of a bitmap stands for.
const BLOCK: usize = u64::BITS as usize;

/// The pairs of parameters that must lie apart, each in both orders.
struct DisjointParams(Vec<(usize, usize)>);

impl DisjointParams {
    fn new(analysis: &Analysis) -> Self {
        let params = &analysis.source().params;
        let pairs = (0..params.len()).flat_map(|one| (0..params.len()).map(move |other| (one, other)));
        Self(pairs.filter(|&(one, other)| one != other && must_lie_apart(&params[one], &params[other])).collect())
    }
}

fn must_lie_apart(one: &KernelParam, other: &KernelParam) -> bool {
    match (&one.ty, &other.ty) {
        (CType::Image(_, own), CType::Image(_, theirs)) => [own, theirs].contains(&&ImageAccess::ReadOnly),
        (CType::Pointer(_), CType::Pointer(_)) => one.is_restrict || other.is_restrict,
        _ => false,
    }
}

impl KernelCheck for DisjointParams {
    fn interest(&self, _: u32, op: Option<&Op>) -> Interest {
        let reaches_arguments = |op: &Op| match op.accessed_space() {
            Some(space) => !matches!(space, Space::Local | Space::Private),
            None => {
                matches!(op, Op::Service(Service::ImageRead(_) | Service::ImageWrite(_) | Service::AsyncCopy { .. }))
            }
        };
        if !self.0.is_empty() && op.is_some_and(reaches_arguments) { Interest::WhereWatched } else { Interest::None }
    }

    fn for_launch<'a>(&'a self, dispatch: &'a Dispatch<'a>, _: CheckOptions) -> Option<Box<dyn LaunchCheck + 'a>> {
        self.0.first()?;
        let allocations = dispatch.allocations();
        let mut by_param = vec![0; dispatch.analysis().source().params.len()];
        for (number, allocation) in allocations.iter().enumerate() {
            if let Root::Param(param) = allocation.root {
                by_param[param] = number;
            }
        }
        let mut arguments = Vec::<Argument>::new();
        for (own, other) in self.0.iter().map(|&(own, other)| (by_param[own], by_param[other])) {
            if !may_conflict(&allocations[own], &allocations[other]) {
                continue;
            }
            if arguments.last().is_none_or(|last| last.allocation != own) {
                arguments.push(Argument::new(own, host_bytes(&allocations[own])));
            }
            arguments.last_mut()?.rivals.push(other);
        }
        (!arguments.is_empty()).then(|| Box::new(Overlapping(arguments)) as _)
    }
}

/// By the host's addresses, which also show two buffers on one host array.
fn host_bytes(allocation: &Allocation) -> Range<usize> {
    let Backing::Storage(storage, offset) = &allocation.backing else { return 0..0 };
    let start = storage.host_address() + offset;
    start..start + allocation.size as usize
}

fn may_conflict(one: &Allocation, other: &Allocation) -> bool {
    let [own, theirs] = [one, other].map(host_bytes);
    let are_used = [one, other].iter().all(|allocation| allocation.usage.reads || allocation.usage.writes);
    are_used && (one.usage.writes || other.usage.writes) && own.start < theirs.end && theirs.start < own.end
}

/// The bytes of one block that have been read, or written.
#[derive(Default)]
struct Touched {
    bytes: AtomicU64,
    /// That of the latest access which added some.
    site: AtomicU32,
}

struct Argument {
    allocation: usize,
    start: usize,
    /// The allocations that it must lie apart from, and overlaps.
    rivals: Vec<usize>,
    /// For each block, what has been read and what has been written.
    blocks: Box<[[Touched; 2]]>,
}

impl Argument {
    fn new(allocation: usize, bytes: Range<usize>) -> Self {
        let blocks = (bytes.start / BLOCK..bytes.end.div_ceil(BLOCK)).map(|_| Default::default()).collect();
        Self { allocation, start: bytes.start, rivals: Vec::new(), blocks }
    }

    fn touched(&self, block: usize, writes: bool) -> Option<&Touched> {
        Some(&self.blocks.get(block.checked_sub(self.start / BLOCK)?)?[usize::from(writes)])
    }
}

/// An earlier access through another argument.
struct Conflict {
    target: PointerTarget,
    site: u32,
    writes: bool,
}

struct Overlapping(Vec<Argument>);

impl Overlapping {
    fn argument(&self, allocation: usize) -> Option<&Argument> {
        self.0.iter().find(|argument| argument.allocation == allocation)
    }

    /// Notes an access to some bytes of a block. Of two threads that conflict, at least the later sees the other's bits.
    fn touch(&self, own: &Argument, block: usize, bytes: u64, site: u32, writes: bool) -> Option<Conflict> {
        let touched = own.touched(block, writes)?;
        if touched.bytes.load(SeqCst) & bytes != bytes {
            touched.site.store(site, Relaxed);
            touched.bytes.fetch_or(bytes, SeqCst);
        }
        own.rivals.iter().filter_map(|&rival| self.argument(rival)).find_map(|rival| {
            [true, false].into_iter().filter(|&theirs| theirs || writes).find_map(|theirs| {
                let touched = rival.touched(block, theirs)?;
                let first = lanes_of(touched.bytes.load(SeqCst) & bytes).next()?;
                let target = PointerTarget {
                    allocation: rival.allocation,
                    offset: (block * BLOCK + first - rival.start) as i64,
                };
                Some(Conflict { target, site: touched.site.load(Relaxed), writes: theirs })
            })
        })
    }
}

impl LaunchCheck for Overlapping {
    fn for_group(&self) -> Box<dyn Check + '_> {
        Box::new(self)
    }
}

impl Check for &Overlapping {
    fn attach(&mut self, cx: &mut Context) {
        self.0.iter().for_each(|argument| cx.watch(argument.allocation));
    }

    fn access(&mut self, cx: &mut Context, event: &Event) {
        let footprint = event.footprint();
        let Some(own) = self.argument(footprint.allocation) else { return };
        let touch = |block, bytes| self.touch(own, block, bytes, event.call().site_number(), event.kind().writes());
        let blocks_of = |lane| blocks(own.start + footprint.offset(lane), event.bytes());
        // Neighbouring lanes mostly share a block. Only a conflict makes it matter which lane has which bytes.
        let mut has_conflict = false;
        let mut open = (0, 0);
        for (block, bytes) in lanes_of(footprint.mask).flat_map(blocks_of) {
            if block != open.0 {
                has_conflict |= touch(open.0, open.1).is_some();
                open = (block, 0);
            }
            open.1 |= bytes;
        }
        if touch(open.0, open.1).is_none() && !has_conflict {
            return;
        }
        let mut first = None;
        let mut faulty = 0;
        for lane in lanes_of(footprint.mask) {
            if let Some(conflict) = blocks_of(lane).find_map(|(block, bytes)| touch(block, bytes)) {
                first.get_or_insert(conflict);
                faulty |= 1 << lane;
            }
        }
        first.into_iter().for_each(|conflict| report(cx, event, faulty, conflict));
    }
}

/// Each block that some bytes lie in, with a bit for each of them.
fn blocks(start: usize, length: usize) -> impl Iterator<Item = (usize, u64)> {
    let end = start + length;
    (start / BLOCK..end.div_ceil(BLOCK)).map(move |block| {
        let before = start.saturating_sub(block * BLOCK);
        let after = ((block + 1) * BLOCK).saturating_sub(end);
        (block, u64::MAX << before & u64::MAX >> after)
    })
}

fn report(cx: &mut Context, event: &Event, lanes: u64, conflict: Conflict) {
    let dispatch = cx.group.dispatch();
    let lane = lanes.trailing_zeros() as usize;
    let own = cx.access_by(lane, event.kind(), event.footprint().target(lane), event.bytes());
    let kind = if conflict.writes { AccessKind::Store } else { AccessKind::Load };
    let other = MemoryAccess::new(None, kind, conflict.target, event.bytes());
    let subject = Subject::Allocation(conflict.target.allocation);
    let violation = Violation { subject, ..cx.violation(Kind::Aliasing, event.call().origin(), lanes) };
    let (violation, rule, help) = match dispatch.allocations()[own.target.allocation].image {
        // Cards give the right texels as long as each work-item reads only its own. Any other case is a race too.
        Some(_) => (
            violation.because(Cause::ImageInPlace).warning(),
            "a kernel may not write an image that it reads as `read_only`",
            "write to a second image, or pass one `read_write` image",
        ),
        None => (
            violation.because(Cause::Restrict),
            "`restrict` promises that what is written is reached through no other argument",
            "pass different buffers, or take `restrict` away",
        ),
    };
    cx.report(violation, |names| {
        let origin = dispatch.analysis().prepared.sites[conflict.site as usize].origin;
        let earlier = Remark { origin, label: names.action(other), access: Some(other) };
        let declaration = names
            .declared_at(own.target.allocation)
            .map(|at| Remark::new(at, "it shares memory with another argument"));
        let who = names.work_item(violation.culprit);
        Explanation {
            message: format!("{who} {}, which is also {}", names.action(own), names.element(other.target, other.bytes)),
            label: names.action(own),
            access: Some(own),
            elsewhere: [earlier].into_iter().chain(declaration).collect(),
            notes: vec![rule.into()],
            help: Some(help.into()),
        }
    });
}
