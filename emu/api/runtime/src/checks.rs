//! Describes commands to the checks of the host's side.

use crate::call::Origin;
use crate::job::Action;
use crate::platform::platform;
use crate::{HostPointer, Result};
use std::ops::Range;
use wavegrind_command::{Argument, Launch, MemoryId, Rect, Residence, Work};
use wavegrind_host_checks::{self as host_checks, Direction, Home, Plan, Purpose, Use};

/// The parts of the program's own memory that an action moves bytes to or from.
fn host_sides(action: &Action) -> impl Iterator<Item = (HostPointer, Rect, Direction)> {
    let (source, target) = match *action {
        Action::Device(Work::Write { ref transfer, .. }, pointer) => (Some((pointer, transfer.source)), None),
        Action::Device(Work::Read { ref transfer, .. }, pointer) => (None, Some((pointer, transfer.target))),
        Action::HostCopy { source, target, rect } => (Some((source, rect)), Some((target, rect))),
        _ => (None, None),
    };
    let sides = [(source, Direction::Reads), (target, Direction::Writes)];
    sides.into_iter().filter_map(|(side, direction)| side.map(|(pointer, rect)| (pointer, rect, direction)))
}

/// Reports an action that overruns the host's memory, and returns how far from its pointer it may then go.
pub(crate) fn host_limit(origin: &Origin, action: &Action) -> Option<usize> {
    let check = |(pointer, rect, direction): (HostPointer, _, _)| pointer.check_bounds(origin, rect, direction);
    host_sides(action).filter_map(check).min()
}

/// With `overruns`, the action's host sides are left out, since they cannot be read.
pub(crate) fn plan(origin: &Origin, action: &Action, is_blocking: bool, overruns: bool) -> Result<Plan> {
    let mut plan = Plan { origin: origin.clone(), purpose: Purpose::Move, is_blocking, uses: Default::default() };
    for (pointer, rect, direction) in host_sides(action).filter(|_| !overruns) {
        let start = pointer.address();
        let writes = direction == Direction::Writes;
        let bytes = rect.shifted(start)?;
        plan.uses.push(Use { home: Home::Program, bytes, start, reach: bytes.span(), writes });
    }
    let Action::Device(work, _) = action else { return Ok(plan) };
    let mut add = |memory, rect, writes| object_use(memory, Some(rect), writes).map(|used| plan.uses.push(used));
    match *work {
        Work::Write { target, ref transfer } => add(target, transfer.target, true)?,
        Work::Read { source, ref transfer } => add(source, transfer.source, false)?,
        Work::Copy { source, target, ref transfer } => {
            add(source, transfer.source, false)?;
            add(target, transfer.target, true)?;
        }
        Work::Fill { target, rect, .. } => add(target, rect, true)?,
        // The host may touch fine-grained memory whether it is mapped or not.
        Work::Map(mapping) | Work::Unmap(mapping) if platform().machine.residence(mapping.memory)? != FINE_GRAINED => {
            add(mapping.memory, mapping.rect, mapping.writes)?;
            plan.purpose = if matches!(work, Work::Map(_)) { Purpose::Map } else { Purpose::Unmap };
        }
        Work::Discard { ref memories, .. } => {
            for &memory in memories {
                // Memory that the host can reach with no mapping keeps its contents.
                if matches!(platform().machine.residence(memory)?, Residence::Device | Residence::Pinned) {
                    plan.uses.push(object_use(memory, None, true)?);
                }
            }
        }
        Work::Launch(ref launch) => add_launch(&mut plan, launch)?,
        Work::Map(_) | Work::Unmap(_) | Work::Migrate { .. } => {}
    }
    Ok(plan)
}

const FINE_GRAINED: Residence = Residence::Shared { fine_grain: true };

fn add_launch(plan: &mut Plan, launch: &Launch) -> Result<()> {
    let work_items = launch.grid.global.into_iter().fold(1, u64::saturating_mul);
    plan.purpose = Purpose::Launch { kernel: launch.kernel.clone(), work_items };
    for (index, argument) in launch.arguments.iter().enumerate() {
        let &Argument::Memory { memory, .. } = argument else { continue };
        let mut used = object_use(memory, None, true)?;
        if used.home == Home::Lent {
            // Only if each of the kernel's pointers has a known origin is its usage more than a guess.
            let info = platform().machine.kernel_info(launch.program, &launch.kernel).ok();
            match info.filter(|info| !info.indirect_usage.writes).map(|info| info.usage[index]) {
                Some(usage) if usage.reads || usage.writes => used.writes = usage.writes,
                _ => used.home = Home::Device,
            }
        }
        plan.uses.push(used);
    }
    for &memory in &launch.indirect {
        plan.uses.push(Use { home: Home::Device, ..object_use(memory, None, true)? });
    }
    Ok(())
}

/// `None` stands for all of the object.
fn object_use(memory: MemoryId, part: Option<Rect>, writes: bool) -> Result<Use> {
    let machine = &platform().machine;
    let home = match machine.residence(memory)? {
        Residence::Host { .. } | Residence::Shared { fine_grain: false } => Home::Lent,
        _ => Home::Device,
    };
    let region = machine.region(memory)?;
    let first = region.storage.as_ptr().addr();
    let start = first + region.offset;
    let reach = first..first + region.storage.size();
    let bytes = part.map_or_else(|| Rect::linear(start, region.size), |rect| rect.shifted(start))?;
    Ok(Use { home, bytes, start, reach, writes })
}

/// To be called before an allocation, which a view is not, is deleted.
pub(crate) fn forget(allocation: MemoryId) {
    host_checks::forget(|| -> Option<Range<usize>> { Some(object_use(allocation, None, false).ok()?.reach) });
}
