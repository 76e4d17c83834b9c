//! Notices wavefronts that get nowhere.
//!
//! A wavefront is *stalled* if an iteration leaves its frame, its mask and memory as they were: only another's write can
//! then free it. One that does change something may still never end, and is only stopped by a budget.

use crate::wavefront::SLICE;
use crate::{Error, Fault, Group, LoopBudget};
use wavegrind_analysis::{cost, loops};

/// A loop of one work-item reaches this in a few seconds.
const DEFAULT_ITERATIONS: u64 = 1 << 27;
/// Iterations differ a thousandfold in cost, and a group's wavefronts take turns. So unless the user sets
/// a budget, a group's loops also have one of estimated nanoseconds.
const DEFAULT_EFFORT: u64 = 5_000_000_000;
/// How many back-edges a probe follows, so that it also sees a spin loop with a short loop inside.
const PROBE_STEPS: u32 = 32;
/// The first probe reaches a loop, and the second sees it repeat.
const EARLY_PROBES: u32 = 3;
/// Probing copies the frame, so large frames are probed less often.
const PROBED_BYTES_PER_SLICE: u64 = 8 << 10;

/// The running wavefront has used up its fuel.
pub fn end_slice(group: &mut Group) -> Result<(), Error> {
    let dispatch = group.dispatch();
    group.wavefronts[group.running].back_edges += SLICE;
    let wavefront = group.running_wavefront();
    wavefront.set_fuel(SLICE - 1);

    // The loop in which a slice ends is a fair sample of those that it ran.
    let kernel = &dispatch.analysis().prepared;
    let call = wavefront.last_call();
    if let Some(id) = loops::loop_at(kernel, call.site_number()) {
        group.add_effort(cost::of_iterations(kernel, id, call.mask(), SLICE));
    }

    let back_edges = wavefront.back_edges;
    let passed_budget = match dispatch.options().loop_budget {
        LoopBudget::Iterations(budget) if back_edges > budget => Some(budget),
        LoopBudget::Default if back_edges > DEFAULT_ITERATIONS || group.effort() > DEFAULT_EFFORT => {
            Some(back_edges - SLICE)
        }
        _ => None,
    };
    if let Some(iterations) = passed_budget {
        group.announce_fault(&Fault::OverBudget { iterations });
        dispatch.halt();
        return Ok(());
    }
    let period = u64::from(dispatch.kernel().plan().frame.shadow).div_ceil(PROBED_BYTES_PER_SLICE).max(2);
    if (back_edges / SLICE).is_multiple_of(period) { probe(group) } else { Ok(()) }
}

/// The turn of a wavefront that was stalled. The word that it polls may have changed without freeing it, as a counter
/// of arrivals does, and a second probe then saves it a slice.
pub fn probe_stalled(group: &mut Group) -> Result<(), Error> {
    let changes = group.changes;
    probe(group)?;
    if can_work(group) && group.changes == changes { probe(group) } else { Ok(()) }
}

/// Finds a wait that lies just ahead, without spinning through a slice. Returns whether there is work for one.
#[cold]
pub fn probe_early(group: &mut Group) -> Result<bool, Error> {
    for _ in 0..EARLY_PROBES {
        probe(group)?;
        if !can_work(group) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn can_work(group: &Group) -> bool {
    group.running_wavefront().is_ready() && !group.running_wavefront().is_stalled
}

/// Runs the running wavefront a back-edge at a time, and notes whether it comes back to where it is.
fn probe(group: &mut Group) -> Result<(), Error> {
    let before = group.running_wavefront().snapshot();
    let changes = group.changes;
    let mut is_stalled = false;
    for _ in 0..PROBE_STEPS {
        group.running_wavefront().set_fuel(0);
        group.resume()?;
        if !group.running_wavefront().is_ready() || group.changes != changes {
            break;
        }
        is_stalled = group.running_wavefront().is_as_in(&before);
        if is_stalled {
            break;
        }
    }
    group.wavefronts[group.running].is_stalled = is_stalled;
    group.running_wavefront().set_fuel(SLICE - 1);
    Ok(())
}
