//! `out-of-bounds`, `misaligned-access` and `access-mode`: whether an access may happen at all.
//!
//! A pointer remembers its allocation however far it moves, so an overrun is caught even where it
//! lands in a neighbour. Forming an address is no access.
//!
//! A subscript must also stay inside its own row or member.
//!
//! Blind spots: a pointer that leaves a row or a member but stays in the variable; a pointer
//! that passes through memory or an integer while it points into another allocation; and, where two
//! subscripts of local or private memory vary by lane, one that wraps round in 32 bits.

use crate::access::lane::Attempt;
use crate::allocation::address_of;
use crate::faults::{Blame, Cause, Story};
use crate::group::Group;
use crate::kernel::Root;
use crate::site::Call;
use wavegrind_findings::Kind;
use wavegrind_findings::text::counted;
use wavegrind_ir::{Origin, Space};

/// Addresses below this are taken for a null pointer plus an offset.
const NEAR_NULL: u64 = 1 << 36;

/// Reports what is wrong with an attempt; returns whether it lies inside its allocation.
pub fn judge(group: &mut Group, origin: Origin, attempt: Attempt) -> bool {
    let (allocation, offset) = attempt.target(group);
    let description = &group.run.descriptions[allocation];
    let run = group.run;
    let mut fault = |kind, cause, story: fn(&Group, Attempt) -> Story| {
        let blame = Blame { cause, ..group.blame(kind, origin, 1 << attempt.lane) };
        group.report(blame, |group| story(group, attempt));
    };
    if allocation == 0 {
        let is_null = is_near_null(address_of(&run.descriptions, attempt.pointer));
        fault(Kind::OutOfBounds, if is_null { Cause::NullPointer } else { Cause::StrayPointer }, stray);
        return false;
    }
    if offset < 0 || offset as u64 + attempt.bytes > description.size {
        let side = if offset < 0 { Cause::BeforeStart } else { Cause::PastEnd };
        fault(Kind::OutOfBounds, Cause::naming(side, run, allocation), overrun);
        return false;
    }
    if !description.address.wrapping_add_signed(offset - attempt.skew).is_multiple_of(attempt.align) {
        fault(Kind::MisalignedAccess, Cause::naming(Cause::Object, run, allocation), misaligned);
    }
    judge_mode(group, origin, attempt, 1 << attempt.lane);
    true
}

/// Reports an attempt that its allocation's flags forbid. It is the first of `lanes`, which all do alike.
pub fn judge_mode(group: &mut Group, origin: Origin, attempt: Attempt, lanes: u64) {
    let (allocation, _) = attempt.target(group);
    let description = &group.run.descriptions[allocation];
    if (attempt.mode.reads() && !description.readable) || (attempt.mode.writes() && !description.writable) {
        let cause = Cause::naming(Cause::Object, group.run, allocation);
        let blame = Blame { cause, ..group.blame(Kind::AccessMode, origin, lanes) };
        group.report(blame, |group| forbidden(group, attempt));
    }
}

/// The call's mask has the lanes whose subscript is outside a row or a member.
pub fn report_inner(group: &mut Group, call: Call, length: u32, is_member: bool) {
    let blame = group.blame(Kind::OutOfBounds, call.site.origin, call.mask);
    let (item, index) = (blame.item, call.arg(1, call.first_lane()) as i32);
    let (what, neighbour, help) = if is_member {
        ("a member array", "member or element", "check the index, or make the member larger")
    } else {
        ("a row", "row", "check the order of the indices; to walk all the rows at once, cast the array to a pointer")
    };
    group.report(blame, |group| Story {
        message: format!(
            "{} uses index {index} in {what} of {}",
            group.run.work_item(group.index, item),
            counted(length.into(), "element")
        ),
        label: format!("the index is {index}"),
        notes: vec![format!("the access may land in another {neighbour}, where a card would not notice it")],
        help: Some(help.into()),
        ..Story::default()
    });
}

