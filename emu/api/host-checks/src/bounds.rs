//! `out-of-bounds`: a transfer overruns the host's memory.
//!
//! The limit is that of whatever holds the transfer's first byte: a heap block, a variable of the executable, a stack
//! frame, or else the mapped pages. AddressSanitizer, where present, knows all of these exactly. Blind spots: an
//! overrun that stays within a frame or a pool, and memory that was freed before the call.

mod frames;
mod stand_in;
mod statics;

pub use stand_in::StandIn;

use crate::{heap, memory, process};
use std::ops::Range;
use wavegrind_command::Rect;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::{Origin, current};

/// What a call does with the host's memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Reads,
    Writes,
    /// Makes a memory object of it.
    Adopts,
}

/// Where the good bytes end.
struct Limit {
    end: usize,
    /// Whether all bytes before `end` surely belong to the array that the program meant.
    is_exact: bool,
    /// Completes "the transfer ...".
    reason: String,
}

/// Reports an overrun of `rect`, which counts from `pointer`. Returns how far from `pointer` it is then safe to go.
pub fn check_bounds(origin: &Origin, pointer: usize, rect: Rect, direction: Direction) -> Option<usize> {
    if !current().config().checks.has(Kind::OutOfBounds) {
        return None;
    }
    let limit = match rect.shifted(pointer) {
        Ok(bytes) => find_limit(bytes, direction == Direction::Writes)?,
        Err(_) => Limit { end: 0, is_exact: false, reason: "leaves the address space".into() },
    };
    let is_usable = limit.is_exact || direction != Direction::Writes;
    let (verb, outcome) = match direction {
        Direction::Reads => ("reads", "zeros were taken in place of the missing bytes"),
        Direction::Writes if is_usable => ("writes", "the bytes that do not fit were dropped"),
        Direction::Writes => ("writes", "nothing was written, since the array may end sooner"),
        Direction::Adopts => ("uses", "the memory object was given a copy of the host's bytes instead"),
    };
    let call = origin.call;
    let size = rect.span().len();
    let message = format!("{call} {verb} {size} bytes of host memory, and {}", limit.reason);
    let help = if rect.is_contiguous() {
        "sizes count bytes, not elements: check the size of the allocation and of the transfer"
    } else {
        "the host's memory must also hold the origin and the gaps that the pitches leave"
    };
    let finding = Finding::new(Kind::OutOfBounds, Severity::Error, message);
    origin.report(Finding { notes: vec![outcome.into()], help: Some(help.into()), ..finding }, None);
    Some(if is_usable { limit.end.saturating_sub(pointer) } else { 0 })
}

fn find_limit(bytes: Rect, writes: bool) -> Option<Limit> {
    let span = bytes.span();
    if let Some(end) = bytes.runs().find_map(|run| heap::first_poisoned(&run)) {
        let reason = format!("AddressSanitizer allows only the first {}", end - span.start);
        return Some(Limit { end, is_exact: true, reason });
    }
    if let Some(block) = heap::block(span.start).filter(|block| span.end <= block.end || heap::confirm(block)) {
        return leaving(&span, &block, || format!("a {}-byte heap block", block.len()));
    }
    if memory::is_on_this_stack(span.start)
        && let Some(end) = frames::end_of_frame(span.start)
    {
        let reason = || format!("the stack frame that holds the array ends after {}", end - span.start);
        return (span.end > end).then(|| Limit { end, is_exact: false, reason: reason() });
    }
    let variable = statics::variable(span.start).and_then(|statics::Variable { name, bytes }| {
        leaving(&span, bytes, || format!("the {}-byte variable `{name}`", bytes.len()))
    });
    variable.or_else(|| end_of_pages(bytes, writes))
}

fn leaving(span: &Range<usize>, holder: &Range<usize>, name: impl FnOnce() -> String) -> Option<Limit> {
    let excess = span.end.checked_sub(holder.end).filter(|&excess| excess > 0)?;
    Some(Limit { end: holder.end, is_exact: true, reason: format!("passes the end of {} by {excess}", name()) })
}

fn end_of_pages(bytes: Rect, writes: bool) -> Option<Limit> {
    let needed = if writes { memory::Protection::WRITE } else { memory::Protection::READ };
    let end = memory::page_runs(bytes).filter(|pages| !is_surely_accessible(pages, writes)).find_map(|pages| {
        let may_be_opened = memory::program_handles_faults();
        let good = areas(&pages)?.into_iter().filter(|area| area.protection.contains(needed) || may_be_opened);
        let end = good.fold(pages.start, |end, area| if area.bytes.contains(&end) { area.bytes.end } else { end });
        (end < pages.end).then_some(end)
    })?;
    let access = if writes { "writable" } else { "readable" };
    let reason = match end.saturating_sub(bytes.span().start) {
        0 => format!("the pointer leads to no {access} memory"),
        good => format!("only the first {good} are {access}"),
    };
    Some(Limit { end, is_exact: false, reason })
}

/// While a decoy moves, the system's map may lack its pages, so none may move meanwhile.
fn areas(pages: &Range<usize>) -> Option<Vec<memory::Area>> {
    if process::is_on() { process::with_state(|_| memory::areas(pages)) } else { memory::areas(pages) }
}

/// The quick test would leave its marks on a decoy, so none may be there or appear meanwhile.
fn is_surely_accessible(pages: &Range<usize>, writes: bool) -> bool {
    if !process::is_on() {
        return memory::is_surely_accessible(pages, writes);
    }
    process::with_state(|state| !state.claims.has_decoy_in(pages) && memory::is_surely_accessible(pages, writes))
}

/// Whether memory that passed the check is still there.
pub(crate) fn still_exists(bytes: Rect) -> bool {
    bytes.runs().all(|run| heap::first_poisoned(&run).is_none())
        && memory::page_runs(bytes).all(|pages| memory::is_mapped(&pages))
}
