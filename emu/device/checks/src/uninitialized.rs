//! `uninitialized`: an undefined bit decides a branch or an address, or what is computed from one is
//! stored to global memory or an image, or printed.
//!
//! Copies, padding, masked bits and discarded `select` arms are silent. A wholly undefined value that is copied to global
//! memory is a warning, also if it is widened or masked on the way. An error's bits count as defined from then on.
//!
//! Blind spots: memory that the host can write directly counts as defined, and so do the results of
//! sub-group and work-group functions. A comparison of floats, or by order of a word just as it was loaded, is
//! undefined if any of its bits is.

mod explain;
mod sources;

use crate::check::{Registration, SimpleCheck};
use crate::report::{Explanation, MemoryAccess, Names, Violation};
use crate::{Check, Context};
use sources::{Sources, UndefinedLoad};
use wavegrind_analysis::Transformation;
use wavegrind_execution::{AccessKind, Afterwards, Call, Operand, Target, UndefinedBits, lanes_where};
use wavegrind_findings::{Cause, Kind, Severity};
use wavegrind_ir::{AtomicOp, Op, Service, Space, Value, Values};

pub const CHECK: Registration = Registration::of::<Uninitialized>();

/// About how long it takes to count a violation.
const VIOLATION_NANOSECONDS: u64 = 100;

#[derive(Default)]
struct Uninitialized {
    sources: Sources,
}

impl SimpleCheck for Uninitialized {
    const KINDS: &[Kind] = &[Kind::Uninitialized];

    fn wants(op: &Op) -> bool {
        use Service::*;
        matches!(op, Op::Decide | Op::Service(Printf(_) | AsyncCopy { .. } | ImageRead(_) | ImageWrite(_)))
    }
}

impl Check for Uninitialized {
    fn call(&mut self, cx: &mut Context, call: Call) {
        self.sources.enter(cx.group);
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
            // It is a branch, called with the lanes whose condition is undefined.
            _ => self.report(
                cx,
                violation(cx, call, call.mask(), Cause::UndefinedCondition),
                &[call.arg(0).value()],
                |_| deed("branches on an undefined value", "this condition is undefined"),
            ),
        }
    }

    fn undefined_bits(&mut self, cx: &mut Context, call: Call, bits: UndefinedBits) -> Afterwards {
        self.sources.enter(cx.group);
        match bits {
            UndefinedBits::InAddress { lanes } => self.report_address(cx, call, lanes),
            UndefinedBits::Loaded { component, from } => {
                let load = UndefinedLoad { origin: call.origin(), from, bytes: call.element_bytes() as usize };
                self.sources.add_load(call.result(component).value(), load);
            }
            UndefinedBits::Stored { lanes, component, to } => return self.judge_store(cx, call, lanes, component, to),
            UndefinedBits::Combined { lane, word, were_in_word } => {
                return self.judge_atomic(cx, call, lane, word, were_in_word);
            }
            UndefinedBits::Copied { from, to, bytes } => return self.judge_copy(cx, call, from, to, bytes),
        }
        Afterwards::StayUndefined
    }
}

impl Uninitialized {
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
            self.report(cx, violation(cx, call, lanes, Cause::UndefinedOperand), &values, |_| {
                deed(format!("uses an undefined value as {role}"), "used here")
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
                    || self.sources.transformation(cx.group, channel.value(), image) == Transformation::Computed)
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
        self.report(cx, violation(cx, call, lanes, Cause::UndefinedAddress), &parts, |_| {
            deed("uses an undefined value as an index or pointer", "this address is undefined")
        });
    }

    fn judge_store(&mut self, cx: &mut Context, call: Call, lanes: u64, component: usize, to: Target) -> Afterwards {
        let value = call.arg(component).value();
        let transformation = self.sources.transformation(cx.group, value, to.allocation);
        let is_computed = transformation == Transformation::Computed;
        if !is_global(cx, to) {
            if is_computed {
                self.sources.note_computed_in(to.allocation);
            }
            return Afterwards::StayUndefined;
        }
        let (severity, what) = match is_computed {
            true => (Severity::Error, "a value computed from undefined bits"),
            false => (Severity::Warning, "an undefined value"),
        };
        let guilty = lanes_where(lanes, |lane| is_computed || is_more_than_a_partial_copy(call, lane, transformation));
        if guilty == 0 {
            return Afterwards::StayUndefined;
        }
        let access =
            cx.access_by(lanes.trailing_zeros() as usize, AccessKind::Store, to, call.element_bytes() as usize);
        let violation =
            Violation { severity, culprit: cx.first_of(lanes), ..violation(cx, call, guilty, Cause::UndefinedStore) };
        self.report(cx, violation, &[value], |names| Explanation {
            access: Some(access),
            ..deed(format!("stores {what} in {}", names.element(to, access.bytes)), "stored here")
        });
        afterwards(severity)
    }

