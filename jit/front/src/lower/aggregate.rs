//! Copies and clears records and arrays, member by member.

use super::function::Emitter;
use super::place::{Place, in_memory};
use super::value_type;
use crate::types;
use wavegrind_ir::{Access, CType, Scalar, Values, align_at};

/// An array of more bytes than this is walked by a loop.
const MAX_UNROLLED_BYTES: u64 = 1024;
/// A record of more members than this, however deep, is moved as plain words.
const MAX_LEAVES: u64 = 1 << 14;
const MAX_RUN: u64 = 16;

/// Where the values go, and where they come from unless they are zeros.
struct Transfer {
    target: Place,
    source: Option<Place>,
}

/// Whether copying the type takes no more accesses than are left.
fn is_within(ty: &CType, budget: &mut u64) -> bool {
    *budget = budget.saturating_sub(1);
    match ty {
        _ if *budget == 0 => false,
        CType::Array(element, _) => is_within(element, budget),
        CType::Record(record) => {
            record.layout.get().is_none_or(|layout| layout.fields.iter().all(|field| is_within(&field.ty, budget)))
        }
        _ => true,
    }
}

impl Emitter<'_, '_> {
    pub fn copy(&mut self, target: &Place, source: &Place, ty: &CType) {
        self.transfer_whole(&Transfer { target: target.clone(), source: Some(source.clone()) }, ty);
    }

    pub fn fill_with_zeros(&mut self, target: &Place, ty: &CType) {
        self.transfer_whole(&Transfer { target: target.clone(), source: None }, ty);
    }

    fn transfer_whole(&mut self, transfer: &Transfer, ty: &CType) {
        if is_within(ty, &mut { MAX_LEAVES }) { self.transfer(transfer, ty) } else { self.transfer_words(transfer, ty) }
    }

    fn moved(&mut self, transfer: &Transfer, mut map: impl FnMut(&mut Self, &Place) -> Place) -> Transfer {
        Transfer { target: map(self, &transfer.target), source: transfer.source.as_ref().map(|place| map(self, place)) }
    }

    fn part(&mut self, transfer: &Transfer, offset: u64) -> Transfer {
        self.moved(transfer, |this, place| this.displaced(place, offset))
    }

    fn transfer(&mut self, transfer: &Transfer, ty: &CType) {
        match ty {
            _ if self.size_of(ty) == 0 => {}
            CType::Array(element, length) => self.transfer_elements(transfer, element, length.unwrap_or(0)),
            CType::Record(record) if record.is_union => self.transfer_words(transfer, ty),
            CType::Record(record) => {
                for field in record.layout.get().iter().flat_map(|layout| &layout.fields) {
                    let part = self.part(transfer, field.offset);
                    self.transfer(&part, &field.ty);
                }
            }
            _ => self.transfer_run(transfer, ty, types::width(ty)),
        }
    }

    fn transfer_words(&mut self, transfer: &Transfer, ty: &CType) {
        let word = Scalar::integer(ty.align(self.builder.target), false);
        self.transfer_elements(transfer, &CType::Scalar(word), self.size_of(ty) / word.size());
    }

    fn transfer_elements(&mut self, transfer: &Transfer, element: &CType, count: u64) {
        let size = self.size_of(element);
        let is_simple = !matches!(element, CType::Array(..) | CType::Record(_) | CType::Vector(..));
        let step = if is_simple { MAX_RUN } else { 1 };
        let piece = |this: &mut Self, part: &Transfer, length: u64| match is_simple {
            true => this.transfer_run(part, element, length as usize),
            false => this.transfer(part, element),
        };
        let looped = if size * count > MAX_UNROLLED_BYTES { count / step * step } else { 0 };
        if looped > 0 {
            self.repeat(transfer, step * size, looped * size, |this, part| piece(this, part, step));
        }
        for first in (looped..count).step_by(step as usize) {
            let part = self.part(transfer, first * size);
            piece(self, &part, step.min(count - first));
        }
    }

    /// Emits a loop that does `body` every `stride` bytes up to `end`.
    fn repeat(&mut self, transfer: &Transfer, stride: u64, end: u64, body: impl FnOnce(&mut Self, &Transfer)) {
        let repeated = self.at(transfer.target.span).begin_loop();
        let part = self.moved(transfer, |this, place| {
            let pointer = this.builder.ptr_add(place.pointer, repeated.offset);
            Place { pointer, align: align_at(place.align, stride), ..place.clone() }
        });
        body(self, &part);
        self.builder.end_loop(repeated, stride, end);
    }

    /// Moves `count` adjacent values of the type that `ty`'s components have.
    fn transfer_run(&mut self, Transfer { target, source }: &Transfer, ty: &CType, count: usize) {
        let held = in_memory(value_type(ty));
        let natural = ty.align(self.builder.target);
        let access = |place: &Place| Access { aggregate: true, ..place.access(natural) };
        let values = match source {
            Some(source) => self.at(source.span).load(access(source), source.pointer, held, count),
            None => Values::from_elem(self.builder.int(held, 0), count),
        };
        self.at(target.span).store(access(target), target.pointer, &values);
    }
}
