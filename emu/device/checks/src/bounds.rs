//! `out-of-bounds`, `misaligned-access` and `access-mode`: an access that is outside its memory, misaligned or forbidden.
//!
//! Execution finds these, as it must keep them from doing harm. Forming an address is no access.
//!
//! Blind spots: a pointer that passes through memory or an integer while it points into another allocation; and, where
//! two subscripts of local or private memory vary by lane, one that wraps round in 32 bits.

use crate::check::{Registration, SimpleCheck};
use crate::report::{Explanation, MemoryAccess, Names, Subject, Violation, WorkItem, texel_name};
use crate::{Check, Context};
use wavegrind_analysis::Root;
use wavegrind_execution::{Allocation, BadAccess, Fault, Group, Problem, lanes_where};
use wavegrind_findings::text::counted;
use wavegrind_findings::{Action, Cause, Kind};
use wavegrind_ir::Space;

pub const CHECK: Registration = Registration::of::<Bounds>();

/// Addresses below this are taken for a null pointer plus an offset.
const NEAR_NULL: u64 = 1 << 36;

#[derive(Default)]
struct Bounds;

impl SimpleCheck for Bounds {
    const KINDS: &[Kind] = &[Kind::OutOfBounds, Kind::MisalignedAccess, Kind::AccessMode];
}

impl Check for Bounds {
    fn fault(&mut self, cx: &mut Context, fault: &Fault) {
        let Fault::Access(bad) = fault else { return };
        let allocation = &cx.group.dispatch().allocations()[bad.allocation];
        let mut report = |lanes, kind, cause| report(cx, bad, lanes, kind, cause);
        match bad.problem {
            Problem::NoAllocation => {
                let null = lanes_where(bad.mask, |lane| bad.offsets[lane].unsigned_abs() < NEAR_NULL);
                report(null, Kind::OutOfBounds, Some(Cause::NullPointer));
                report(bad.mask & !null, Kind::OutOfBounds, Some(Cause::StrayPointer));
            }
            Problem::BeforeStart => report(bad.mask, Kind::OutOfBounds, Some(Cause::BeforeStart)),
            Problem::PastEnd => report(bad.mask, Kind::OutOfBounds, Some(Cause::PastEnd)),
            Problem::OutsideImage(_) => report(bad.mask, Kind::OutOfBounds, Some(Cause::OutsideImage)),
            Problem::Misaligned => report(bad.mask, Kind::MisalignedAccess, None),
            Problem::Forbidden => {
                let cause =
                    if bad.kind().writes() && !allocation.writable { Cause::ReadOnly } else { Cause::WriteOnly };
                report(bad.mask, Kind::AccessMode, Some(cause))
            }
        }
    }
}

fn report(cx: &mut Context, bad: &BadAccess, lanes: u64, kind: Kind, cause: Option<Cause>) {
    if lanes == 0 {
        return;
    }
    let group = cx.group;
    let lane = lanes.trailing_zeros() as usize;
    let subject = match bad.problem {
        Problem::NoAllocation | Problem::OutsideImage(_) => Subject::None,
        _ => Subject::allocation(group.dispatch(), bad.allocation),
    };
    let violation = Violation { cause, subject, ..cx.violation(kind, bad.call.origin(), lanes) };
    let mut access = cx.access_by(lane, bad.kind(), bad.target(lane), bad.bytes());
    cx.report(violation, |names| {
        let allocation = &group.dispatch().allocations()[bad.allocation];
        let bad_lane = BadLane { names, culprit: violation.culprit, access, allocation };
        let explanation = match bad.problem {
            Problem::NoAllocation => bad_lane.no_allocation(cause == Some(Cause::NullPointer)),
            Problem::BeforeStart | Problem::PastEnd => bad_lane.overrun(group, lane),
            Problem::OutsideImage(texel) => bad_lane.outside_image(texel),
            Problem::Misaligned => bad_lane.misaligned(bad.alignment()),
            Problem::Forbidden => bad_lane.forbidden(cause == Some(Cause::ReadOnly)),
        };
        // A texel that cannot be used has no place in the image's bytes.
        if allocation.image.is_some() {
            access.bytes = 0;
        }
        Explanation { access: Some(access), ..explanation }
    });
}

/// One lane's bad access.
struct BadLane<'a> {
    names: Names<'a>,
    culprit: WorkItem,
    access: MemoryAccess,
    allocation: &'a Allocation,
}

