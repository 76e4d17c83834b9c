//! Which bytes go where: as the program asked, or as a faulty driver has it.

use super::row_count;
use crate::Error;
use std::ops::Range;
use wavegrind_command::{Rect, Transfer};

pub enum Step {
    Move {
        from: Range<usize>,
        to: usize,
    },
    /// At most [`Steps::WORD`] bytes of the target.
    Zero(Range<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steps {
    Exact,
    Nothing,
    /// Both sides' pitches are ignored.
    Packed,
    PackedSource,
    PackedTarget,
    /// Each row is this many times too long.
    LongRows(usize),
    /// Word `n` of the target is word `2n` of the source, or zero once there is none.
    EverySecond,
}

impl Steps {
    pub const WORD: usize = 4;

    pub fn try_for_each(self, transfer: &Transfer, take: impl FnMut(Step) -> Result<(), Error>) -> Result<(), Error> {
        let Transfer { source, target, .. } = *transfer;
        match self {
            Self::Exact => exact(source, target).try_for_each(take),
            Self::Nothing => Ok(()),
            Self::Packed => exact(source.packed(), target.packed()).try_for_each(take),
            Self::PackedSource => exact(source.packed(), target).try_for_each(take),
            Self::PackedTarget => exact(source, target.packed()).try_for_each(take),
            Self::LongRows(factor) => long_rows(source, target, factor).try_for_each(take),
            Self::EverySecond => every_second(source, target).try_for_each(take),
        }
    }

    /// Whether they differ from the exact ones.
    pub fn spoil(self, Transfer { source, target, .. }: &Transfer) -> bool {
        let source_has_gaps = !source.is_contiguous();
        let target_has_gaps = !target.is_contiguous();
        match self {
            Self::Exact => false,
            Self::Nothing => true,
            Self::Packed => source_has_gaps || target_has_gaps,
            Self::PackedSource => source_has_gaps,
            Self::PackedTarget => target_has_gaps,
            Self::LongRows(factor) => factor > 1 && target_has_gaps,
            Self::EverySecond => row_count(source) > 1,
        }
    }
}

fn exact(source: Rect, target: Rect) -> impl Iterator<Item = Step> {
    let is_one_run = source.is_contiguous() && target.is_contiguous();
    let whole = is_one_run.then(|| (source.span(), target.span()));
    let rows = (!is_one_run).then(|| source.rows().zip(target.rows()));
    whole.into_iter().chain(rows.into_iter().flatten()).map(|(from, to)| Step::Move { from, to: to.start })
}

fn long_rows(source: Rect, target: Rect, factor: usize) -> impl Iterator<Item = Step> {
    source.rows().zip(target.rows()).map(move |(from, to)| {
        let room = (source.span().end - from.start).min(target.span().end - to.start);
        Step::Move { from: from.start..from.start + from.len().saturating_mul(factor).min(room), to: to.start }
    })
}

fn every_second(source: Rect, target: Rect) -> impl Iterator<Item = Step> {
    let size = if source.extent()[0].is_multiple_of(Steps::WORD) { Steps::WORD } else { 1 };
    let words = move |rect: Rect| rect.rows().flat_map(move |row| row.step_by(size));
    let mut taken = words(source).step_by(2);
    words(target).map(move |to| match taken.next() {
        Some(from) => Step::Move { from: from..from + size, to },
        None => Step::Zero(to..to + size),
    })
}
