//! `uninitialized`: an undefined bit decides a branch or an address, is printed, or goes into a result. If it comes from a
//! shuffle, the kind is `sub-group`.
//!
//! Copies, padding, masked bits and discarded `select` arms are silent. A store to global memory of what is computed from
//! undefined bits *stains* its bytes, and its finding waits until those are used. So does that of a wholly undefined value which
//! is only copied, widened or masked, and is a warning. Images and memory that the host reaches directly keep no stains, so
//! there the finding comes at once.
//!
//! Blind spot: memory that the host can write directly counts as defined. A comparison of floats, or by order of a word just as
//! it was loaded, is undefined if any of its bits is.

mod explain;
mod tracker;

use crate::check::{Registration, SimpleCheck};
use crate::report::{Explanation, MemoryAccess, Names, Subject, Violation};
use crate::{Check, Context};
use std::hash::{DefaultHasher, Hash, Hasher};
use tracker::{OriginTracker, UndefinedLoad, UndefinedOrigins, UndefinedShuffle};
use wavegrind_analysis::Transformation;
use wavegrind_execution::{AccessKind, Backing, Call, Operand, PointerTarget, StoredBits, UndefinedBits, lanes_where};
use wavegrind_findings::{Cause, Kind, Severity};
use wavegrind_ir::{AtomicOp, Hazard, Op, Service, Space, Terminator, Value, Values, lanes_of};
use wavegrind_memory::Stain;

pub const CHECK: Registration = Registration::of::<Uninitialized>();

/// About how long it takes to count a violation.
const VIOLATION_NANOSECONDS: u64 = 100;

#[derive(Default)]
struct Uninitialized {
    tracker: OriginTracker,
}

impl SimpleCheck for Uninitialized {
    const KINDS: &[Kind] = &[Kind::Uninitialized, Kind::SubGroup];

    fn wants(op: &Op) -> bool {
        use Service::*;
        matches!(
            op,
            Op::Decide
                | Op::Guard(Hazard::Shuffle)
                | Op::Service(Printf(_) | AsyncCopy { .. } | ImageRead(_) | ImageWrite(_))
        )
    }
}

impl Check for Uninitialized {
    fn call(&mut self, cx: &mut Context, call: Call) {
        self.tracker.enter(cx.group);
        match call.op() {
            Some(Op::Service(Service::Printf(_))) => {
                self.check_operands(cx, call, call.args(), "an argument of printf")
            }
            Some(Op::Service(Service::AsyncCopy { .. })) => {
                self.check_operands(cx, call, call.args().take(5), "an argument of a copy")
            }
            Some(Op::Service(Service::ImageRead(_))) => {
                self.check_operands(cx, call, call.args().skip(1), "an image coordinate")
            }
            Some(Op::Service(Service::ImageWrite(_))) => {
                self.check_operands(cx, call, call.args().take(4).skip(1), "an image coordinate");
                self.check_texel(cx, call);
            }
            Some(Op::Guard(_)) => self.note_shuffle(cx, call),
            _ => self.check_branch(cx, call),
        }
    }

    fn undefined_bits(&mut self, cx: &mut Context, call: Call, bits: UndefinedBits) -> StoredBits {
        self.tracker.enter(cx.group);
        match bits {
            UndefinedBits::InAddress { lanes } => self.report_address(cx, call, lanes),
            UndefinedBits::Loaded { component, from, stains } => {
                let load = UndefinedLoad { origin: call.origin(), from, bytes: call.element_bytes() as usize, stains };
                self.tracker.add_load(call.result(component).value(), load);
            }
            UndefinedBits::Stored { lanes, component, to } => return self.check_store(cx, call, lanes, component, to),
            UndefinedBits::Combined { lane, word, were_in_word } => {
                return self.check_atomic(cx, call, lane, word, were_in_word);
            }
            UndefinedBits::Copied { from, to, bytes } => return self.check_copy(cx, call, from, to, bytes),
        }
        StoredBits::StayUndefined
    }
}