impl BadLane<'_> {
    /// Such as "work-item 3 reads".
    fn subject_and_verb(&self) -> String {
        format!("{} {}", self.names.work_item(self.culprit), self.access.action.verb())
    }

    /// Such as "work-item 3 reads `a[7]`".
    fn sentence(&self) -> String {
        let what = match self.allocation.image {
            Some(_) => self.object(),
            None => self.names.element(self.access.target, self.access.bytes),
        };
        format!("{} {what}", self.subject_and_verb())
    }

    fn object(&self) -> String {
        self.names.object(self.access.target.allocation)
    }

    /// Such as "reads 4 bytes".
    fn label(&self) -> String {
        format!("{} {}", self.access.action.verb(), counted(self.access.bytes, "byte"))
    }

    fn no_allocation(&self, is_null: bool) -> Explanation {
        let advice = &self.names.words().advice;
        let (place, help) = if is_null {
            ("through a null pointer", advice.null_pointer)
        } else {
            ("at an address that lies in no buffer or array", advice.stray_pointer)
        };
        Explanation {
            message: format!("{} {place}", self.subject_and_verb()),
            label: self.label(),
            notes: vec![format!("the address is {:#x}", self.access.target.offset)],
            help: Some(help.into()),
            ..Explanation::default()
        }
    }

    fn overrun(&self, group: &Group, lane: usize) -> Explanation {
        let target = self.access.target;
        let object = self.object();
        let is_argument = matches!(self.allocation.root, Root::Param(_));
        let words = self.names.words();
        let side = if target.offset < 0 { "before the start" } else { "past the end" };
        let help = match self.allocation.space {
            _ if target.offset < 0 => "check the index for a negative value or an overflow",
            Space::Local if is_argument => words.advice.past_local_argument,
            _ if is_argument => words.advice.past_buffer,
            _ => "check the index, or make the array larger",
        };
        let mut notes = vec![format!("{object} is {}", self.names.extent(target.allocation))];
        let starts_inside = (0..self.allocation.size as i64).contains(&target.offset);
        if !starts_inside && group.peek(target, lane).is_some() {
            let neighbour = match self.allocation.space {
                Space::Local => format!("the rest of the {}'s {} memory", words.group, words.local_space),
                _ => words.parent_buffer.into(),
            };
            notes.push(format!("the access lands in {neighbour}, where a card would not notice it"));
        }
        Explanation {
            message: format!("{}, {side} of {object}", self.sentence()),
            label: format!("{} at byte {}", self.label(), target.offset),
            notes,
            help: Some(help.into()),
            ..Explanation::default()
        }
    }

    fn outside_image(&self, texel: [i32; 3]) -> Explanation {
        let image = self.object();
        let size = self.allocation.image.as_ref().map_or(&[][..], |layout| &layout.size[..layout.axes()]);
        let help = match self.access.action {
            Action::Read => {
                "use a sampler with CLK_ADDRESS_CLAMP_TO_EDGE or CLK_ADDRESS_CLAMP, or test the coordinates first"
            }
            _ => "test the coordinates first",
        };
        Explanation {
            message: format!(
                "{} {}, outside the image {image}",
                self.subject_and_verb(),
                texel_name(&texel[..size.len()])
            ),
            label: "out of range".into(),
            notes: vec![format!(
                "{image} has {} texels",
                Vec::from_iter(size.iter().map(usize::to_string)).join(" × ")
            )],
            help: Some(help.into()),
            ..Explanation::default()
        }
    }

    fn misaligned(&self, alignment: u32) -> Explanation {
        Explanation {
            message: format!("{} through a pointer that must be aligned to {alignment} bytes", self.sentence()),
            label: format!("{} at byte {} of {}", self.label(), self.access.target.offset, self.object()),
            help: Some(self.names.words().advice.misaligned.into()),
            ..Explanation::default()
        }
    }

    fn forbidden(&self, is_read_only: bool) -> Explanation {
        let (why, help) = match self.allocation.space {
            Space::Constant => ("is in constant memory", "make it global, or do not write it"),
            _ if is_read_only => ("was created CL_MEM_READ_ONLY", "create it CL_MEM_READ_WRITE"),
            _ => ("was created CL_MEM_WRITE_ONLY", "create it CL_MEM_READ_WRITE"),
        };
        Explanation {
            message: format!("{}, but {} {why}", self.sentence(), self.object()),
            label: self.label(),
            help: Some(help.into()),
            ..Explanation::default()
        }
    }
}
