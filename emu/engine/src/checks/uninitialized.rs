//! `uninitialized`: an undefined bit decides a branch or an address, or what is computed from one is
//! stored to global memory.
//!
//! Every bit of memory and of every value has a shadow bit. A kernel starts in a variant that only
//! tests what it loads, and moves to one that follows every bit when it first loads an undefined one.
//! Copies, padding, masked bits and discarded `select` arms are silent; a wholly undefined scalar that
//! is copied to global memory is a warning. What has been reported counts as defined from then on.
//!
//! Blind spots: memory that the host can write directly counts as defined, and so do the results of
//! sub-group and work-group functions. A comparison by order is undefined if any bit of it is.

use crate::Error;
use crate::allocation::Backing;
use crate::faults::{Blame, Story};
use crate::group::Group;
use crate::site::{Call, Operand};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::Ordering::Relaxed;
use wavegrind_codegen::{Plan, Taint, Variant, abi};
use wavegrind_findings::{Kind, Severity};
use wavegrind_ir::{AtomicOp, Binary, Constant, Convert, Op, Origin, Slot, Space, Unary, Value, Values};

/// A load that met undefined bits.
#[derive(Clone, Copy)]
struct Source {
    /// Later loads have larger numbers.
    sequence: u64,
    origin: Origin,
    allocation: usize,
    offset: i64,
    bytes: u64,
}

#[derive(Default)]
pub struct State {
    /// The latest for each loaded value.
    sources: FxHashMap<Value, Source>,
    sequence: u64,
    /// The launch's count of new shadows when this group last looked.
    shadows_seen: Option<u32>,
    /// The local allocations that may have undefined bits, each with an offset before which they have none.
    unsettled: Vec<(usize, usize)>,
}

pub fn begin_group(group: &mut Group) {
    let run = group.run;
    let count = Some(run.new_shadows.load(Relaxed));
    let stale = std::mem::replace(&mut group.undefined.shadows_seen, count) != count;
    group.undefined.sources.clear();
    group.undefined.unsettled.clear();
    for (number, description) in run.descriptions.iter().enumerate() {
        let allocation = &mut group.allocations[number];
        allocation.holds_computed = false;
        match &description.backing {
            Backing::Local(_) => shadow_local(group, number),
            Backing::Storage(storage, offset) if stale => {
                let Some(shadow) = storage.definedness().shadow() else { continue };
                (allocation.shadow, allocation.polarity) = (shadow.start.wrapping_add(*offset), shadow.polarity);
            }
            _ => {}
        }
    }
}

/// Local memory's shadow follows it, and is zero where it is undefined.
fn shadow_local(group: &mut Group, number: usize) {
    let allocation = &mut group.allocations[number];
    (allocation.shadow, allocation.polarity) = (allocation.start.wrapping_add(group.run.local_bytes as usize), u8::MAX);
    group.undefined.unsettled.push((number, 0));
}

/// At a barrier: local arrays that have become wholly defined need no more look-ups.
pub fn settle_local(group: &mut Group) {
    let Group { undefined, allocations, local, run, .. } = group;
    undefined.unsettled.retain_mut(|(number, checked)| {
        let description = &run.descriptions[*number];
        let Backing::Local(offset) = description.backing else { return false };
        let start = run.local_bytes as usize + offset;
        match local.first_other(start + *checked..start + description.size as usize, u8::MAX) {
            Some(gap) => *checked = gap - start,
            None if *checked != 0 && local.first_other(start..start + *checked, u8::MAX).is_some() => *checked = 0,
            None => allocations[*number].shadow = std::ptr::null_mut(),
        }
        !allocations[*number].shadow.is_null()
    });
}