impl Uninitialized {
    /// The guard's operands are the shuffle's result and its lane.
    fn note_shuffle(&mut self, cx: &Context, call: Call) {
        let source = |lane| call.arg(2).get(lane);
        let is_absent = |&lane: &usize| call.mask().unbounded_shr(source(lane) as u32) & 1 == 0;
        if let Some(lane) = lanes_of(call.arg(1).undefined_lanes()).find(is_absent) {
            let exists = cx.group.running_wavefront().lanes().unbounded_shr(source(lane) as u32) & 1 != 0;
            let shuffle = UndefinedShuffle { origin: call.origin(), lane, source: source(lane) as i32, exists };
            self.tracker.add_shuffle(call.arg(1).value(), shuffle);
        }
    }

    /// It is called with the lanes whose condition is undefined.
    fn check_branch(&self, cx: &mut Context, call: Call) {
        let condition = call.arg(0).value();
        let origins = self.tracker.trace(cx.group, &[condition]);
        let mut violation = as_use(violation(cx, call, call.mask(), Cause::UndefinedCondition), origins);
        // In a maximum over shuffles, the last lanes compare what they take from nowhere, and nothing uses their results.
        if let Some(shuffle) = origins.shuffle.filter(|_| origins.blames_shuffle() && origins.load.is_none()) {
            let kernel = &cx.group.dispatch().analysis().prepared;
            let block = &kernel.function.blocks[kernel.sites[call.site_number() as usize].block];
            if !matches!(block.terminator, Terminator::Branch(own, _) if own == condition) {
                // It has become selects, which pass the undefined bits on.
                return;
            }
            if !shuffle.exists {
                violation = violation.warning();
            }
        }
        self.report(cx, violation, origins, |_| {
            describe_use("branches on an undefined value", "this condition is undefined")
        });
    }

