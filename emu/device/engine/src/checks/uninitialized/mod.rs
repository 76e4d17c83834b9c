//! `uninitialized`: an undefined bit decides a branch or an address, or what is computed from one is
//! stored to global memory.
//!
//! Every bit of memory and of every value has a shadow bit. A kernel starts in a variant that only
//! tests what it loads, and moves to one that follows every bit when it first loads an undefined one.
//! Copies, padding, masked bits and discarded `select` arms are silent; a wholly undefined value that
//! is copied to global memory is a warning, also if it is widened or masked on the way.
//! What has been reported counts as defined from then on.
//!
//! Blind spots: memory that the host can write directly counts as defined, and so do the results of
//! sub-group and work-group functions. A comparison by order is undefined if any bit of it is.

mod origins;
mod shadows;

pub use origins::Definitions;
pub use shadows::{Shadows, begin_group, require_shadow, settle_local};

use crate::allocation::Backing;
use crate::faults::{Blame, Story};
use crate::group::Group;
use crate::site::{Call, Operand};
use origins::{Origins, Source, Treatment, trace};
use rustc_hash::FxHashMap;
use wavegrind_codegen::Variant;
use wavegrind_findings::{Kind, Severity};
use wavegrind_ir::{AtomicOp, Origin, Space, Value, Values, lanes_of};

#[derive(Default)]
pub struct State {
    /// The latest for each loaded value.
    sources: FxHashMap<Value, Source>,
    sequence: u64,
    /// What `treatment` last found for each stored value, and at which sequence number.
    treatments: FxHashMap<Value, (u64, Treatment)>,
    /// The launch's count of new shadows when this group last looked.
    shadows_seen: Option<u32>,
    /// The local allocations that may have undefined bits, each with an offset before which they have none.
    unsettled: Vec<(usize, usize)>,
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
        let Some(lane) = lanes_of(call.mask).find(|&lane| bits(lane, component) != 0) else { continue };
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
        lanes_of(call.mask).for_each(|lane| call.frame.set(shadow, lane, bits(lane, component)));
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
    let treatment = treatment(group, value, allocation);
    let computed = treatment == Treatment::Computed;
    if group.run.descriptions[allocation].space != Space::Global {
        group.allocations[allocation].holds_computed |= computed;
    } else if computed || is_pointless(call, lane, treatment) {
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

/// Whether a store that has undefined bits is more than the copy of something that is partly set.
fn is_pointless(call: Call, lane: usize, treatment: Treatment) -> bool {
    let (site, components) = (&call.site.access, &call.site.args);
    let is_unset = |arg: &Operand| call.frame.get(arg.shadow, lane) == u64::MAX >> (64 - 8 * site.element_bytes);
    let is_reshaped = components.len() == 1 && matches!(treatment, Treatment::Trimmed | Treatment::Merged);
    !site.aggregate && (is_reshaped || components.iter().all(is_unset))
}

/// What has been done to the undefined bits of a value that goes to the allocation `home`. What was computed
/// stays so through local or private memory, and clearing bits in place is packing.
fn treatment(group: &mut Group, value: Value, home: usize) -> Treatment {
    let now = group.undefined.sequence;
    if let Some(&(_, known)) = group.undefined.treatments.get(&value).filter(|(then, _)| *then == now) {
        return known;
    }
    let origins = trace(group, &[value]);
    let treatment = match origins.load.map(|source| source.allocation) {
        Some(source) if group.allocations[source].holds_computed => Treatment::Computed,
        Some(source) if source == home && origins.treatment == Treatment::Trimmed => Treatment::Packed,
        _ => origins.treatment,
    };
    group.undefined.treatments.insert(value, (now, treatment));
    treatment
}

/// Checks the channels that an image keeps of a texel. All but the first may be left unset, like a vector's components.
pub fn texel(group: &mut Group, call: Call, image: usize, channels: impl Iterator<Item = Operand>) {
    for (number, channel) in channels.enumerate().filter(|(_, channel)| call.frame.any(channel.shadow, call.mask)) {
        if number == 0 || treatment(group, channel.value, image) == Treatment::Computed {
            return operands(group, call, &[channel], "a texel");
        }
    }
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
    let (bytes, is_global) =
        (u64::from(call.site.access.geometry.bytes), group.run.descriptions[allocation].space == Space::Global);
    let after_or = || (given | (before & !call.arg(0, lane)), before);
    match op {
        AtomicOp::Load => return (before, before),
        AtomicOp::Store | AtomicOp::Exchange => return (given, before),
        AtomicOp::And => return (given | (before & call.arg(0, lane)), before),
        _ if before | given == 0 => return (0, 0),
        AtomicOp::Or if !is_global => return after_or(),
        AtomicOp::Xor if !is_global => return (given | before, before),
        _ => {}
    }
    if !is_global {
        group.allocations[allocation].holds_computed = true;
        return (u64::MAX >> (64 - 8 * bytes), before);
    }
    let values: Values = call.site.args.iter().map(|arg| arg.value).collect();
    // Setting bits is harmless if the others are never looked at.
    let severity = if op == AtomicOp::Or { Severity::Warning } else { Severity::Error };
    let blame = Blame { severity, ..group.blame(Kind::Uninitialized, call.site.origin, 1 << lane) };
    report(group, blame, &values, "updated here", |group| {
        let what = group.run.element(allocation, offset, bytes);
        if before != 0 {
            format!("updates {what}, which was never written")
        } else {
            format!("updates {what} with undefined bits")
        }
    });
    if op == AtomicOp::Or { after_or() } else { (0, 0) }
}

/// Judges undefined bits that an async copy moves; returns those that its destination is to keep.
pub fn copied(group: &mut Group, call: Call, to: (usize, i64), from: (usize, i64), bytes: u64, undefined: u64) -> u64 {
    if undefined == 0 || !group.allocations[from.0].holds_computed {
        return undefined;
    }
    let origin = call.site.origin;
    group.report(group.blame(Kind::Uninitialized, origin, 1 << call.first_lane()), |group| {
        let what = group.run.element(to.0, to.1, bytes);
        let message = format!("this copy stores a value computed from undefined bits in {what}");
        let mut story = Story { message, label: "copied here".into(), ..Story::default() };
        explain_load(group, Source { sequence: 0, origin, allocation: from.0, offset: from.1, bytes }, &mut story);
        story
    });
    0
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
            Origins { load: Some(source), .. } => explain_load(group, source, &mut story),
            Origins { variable: Some(slot), .. } => {
                let variable = &run.kernel.plan.function().slots[slot].variable;
                let label = match variable.name.as_str() {
                    "" => "this has no value on some path".into(),
                    name => format!("`{name}` is declared here, and is not set on every path"),
                };
                story.elsewhere.push((Origin { span: variable.span, inlined: None }, label));
                story.help = Some("give it a value before it is used".into());
            }
            _ => story.help = Some("write the memory first, for instance with clEnqueueFillBuffer".into()),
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
