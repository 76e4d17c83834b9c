//! Describes commands to the checks of the host's side.

use crate::job::{Action, Holds};
use crate::kernel::indirect::address_in;
use crate::platform::platform;
use crate::{HostPointer, Result};
use rustc_hash::FxHashMap;
use std::ops::Range;
use wavegrind_command::{Launch, MemoryId, Rect, Residence, Work};
use wavegrind_engine::{PointerMembers, Usage};
use wavegrind_host_checks::{self as host_checks, BlockFamily, Direction, Home, Plan, Purpose, Use};
use wavegrind_session::Origin;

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
pub(crate) fn plan(origin: &Origin, action: &Action, holds: &Holds, is_blocking: bool, overruns: bool) -> Result<Plan> {
    let mut plan = Plan { origin: origin.clone(), purpose: Purpose::Move, is_blocking, uses: Default::default() };
    for (pointer, rect, direction) in host_sides(action).filter(|_| !overruns) {
        let start = pointer.address();
        let writes = direction == Direction::Writes;
        let bytes = rect.shifted(start)?;
        plan.uses.push(Use { is_padded: ends_block(holds, bytes), ..host_use(bytes, start, writes) });
    }
    let (Action::Device(work, _) | Action::Staged(work, _)) = action else { return Ok(plan) };
    let mut add = |memory, rect, writes| object_use(holds, memory, Some(rect), writes).map(|used| plan.uses.push(used));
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
            if let Some(padded) = holds.region.as_ref().and_then(|region| region.padded.as_ref()) {
                plan.uses.push(host_use(padded.rows(), padded.rows().span().start, mapping.writes));
            }
            plan.purpose = if matches!(work, Work::Map(_)) { Purpose::Map } else { Purpose::Unmap };
        }
        Work::Discard { ref memories, .. } => {
            for &memory in memories {
                // Memory that the host can reach with no mapping keeps its contents.
                let residence = platform().machine.residence(memory)?;
                if matches!(residence, Residence::Device | Residence::DevicePointer | Residence::Pinned) {
                    plan.uses.push(object_use(holds, memory, None, true)?);
                }
            }
        }
        Work::Launch(ref launch) => add_launch(&mut plan, launch, holds)?,
        Work::Map(_) | Work::Unmap(_) | Work::Migrate { .. } => {}
    }
    Ok(plan)
}

const FINE_GRAINED: Residence = Residence::Shared { fine_grain: true };

fn add_launch(plan: &mut Plan, launch: &Launch, holds: &Holds) -> Result<()> {
    let work_items = launch.grid.global.into_iter().fold(1, u64::saturating_mul);
    plan.purpose = Purpose::Launch { kernel: launch.kernel.clone(), work_items };
    if launch.indirect.is_empty() && launch.arguments.iter().all(|argument| argument.memory().is_none()) {
        return Ok(());
    }
    let info = platform().machine.kernel_info(launch.program, &launch.kernel)?;
    let exact = info.pointer_members.as_ref().and_then(|known| Some((known, usage_by_block(known, launch, holds)?)));
    // Only if each of the kernel's pointers has a known origin is its usage more than a guess.
    let is_known = exact.is_some() || !info.indirect_usage.writes;
    let claim = |memory, usage: Usage| -> Result<Use> {
        let used = Use { usage, ..object_use(holds, memory, None, true)? };
        Ok(match used.home {
            Home::Device => used,
            _ if is_known && (usage.reads || usage.writes) => Use { writes: usage.writes, ..used },
            _ => Use { home: Home::Device, ..used },
        })
    };
    for (argument, &usage) in
        launch.arguments.iter().zip(exact.as_ref().map_or(&info.usage, |exact| &exact.0.direct_usage))
    {
        if let Some(memory) = argument.memory() {
            plan.uses.push(claim(memory, usage)?);
        }
    }
    for &memory in &launch.indirect {
        let is_declared = holds.undeclared.binary_search_by_key(&memory, |block| block.id).is_err();
        plan.uses.push(match &exact {
            Some((_, blocks)) if is_declared => claim(memory, blocks.get(&memory).copied().unwrap_or_default())?,
            _ if is_declared => Use { usage: info.indirect_usage, ..storage_use(memory, None, true)? },
            _ => Use { usage: Usage::default(), ..storage_use(memory, None, true)? },
        });
    }
    Ok(())
}

/// What a launch does with the blocks that its struct arguments point into. `None` if one points elsewhere.
fn usage_by_block(known: &PointerMembers, launch: &Launch, holds: &Holds) -> Option<FxHashMap<MemoryId, Usage>> {
    let mut blocks = FxHashMap::<MemoryId, Usage>::default();
    for member in &known.members {
        let address = address_in(&launch.arguments, member)?;
        if address != 0 {
            let block = holds
                .used_blocks()
                .chain(&holds.permitted)
                .chain(&holds.undeclared)
                .find(|block| block.contains(address))?;
            *blocks.entry(block.id).or_default() |= member.usage;
        }
    }
    Some(blocks)
}

/// `None` stands for all of the object.
fn object_use(holds: &Holds, memory: MemoryId, part: Option<Rect>, writes: bool) -> Result<Use> {
    let is_usm = || holds.used_blocks().any(|block| block.id == memory && block.kind.family() == BlockFamily::Usm);
    let home = match platform().machine.residence(memory)? {
        Residence::Host { .. } | Residence::Shared { fine_grain: false } => Home::Lent,
        FINE_GRAINED if is_usm() => Home::Unified,
        _ => Home::Device,
    };
    let array = holds.memories.iter().find(|held| held.id == memory).and_then(|held| held.array.clone());
    let used = storage_use(memory, part, writes)?;
    Ok(Use { home, array, is_padded: ends_block(holds, used.bytes), ..used })
}

/// Whether the bytes reach the end of a block that has its pages to itself.
fn ends_block(holds: &Holds, bytes: Rect) -> bool {
    holds.blocks.iter().any(|block| block.has_margins() && block.start + block.size == bytes.span().end)
}

/// As [`object_use`], with no claim that the host must leave it alone.
fn storage_use(memory: MemoryId, part: Option<Rect>, writes: bool) -> Result<Use> {
    let region = platform().machine.region(memory)?;
    let first = region.storage.as_ptr().addr();
    let start = first + region.offset;
    let reach = first..first + region.storage.size();
    let bytes = part.map_or_else(|| Rect::linear(start, region.size), |rect| rect.shifted(start))?;
    Ok(Use { home: Home::Device, bytes, start, reach, is_padded: false, writes, usage: only(writes), array: None })
}

fn host_use(bytes: Rect, start: usize, writes: bool) -> Use {
    Use {
        home: Home::Program,
        bytes,
        start,
        reach: bytes.span(),
        is_padded: false,
        writes,
        usage: only(writes),
        array: None,
    }
}

fn only(writes: bool) -> Usage {
    Usage { reads: !writes, writes }
}

/// To be called before an allocation, which a view is not, is deleted.
pub(crate) fn forget(allocation: MemoryId) {
    host_checks::forget(|| -> Option<Range<usize>> { Some(storage_use(allocation, None, false).ok()?.reach) });
}
