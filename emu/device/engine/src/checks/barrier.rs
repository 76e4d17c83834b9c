//! `barrier-divergence`: a barrier or group function is not reached by the whole group alike.
//!
//! When no wavefront can run, all work-items must be waiting at one call. If not, those that wait go
//! on together, as on a card, where a barrier counts wavefronts and ended ones count as arrived.
//!
//! Blind spot: wavefronts that reach one call equally often, but in different iterations of a loop.

use crate::faults::{Blame, Story};
use crate::group::{Group, State, Wave};
use crate::site::Call;
use wavegrind_findings::Kind;
use wavegrind_ir::{Op, Service};

/// Checks a meeting at the site where `leader` waits; returns whether everyone is there.
pub fn check(group: &mut Group, leader: Call) -> bool {
    let present =
        |wave: &Wave| if wave.state == State::Waiting && wave.site == leader.site.number { wave.mask } else { 0 };
    let Some(number) = group.waves.iter().position(|wave| present(wave) != wave.lanes) else { return true };
    let absent = group.waves[number];
    let item = number * group.run.width() + (absent.lanes & !present(&absent)).trailing_zeros() as usize;
    let (kind, what) = match leader.site.op {
        Some(Op::Service(Service::Barrier)) => (Kind::BarrierDivergence, "barrier"),
        Some(Op::Service(Service::Collective(..))) => (Kind::BarrierDivergence, "work-group function"),
        Some(Op::Service(Service::WaitEvent)) => (Kind::AsyncCopy, "wait"),
        _ => (Kind::AsyncCopy, "copy"),
    };
    group.report(Blame::new(kind, leader.site.origin, item), |group| {
        let arrived: u32 = group.waves.iter().map(|wave| present(wave).count_ones()).sum();
        let all: u32 = group.waves.iter().map(|wave| wave.lanes.count_ones()).sum();
        let who = group.run.work_item(group.index, item);
        let mut story = Story {
            message: format!(
                "only {arrived} of the {all} work-items of {} reach this {what}",
                group.run.work_group(group.index)
            ),
            label: format!("{who} does not come here"),
            help: Some(format!(
                "move the {what} out of conditions that differ between work-items, and let none return before it"
            )),
            ..Story::default()
        };
        if absent.state == State::Waiting && absent.site != leader.site.number {
            story.elsewhere.push((absent.call().site.origin, "its wavefront waits here instead".into()));
        }
        story
    });
    false
}

/// Checks that the whole wavefront has reached a sub-group barrier.
pub fn check_sub_group(group: &mut Group, call: Call) {
    let lanes = group.waves[group.wave].lanes;
    if call.mask != lanes {
        let blame = Blame { count: 1, ..group.blame(Kind::BarrierDivergence, call.site.origin, lanes & !call.mask) };
        let item = blame.item;
        group.report(blame, |group| Story {
            message: format!(
                "only {} of a sub-group's {} work-items reach this barrier",
                call.mask.count_ones(),
                lanes.count_ones()
            ),
            label: format!("{} does not come here", group.run.work_item(group.index, item)),
            help: Some("move the barrier out of conditions that differ within a sub-group".into()),
            ..Story::default()
        });
    }
}