/// Such as "work-item 3 reads `a[7]`".
fn deed(group: &Group, attempt: Attempt) -> String {
    let (run, (allocation, offset)) = (group.run, attempt.target(group));
    let what = match run.descriptions[allocation].image {
        Some(_) => run.name(allocation),
        None => run.element(allocation, offset, attempt.bytes),
    };
    format!("{} {} {what}", run.work_item(group.index, group.item(attempt.lane)), attempt.mode.verb())
}

fn label(attempt: Attempt) -> String {
    format!("{} {}", attempt.mode.verb(), counted(attempt.bytes, "byte"))
}

fn is_near_null(address: u64) -> bool {
    (address as i64).unsigned_abs() < NEAR_NULL
}

fn stray(group: &Group, attempt: Attempt) -> Story {
    let address = address_of(&group.run.descriptions, attempt.pointer);
    let who = format!("{} {}", group.run.work_item(group.index, group.item(attempt.lane)), attempt.mode.verb());
    let (message, help) = if is_near_null(address) {
        (format!("{who} through a null pointer"), "check that every buffer argument is set, and is not NULL")
    } else {
        let help =
            "check the index and the pointer: a kernel can reach only its arguments, its variables and SVM blocks";
        (format!("{who} at an address that lies in no buffer or array"), help)
    };
    Story {
        message,
        label: label(attempt),
        notes: vec![format!("the address is {address:#x}")],
        help: Some(help.into()),
        ..Story::default()
    }
}

fn overrun(group: &Group, attempt: Attempt) -> Story {
    let (run, (allocation, offset)) = (group.run, attempt.target(group));
    let description = &run.descriptions[allocation];
    let (name, is_argument) = (run.name(allocation), matches!(description.root, Root::Param(_)));
    let side = if offset < 0 { "before the start" } else { "past the end" };
    let help = match description.space {
        _ if offset < 0 => "check the index for a negative value or an overflow",
        Space::Local if is_argument => "check the index, and the size in bytes that clSetKernelArg gives this argument",
        _ if is_argument => {
            "check the index against the buffer's size; if the global size is rounded up, leave the surplus work-items idle"
        }
        _ => "check the index, or make the array larger",
    };
    let mut notes = vec![format!("{name} is {}", run.extent(allocation))];
    if group.cell(allocation, offset, 1, attempt.lane, attempt.mode).is_some()
        && !(0..description.size as i64).contains(&offset)
    {
        let neighbour = if description.space == Space::Local {
            "the rest of the group's local memory"
        } else {
            "the sub-buffer's parent"
        };
        notes.push(format!("the access lands in {neighbour}, where a card would not notice it"));
    }
    Story {
        message: format!("{}, {side} of {name}", deed(group, attempt)),
        label: format!("{} at byte {offset}", label(attempt)),
        notes,
        help: Some(help.into()),
        ..Story::default()
    }
}

fn misaligned(group: &Group, attempt: Attempt) -> Story {
    let (allocation, offset) = attempt.target(group);
    Story {
        message: format!("{} through a pointer that must be aligned to {} bytes", deed(group, attempt), attempt.align),
        label: format!("{} at byte {offset} of {}", label(attempt), group.run.name(allocation)),
        help: Some("use vloadN and vstoreN, which need only the alignment of one element, or align the data".into()),
        ..Story::default()
    }
}

fn forbidden(group: &Group, attempt: Attempt) -> Story {
    let allocation = attempt.target(group).0;
    let (name, description) = (group.run.name(allocation), &group.run.descriptions[allocation]);
    let (why, help) = match description.space {
        Space::Constant => ("is in constant memory", "make it global, or do not write it"),
        _ if attempt.mode.writes() && !description.writable => {
            ("was created CL_MEM_READ_ONLY", "create it CL_MEM_READ_WRITE")
        }
        _ => ("was created CL_MEM_WRITE_ONLY", "create it CL_MEM_READ_WRITE"),
    };
    Story {
        message: format!("{}, but {name} {why}", deed(group, attempt)),
        label: label(attempt),
        help: Some(help.into()),
        ..Story::default()
    }
}