    /// Checks operands that a service acts on; `role` says what they are.
    fn check_operands<'a>(
        &self,
        cx: &mut Context,
        call: Call,
        operands: impl Iterator<Item = Operand<'a>> + Clone,
        role: &str,
    ) {
        if let lanes @ 1.. = operands.clone().fold(0, |lanes, operand| lanes | operand.undefined_lanes()) {
            let values = Values::from_iter(operands.map(Operand::value));
            self.report_use(cx, violation(cx, call, lanes, Cause::UndefinedOperand), &values, |_| {
                describe_use(format!("uses an undefined value as {role}"), "used here")
            });
        }
    }

    /// Checks the channels that an image keeps. All but the first may be left unset, like a vector's components.
    fn check_texel(&mut self, cx: &mut Context, call: Call) {
        const FIRST_CHANNEL: usize = 4;
        let Some((image, layout)) = cx.group.dispatch().image(call.first_arg(0)) else { return };
        let kept = (0..4).filter(|channel| layout.format.order().channels().contains(channel));
        for (position, channel) in kept.map(|channel| call.arg(FIRST_CHANNEL + channel)).enumerate() {
            if channel.undefined_lanes() != 0
                && (position == 0
                    || self.tracker.of_stored(cx.group, channel.value(), image).transformation
                        == Transformation::Computed)
            {
                return self.check_operands(cx, call, [channel].into_iter(), "a texel");
            }
        }
    }

    fn report_address(&self, cx: &mut Context, call: Call, lanes: u64) {
        let kernel = &cx.group.dispatch().analysis().prepared;
        let Some(inst) = &kernel.sites[call.site_number() as usize].inst else { return };
        let pointer = inst.args[0];
        let parts = kernel.indexing(pointer).map_or([pointer; 3], |parts| [parts.base, parts.addend, parts.index]);
        self.report_use(cx, violation(cx, call, lanes, Cause::UndefinedAddress), &parts, |_| {
            describe_use("uses an undefined value as an index or pointer", "this address is undefined")
        });
    }

    fn check_store(
        &mut self,
        cx: &mut Context,
        call: Call,
        lanes: u64,
        component: usize,
        to: PointerTarget,
    ) -> StoredBits {
        let origins = self.tracker.of_stored(cx.group, call.arg(component).value(), to.allocation);
        let is_computed = origins.transformation == Transformation::Computed;
        if !is_global(cx, to) {
            self.tracker.note_stored(to.allocation, origins);
            return StoredBits::StayUndefined;
        }
        let (severity, what) = match is_computed {
            true => (Severity::Error, "a value computed from undefined bits"),
            false => (Severity::Warning, "an undefined value"),
        };
        let faulty =
            lanes_where(lanes, |lane| is_computed || is_more_than_a_partial_copy(call, lane, origins.transformation));
        if faulty == 0 {
            return StoredBits::StayUndefined;
        }
        let access =
            cx.access_by(lanes.trailing_zeros() as usize, AccessKind::Store, to, call.element_bytes() as usize);
        let violation =
            Violation { severity, culprit: cx.first_of(lanes), ..violation(cx, call, faulty, Cause::UndefinedStore) };
        self.report_store(cx, violation, origins, to, |names| Explanation {
            access: Some(access),
            ..describe_use(format!("stores {what} in {}", names.element(to, access.bytes)), "stored here")
        })
    }

    fn check_atomic(
        &mut self,
        cx: &mut Context,
        call: Call,
        lane: usize,
        word: PointerTarget,
        were_in_word: bool,
    ) -> StoredBits {
        let Some(Op::Atomic(atomic)) = call.op() else { return StoredBits::StayUndefined };
        let bytes = call.element_bytes() as usize;
        let mut origins = self.tracker.trace(cx.group, &Values::from_iter(call.args().map(Operand::value)));
        if !is_global(cx, word) {
            if !matches!(atomic.op, AtomicOp::Or | AtomicOp::Xor) {
                self.tracker.note_stored(
                    word.allocation,
                    UndefinedOrigins { transformation: Transformation::Computed, ..origins },
                );
            }
            return StoredBits::StayUndefined;
        }
        if were_in_word {
            let stains = cx.group.stains_at([word], bytes);
            origins.stain = stains.stain.or(origins.stain);
            origins.has_fresh_source |= stains.has_unstained;
        }
        // Setting bits is harmless if the others are never looked at.
        let severity = if atomic.op == AtomicOp::Or { Severity::Warning } else { Severity::Error };
        let access = cx.access_by(lane, AccessKind::Atomic(atomic.op), word, bytes);
        let violation = Violation { severity, ..violation(cx, call, 1 << lane, Cause::UndefinedUpdate) };
        self.report_store(cx, violation, origins, word, |names| {
            let how = if were_in_word { ", which was never written" } else { " with undefined bits" };
            Explanation {
                access: Some(access),
                ..describe_use(format!("{}{how}", names.action(access)), "updated here")
            }
        })
    }

    fn check_copy(
        &mut self,
        cx: &mut Context,
        call: Call,
        from: PointerTarget,
        to: PointerTarget,
        bytes: usize,
    ) -> StoredBits {
        let stains = cx.group.stains_at([from], bytes);
        let origins = self.tracker.of_load(UndefinedLoad { origin: call.origin(), from, bytes, stains });
        if !is_global(cx, to) {
            self.tracker.note_stored(to.allocation, origins);
        }
        if !is_global(cx, to) || origins.transformation != Transformation::Computed {
            return StoredBits::StayUndefined;
        }
        let violation = violation(cx, call, 1 << call.first_lane(), Cause::UndefinedStore);
        self.report_store(cx, violation, origins, to, |names| {
            let element = names.element(to, bytes as u64);
            Explanation {
                access: Some(MemoryAccess::new(None, AccessKind::Store, to, bytes)),
                ..describe_use(format!("copies a value computed from undefined bits to {element}"), "copied here")
            }
        })
    }

    /// For a violation that puts undefined bits in global memory. Its finding waits, if the memory can keep a stain.
    fn report_store(
        &self,
        cx: &mut Context,
        violation: Violation,
        origins: UndefinedOrigins,
        to: PointerTarget,
        describe: impl FnOnce(Names) -> Explanation,
    ) -> StoredBits {
        let dispatch = cx.group.dispatch();
        let is_computed = violation.severity == Severity::Error;
        let backing = &dispatch.allocations()[to.allocation].backing;
        if !matches!(backing, Backing::Storage(storage, _) if !storage.host_writes_directly()) {
            self.report(cx, as_use(violation, origins), origins, describe);
            return StoredBits::CountAsDefined;
        }
        // The first store stays to blame, unless this one makes things worse.
        if let Some(inherited) = origins.stain_to_blame().filter(|stain| stain.is_computed || !is_computed) {
            return StoredBits::Stained(inherited);
        }
        let mut hasher = DefaultHasher::new();
        (dispatch.kernel().serial, violation.origin, is_computed, origins.blames_shuffle()).hash(&mut hasher);
        let stain = Stain { id: hasher.finish(), is_computed };
        self.report(cx, Violation { subject: Subject::Leaves(stain), ..violation }, origins, describe);
        StoredBits::Stained(stain)
    }

    /// For a violation that acts on `values`.
    fn report_use(
        &self,
        cx: &mut Context,
        violation: Violation,
        values: &[Value],
        describe: impl FnOnce(Names) -> Explanation,
    ) {
        let origins = self.tracker.trace(cx.group, values);
        self.report(cx, as_use(violation, origins), origins, describe);
    }

    /// `describe` says what the culprit does. This adds where the undefined bits come from.
    fn report(
        &self,
        cx: &mut Context,
        mut violation: Violation,
        origins: UndefinedOrigins,
        describe: impl FnOnce(Names) -> Explanation,
    ) {
        cx.group.add_effort(VIOLATION_NANOSECONDS);
        if origins.blames_shuffle() && cx.looks_for(Kind::SubGroup) {
            violation = Violation { kind: Kind::SubGroup, ..violation.because(Cause::InactiveLane) };
        }
        cx.report(violation, |names| {
            let mut explanation = describe(names);
            explanation.message = format!("{} {}", names.work_item(violation.culprit), explanation.message);
            explanation.help = Some(names.words().advice.unwritten_memory.into());
            match (origins.load, origins.variable) {
                (_, Some(slot)) if origins.shuffle.is_some() => explain::variable(names, slot, &mut explanation),
                (Some(load), _) => explain::load(names, load, origins.is_loaded_as_computed, &mut explanation),
                (None, Some(slot)) => explain::variable(names, slot, &mut explanation),
                (None, None) => {}
            }
            if let Some(shuffle) = origins.shuffle {
                explain::shuffle(names, shuffle, origins.blames_shuffle(), &mut explanation);
            }
            explanation
        });
    }
}