/// Gives an allocation a shadow, as undefined bits are about to be stored in it.
pub fn require_shadow(group: &mut Group, number: usize) -> Result<(), Error> {
    let run = group.run;
    match &run.descriptions[number].backing {
        _ if !run.tracks_undefined => {}
        Backing::Local(_) => shadow_local(group, number),
        Backing::Storage(storage, _) if !storage.host_writes_directly() => {
            let shadow = storage.definedness().require_shadow()?;
            run.new_shadows.fetch_add(1, Relaxed);
            for (allocation, description) in group.allocations.iter_mut().zip(&run.descriptions) {
                if matches!(&description.backing, Backing::Storage(other, _) if std::sync::Arc::ptr_eq(other, storage))
                {
                    let offset = allocation.start.addr() - storage.as_ptr().addr();
                    (allocation.shadow, allocation.polarity) = (shadow.start.wrapping_add(offset), shadow.polarity);
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// Gives a site's results the shadows that `bits` reads by lane and component; `target` says where
/// a lane read. Returns whether the wavefront must move to the precise variant.
pub fn loaded(
    group: &mut Group,
    call: Call,
    bits: impl Fn(usize, usize) -> u64,
    target: impl Fn(usize) -> (usize, i64),
) -> bool {
    let (run, results) = (group.run, &call.site.results);
    let mut any = false;
    for (component, result) in results.iter().enumerate() {
        let Some(lane) = abi::lanes(call.mask).find(|&lane| bits(lane, component) != 0) else { continue };
        let ((allocation, offset), bytes) = (target(lane), u64::from(call.site.access.element_bytes));
        group.undefined.sequence += 1;
        let (sequence, offset) = (group.undefined.sequence, offset + component as i64 * bytes as i64);
        group
            .undefined
            .sources
            .insert(result.value, Source { sequence, origin: call.site.origin, allocation, offset, bytes });
        any = true;
    }
    let (layout, optimistic) = (&run.kernel.plan.frame, group.waves[group.wave].code.variant == Variant::Optimistic);
    if any && optimistic {
        layout
            .unshadowed
            .iter()
            .for_each(|slot| call.frame.fill(slot.start + layout.shadow..slot.end + layout.shadow, 0));
    }
    for (component, result) in results.iter().enumerate() {
        let shadow = if any { result.place.displaced(layout.shadow) } else { result.shadow };
        abi::lanes(call.mask).for_each(|lane| call.frame.set(shadow, lane, bits(lane, component)));
    }
    any && optimistic
}

/// Judges one stored component; returns the undefined bits that memory is to keep.
pub fn stored(
    group: &mut Group,
    call: Call,
    (allocation, offset): (usize, i64),
    lane: usize,
    component: usize,
    undefined: u64,
) -> u64 {
    let (site, value) = (&call.site.access, call.site.args[component].value);
    if undefined == 0 {
        return 0;
    }
    let computed = site.computed >> component & 1 != 0;
    let wholly = undefined == u64::MAX >> (64 - 8 * site.element_bytes) && call.site.args.len() == 1;
    // What was computed stays so when it passes through local or private memory.
    let passed_on = |group: &Group| {
        let holds_computed = |source: Source| group.allocations[source.allocation].holds_computed;
        group.allocations.iter().any(|allocation| allocation.holds_computed)
            && trace(group, &[value]).0.is_some_and(holds_computed)
    };
    let computed = computed || (wholly && !site.aggregate && passed_on(group));
    if group.run.descriptions[allocation].space != Space::Global {
        group.allocations[allocation].holds_computed |= computed;
    } else if computed || (wholly && !site.aggregate) {
        let (severity, what) = if computed {
            (Severity::Error, "a value computed from undefined bits")
        } else {
            (Severity::Warning, "an undefined value")
        };
        let blame = Blame { severity, ..group.blame(Kind::Uninitialized, call.site.origin, 1 << lane) };
        report(group, blame, &[value], "stored here", |group| {
            format!("stores {what} in {}", group.run.element(allocation, offset, site.element_bytes.into()))
        });
        return if computed { 0 } else { undefined };
    }
    undefined
}

/// Judges an atomic on a word that had the undefined bits `before`; returns the word's and the result's.
pub fn updated(
    group: &mut Group,
    call: Call,
    (allocation, offset): (usize, i64),
    lane: usize,
    op: AtomicOp,
    before: u64,
) -> (u64, u64) {
    let given = call.site.args.iter().fold(0, |bits, arg| bits | call.frame.get(arg.shadow, lane));
    let bytes = u64::from(call.site.access.bytes);
    match op {
        AtomicOp::Load => return (before, before),
        AtomicOp::Store | AtomicOp::Exchange => return (given, before),
        AtomicOp::And => return (given | (before & call.arg(0, lane)), before),
        AtomicOp::Or => return (given | (before & !call.arg(0, lane)), before),
        AtomicOp::Xor => return (given | before, before),
        _ if before | given == 0 => return (0, 0),
        _ => {}
    }
    if group.run.descriptions[allocation].space != Space::Global {
        group.allocations[allocation].holds_computed = true;
        return (u64::MAX >> (64 - 8 * bytes), before);
    }
    let values: Values = call.site.args.iter().map(|arg| arg.value).collect();
    report(group, group.blame(Kind::Uninitialized, call.site.origin, 1 << lane), &values, "updated here", |group| {
        let what = group.run.element(allocation, offset, bytes);
        if before != 0 {
            format!("updates {what}, which was never written")
        } else {
            format!("updates {what} with undefined bits")
        }
    });
    (0, 0)
}

/// The call's mask has the lanes whose condition is undefined.
pub fn branch(group: &mut Group, call: Call) {
    let blame = group.blame(Kind::Uninitialized, call.site.origin, call.mask);
    report(group, blame, &[call.site.args[0].value], "this condition is undefined", |_| {
        "branches on an undefined value".into()
    });
}

pub fn address(group: &mut Group, call: Call, lanes: u64) {
    if lanes != 0 {
        let blame = group.blame(Kind::Uninitialized, call.site.origin, lanes);
        report(group, blame, &call.site.access.parts, "this address is undefined", |_| {
            "uses an undefined value as an index or pointer".into()
        });
    }
}

/// Checks operands that a service acts on; `role` says what they are.
pub fn operands(group: &mut Group, call: Call, operands: &[Operand], role: &str) {
    let spoiled = operands.iter().filter(|operand| call.frame.any(operand.shadow, call.mask));
    let lanes = spoiled.fold(0, |lanes, operand| lanes | call.frame.nonzero(operand.shadow, call.mask));
    if lanes != 0 {
        let values: Values = operands.iter().map(|operand| operand.value).collect();
        let blame = group.blame(Kind::Uninitialized, call.site.origin, lanes);
        report(group, blame, &values, "used here", |_| format!("uses an undefined value as {role}"));
    }
}

fn report(group: &mut Group, blame: Blame, values: &[Value], label: &str, deed: impl FnOnce(&Group) -> String) {
    let item = blame.item;
    group.report(blame, |group| {
        let run = group.run;
        let mut story = Story {
            message: format!("{} {}", run.work_item(group.index, item), deed(group)),
            label: label.into(),
            ..Story::default()
        };
        match trace(group, values) {
            (Some(source), _) => explain_load(group, source, &mut story),
            (None, Some(slot)) => {
                let variable = &run.kernel.plan.function().slots[slot].variable;
                let label = match variable.name.as_str() {
                    "" => "this has no value on some path".into(),
                    name => format!("`{name}` is declared here, and is not set on every path"),
                };
                story.elsewhere.push((Origin { span: variable.span, inlined: None }, label));
                story.help = Some("give it a value before it is used".into());
            }
            (None, None) => story.help = Some("write the memory first, for instance with clEnqueueFillBuffer".into()),
        }
        story
    });
}

fn explain_load(group: &Group, source: Source, story: &mut Story) {
    let Source { origin, allocation, offset, bytes, .. } = source;
    let (run, name) = (group.run, group.run.name(allocation));
    let description = &run.descriptions[allocation];
    let what =
        if description.image.is_some() { format!("a texel of {name}") } else { run.element(allocation, offset, bytes) };
    let state = if group.allocations[allocation].holds_computed {
        "was never written, or was computed from what was not"
    } else {
        "was never written"
    };
    story.elsewhere.push((origin, format!("the undefined bits come from {what}, which {state}")));
    story.help = Some(match &description.backing {
        Backing::Storage(storage, start) => {
            let gap = storage.definedness().first_undefined(*start..start + description.size as usize);
            let extent = run.extent(allocation);
            story.notes.extend(gap.filter(|_| description.image.is_none()).map(|gap| match gap - start {
                0 => format!("{name} is {extent}, and its first byte was never written"),
                written => format!(
                    "{name} is {extent}, and nothing has written byte {written}, which follows the first {written}"
                ),
            }));
            let upload = storage.definedness().upload_before(start.saturating_add_signed(offset as isize));
            story.notes.extend(upload.filter(|upload| upload.start >= *start).map(|upload| {
                format!("an upload of {} bytes to {name} stopped short, at byte {}", upload.len(), upload.end - start)
            }));
            "write or fill all of it first; check the size of the upload, which is in bytes".into()
        }
        _ => {
            story.elsewhere.extend(
                run.declaration(allocation)
                    .map(|at| (at, format!("{} memory starts undefined", description.space.name()))),
            );
            format!("set every element of {name} that is read")
        }
    });
}

/// The values that each value is made from.
pub struct Definitions(SecondaryMap<Value, Values>);

impl Definitions {
    fn new(plan: &Plan) -> Self {
        let (function, mut operands) = (plan.function(), SecondaryMap::<Value, Values>::new());
        for data in plan.prepared.loops.order.iter().map(|&block| &function.blocks[block]) {
            for inst in data.insts.iter().filter(|inst| inst.op.is_pure()) {
                inst.results.iter().for_each(|&result| operands[result] = inst.args.clone());
            }
            for edge in data.terminator.edges() {
                function.blocks[edge.to]
                    .params
                    .iter()
                    .zip(&edge.args)
                    .for_each(|(&param, &arg)| operands[param].push(arg));
            }
        }
        Self(operands)
    }
}

/// Where the undefined bits of some values came from: the latest undefined load among those that they
/// depend on, and a variable among those that may be unset.
fn trace(group: &Group, values: &[Value]) -> (Option<Source>, Option<Slot>) {
    let (kernel, taint) = (group.run.kernel, &group.waves[group.wave].code.taint);
    let definitions = kernel.definitions.get_or_init(|| Definitions::new(&kernel.plan));
    let (mut load, mut variable) = (None::<Source>, None);
    let (mut seen, mut stack) = (FxHashSet::default(), values.to_vec());
    while let Some(value) = stack.pop() {
        if !taint.has(value) || !seen.insert(value) {
            continue;
        }
        if let Some(Constant::Undefined(slot)) = kernel.plan.function().values[value].constant {
            variable.get_or_insert(slot);
        }
        load =
            load.into_iter().chain(group.undefined.sources.get(&value).copied()).max_by_key(|source| source.sequence);
        stack.extend(&definitions.0[value]);
    }
    (load, variable)
}

/// The values whose undefined bits, if they have any, have been through arithmetic. Moving, masking
/// and combining bits is copying: each keeps its own shadow.
pub fn computed_values(plan: &Plan, variant: Variant, taint: &Taint) -> SecondaryMap<Value, bool> {
    use Binary::*;
    let (function, mut computed) = (plan.function(), SecondaryMap::<Value, bool>::new());
    let mut changed = variant != Variant::Plain;
    while std::mem::take(&mut changed) {
        for data in plan.prepared.loops.order.iter().map(|&block| &function.blocks[block]) {
            for inst in data.insts.iter().filter(|inst| inst.op.is_pure() && taint.has(inst.results[0])) {
                let copies = matches!(
                    inst.op,
                    Op::Select
                        | Op::Spread
                        | Op::Unary(Unary::Not)
                        | Op::Binary(And | Or | Shl | LShr | AShr | RotateLeft)
                        | Op::Convert(
                            Convert::Bitcast
                                | Convert::ZeroExtend
                                | Convert::SignExtend
                                | Convert::Truncate
                                | Convert::PtrToInt
                                | Convert::IntToPtr
                        )
                );
                let is_computed = !copies || inst.args.iter().any(|&arg| computed[arg]);
                inst.results.iter().for_each(|&result| computed[result] = is_computed);
            }
            for edge in data.terminator.edges() {
                for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                    changed |= computed[arg] && !std::mem::replace(&mut computed[param], true);
                }
            }
        }
    }
    computed
}