    fn judge_atomic(
        &mut self,
        cx: &mut Context,
        call: Call,
        lane: usize,
        word: Target,
        were_in_word: bool,
    ) -> Afterwards {
        let Some(Op::Atomic(atomic)) = call.op() else { return Afterwards::StayUndefined };
        if !is_global(cx, word) {
            if !matches!(atomic.op, AtomicOp::Or | AtomicOp::Xor) {
                self.sources.note_computed_in(word.allocation);
            }
            return Afterwards::StayUndefined;
        }
        // Setting bits is harmless if the others are never looked at.
        let severity = if atomic.op == AtomicOp::Or { Severity::Warning } else { Severity::Error };
        let access = cx.access_by(lane, AccessKind::Atomic(atomic.op), word, call.element_bytes() as usize);
        let violation = Violation { severity, ..violation(cx, call, 1 << lane, Cause::UndefinedUpdate) };
        self.report(cx, violation, &Values::from_iter(call.args().map(Operand::value)), |names| {
            let how = if were_in_word { ", which was never written" } else { " with undefined bits" };
            Explanation { access: Some(access), ..deed(format!("{}{how}", names.action(access)), "updated here") }
        });
        afterwards(severity)
    }

    fn judge_copy(&self, cx: &mut Context, call: Call, from: Target, to: Target, bytes: usize) -> Afterwards {
        if !self.sources.holds_computed(from.allocation) {
            return Afterwards::StayUndefined;
        }
        cx.report(violation(cx, call, 1 << call.first_lane(), Cause::UndefinedStore), |names| {
            let mut explanation = Explanation {
                message: format!(
                    "this copy stores a value computed from undefined bits in {}",
                    names.element(to, bytes as u64)
                ),
                label: "copied here".into(),
                access: Some(MemoryAccess::new(None, AccessKind::Store, to, bytes)),
                ..Explanation::default()
            };
            explain::load(names, UndefinedLoad { origin: call.origin(), from, bytes }, true, &mut explanation);
            explanation
        });
        Afterwards::CountAsDefined
    }

    /// `describe` says what the culprit does with `values`. This adds where their undefined bits come from.
    fn report(
        &self,
        cx: &mut Context,
        violation: Violation,
        values: &[Value],
        describe: impl FnOnce(Names) -> Explanation,
    ) {
        let group = cx.group;
        group.add_effort(VIOLATION_NANOSECONDS);
        cx.report(violation, |names| {
            let mut explanation = describe(names);
            explanation.message = format!("{} {}", names.work_item(violation.culprit), explanation.message);
            let origins = self.sources.trace(group, values);
            match (origins.load, origins.variable) {
                (Some(load), _) => {
                    explain::load(names, load, self.sources.holds_computed(load.from.allocation), &mut explanation)
                }
                (None, Some(slot)) => explain::variable(names, slot, &mut explanation),
                (None, None) => {
                    explanation.help = Some("write the memory first, for instance with clEnqueueFillBuffer".into())
                }
            }
            explanation
        });
    }
}

fn violation(cx: &Context, call: Call, lanes: u64, cause: Cause) -> Violation {
    cx.violation(Kind::Uninitialized, call.origin(), lanes).because(cause)
}

fn deed(message: impl Into<String>, label: &str) -> Explanation {
    Explanation { message: message.into(), label: label.into(), ..Explanation::default() }
}

fn afterwards(reported: Severity) -> Afterwards {
    if reported == Severity::Error { Afterwards::CountAsDefined } else { Afterwards::StayUndefined }
}

fn is_global(cx: &Context, target: Target) -> bool {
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