fn as_use(violation: Violation, origins: UndefinedOrigins) -> Violation {
    Violation { subject: origins.stain_to_blame().map_or(Subject::None, Subject::Uses), ..violation }
}

fn violation(cx: &Context, call: Call, lanes: u64, cause: Cause) -> Violation {
    cx.violation(Kind::Uninitialized, call.origin(), lanes).because(cause)
}

fn describe_use(message: impl Into<String>, label: &str) -> Explanation {
    Explanation { message: message.into(), label: label.into(), ..Explanation::default() }
}

fn is_global(cx: &Context, target: PointerTarget) -> bool {
    cx.group.dispatch().allocations()[target.allocation].space == Space::Global
}

/// Whether a lane's store of undefined bits is more than the copy of a struct or a vector that is partly set.
fn is_more_than_a_partial_copy(call: Call, lane: usize, transformation: Transformation) -> bool {
    let is_aggregate = matches!(call.op(), Some(Op::Store(access)) if access.aggregate);
    let all_bits = u64::MAX >> (64 - 8 * call.element_bytes());
    let is_reshaped =
        call.args().len() == 1 && matches!(transformation, Transformation::Trimmed | Transformation::Merged);
    !is_aggregate && (is_reshaped || call.args().all(|component| component.undefined_bits(lane) == all_bits))
}
