//! Splits each address into a uniform base and an index that varies by lane.
//!
//! Uniform terms are drawn out of the index, so that what remains rarely changes: it can then be
//! hoisted and summarised once, and an access costs one bounds test. Every step is exact in wrapping
//! 64-bit arithmetic, with the one exception that [`SmallTerm`] describes.

use crate::range::Range;
use crate::rewrite::Rewriter;
use crate::{Loops, Uniformity};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavegrind_ir::*;

/// How deep an expression is searched for uniform terms.
pub const DEPTH: u32 = 8;
/// Larger factors are multiplied out, so that `scale * index` cannot overflow.
const MAX_SCALE: u64 = 1 << 24;

/// Turns a varying counter with a uniform step into its start plus a uniform counter.
pub fn split_inductions(function: &mut Function, loops: &Loops, uniformity: &mut Uniformity) {
    for (id, data) in &loops.all {
        let insts = loops.blocks(id).iter().flat_map(|&block| &function.blocks[block].insts);
        let sums = insts.filter(|inst| matches!(inst.op, Op::Binary(Binary::Add) | Op::PtrAdd));
        let sums: FxHashMap<Value, Inst> = sums.map(|inst| (inst.results[0], inst.clone())).collect();
        let preheader = loops.preheader(id);
        let latch = loops.latch(id);
        for (index, counter) in function.blocks[data.header].params.clone().into_iter().enumerate() {
            let Some(sum) = sums.get(&function.blocks[latch].terminator.edges()[0].args[index]) else { continue };
            let step = sum.args[1];
            let origin = sum.origin;
            if sum.args[0] != counter || !uniformity.is_varying(counter) || uniformity.is_varying(step) {
                continue;
            }
            let ty = function.ty(step);
            let zero = function.bits(ty, 0);
            let progress = function.new_value(ty);
            let next = function.new_value(ty);
            let start = std::mem::replace(&mut function.blocks[preheader].terminator.edges_mut()[0].args[index], zero);
            let current = Inst::new(sum.op.clone(), &[start, progress], &[counter], origin);
            uniformity.classify(&current);
            function.blocks[data.header].params[index] = progress;
            function.blocks[data.header].insts.insert(0, current);
            function.blocks[latch].insts.push(Inst::new(Op::Binary(Binary::Add), &[progress, step], &[next], origin));
            function.blocks[latch].terminator.edges_mut()[0].args[index] = next;
        }
    }
}

/// Gives an access with a varying pointer an [`Op::Address`].
pub fn lower(r: &mut Rewriter, mut inst: Inst) {
    if let Some(space) = inst.op.accessed_space()
        && r.is_varying(inst.args[0])
    {
        inst.args[0] = address(r, inst.args[0], space);
    }
    r.push(inst);
}

/// A sum of 64-bit terms, each with a constant factor.
type Terms = SmallVec<[(Value, u64); 4]>;

fn address(r: &mut Rewriter, pointer: Value, space: Space) -> Value {
    let mut root = pointer;
    let mut terms = Terms::new();
    while let Some((Op::PtrAdd, [base, bytes, _])) =
        r.definition(root).filter(|_| r.is_varying(root) && terms.len() < 16)
    {
        collect_terms(r, bytes, 1, DEPTH, &mut terms);
        root = base;
    }
    let (varying, uniform): (Terms, Terms) = terms.into_iter().rev().partition(|&(term, _)| r.is_varying(term));
    let offset = sum(r, &uniform, Type::I64);
    let no_addend = r.constant(Type::I32, 0);
    if r.is_varying(root) {
        let bytes = sum(r, &varying, Type::I64);
        let lanes = r.make(Op::PtrAdd, &[root, bytes], Type::Ptr);
        return indexed(r, offset, (lanes, no_addend), 1, true);
    }

    let base = r.make(Op::PtrAdd, &[root, offset], Type::Ptr);
    if let [(term, scale @ 1..=MAX_SCALE)] = varying[..]
        && let Some((Op::Convert(extension @ (Convert::SignExtend | Convert::ZeroExtend)), [narrow, ..])) =
            r.definition(term)
    {
        let index = r.convert(extension, narrow, Type::I32);
        let parts = split(r, index, DEPTH);
        return indexed(r, base, parts, scale, extension == Convert::SignExtend);
    }
    let scale = 1 << varying.iter().fold(MAX_SCALE, |all, (_, factor)| all | factor).trailing_zeros();
    let scaled: Terms = varying.iter().map(|&(term, factor)| (term, (factor as i64 / scale as i64) as u64)).collect();
    if matches!(space, Space::Local | Space::Private)
        && let Some(small) = small_terms(r, &varying)
    {
        let offset = add_uniform_parts(r, offset, &small);
        let base = r.make(Op::PtrAdd, &[root, offset], Type::Ptr);
        let lanes = small.iter().zip(&scaled).map(|(term, &(_, factor))| (term.lanes, factor)).collect();
        let index = sum(r, &lanes, Type::I32);
        return indexed(r, base, (index, no_addend), scale, true);
    }
    let index = sum(r, &scaled, Type::I64);
    indexed(r, base, (index, no_addend), scale, true)
}

/// One of several subscripts that vary, as in `tile[y + i][x + j]`: `factor * extend(lanes + uniform)`.
///
/// The extension is drawn over the sum, which is exact unless the 32-bit sum wraps in some lanes. Where it may, the
/// offset is taken in 32 bits, as on the cards. That is still exact for every access that stays in bounds.
struct SmallTerm {
    lanes: Value,
    range: Range,
    uniform: Value,
    extension: Convert,
    factor: u64,
}

/// `None` unless all that varies in the terms is known to add up to little.
fn small_terms(r: &mut Rewriter, terms: &Terms) -> Option<Vec<SmallTerm>> {
    let take_apart = |&(term, factor): &(Value, u64)| {
        let (extension, (lanes, uniform)) = match r.definition(term) {
            Some((Op::Convert(extension @ (Convert::SignExtend | Convert::ZeroExtend)), [narrow, ..])) => {
                let narrow = r.convert(extension, narrow, Type::I32);
                (extension, split(r, narrow, DEPTH))
            }
            _ => (Convert::SignExtend, (term, r.constant(Type::I32, 0))),
        };
        SmallTerm { lanes, range: Range::of(r, lanes, DEPTH), uniform, extension, factor }
    };
    let small: Vec<SmallTerm> = terms.iter().map(take_apart).collect();
    let total = small.iter().fold(Range::new(0, 0), |total, term| total.plus(term.range.scaled(term.factor as i64)));
    (total.is_small() && small.iter().all(|term| term.range.is_small())).then_some(small)
}

fn add_uniform_parts(r: &mut Rewriter, mut offset: Value, terms: &[SmallTerm]) -> Value {
    let mut may_wrap = r.constant(Type::Bool, 0);
    for term in terms {
        let wide = r.convert(term.extension, term.uniform, Type::I64);
        let bytes = r.binary_with(Binary::Mul, wide, term.factor);
        offset = r.binary(Binary::Add, offset, bytes);

        // `lowest` is the distance of the least possible sum from the least 32-bit number. No lane wraps if the
        // greatest possible sum is also less than 2^32 from that number.
        let least_number = if term.extension == Convert::SignExtend { i32::MIN.into() } else { 0 };
        let lowest = r.binary_with(Binary::Add, wide, (term.range.least - least_number) as u64);
        let room = r.constant(Type::I64, u64::from(u32::MAX) - (term.range.most - term.range.least) as u64);
        let wraps = r.compare(Compare::ULt, room, lowest);
        may_wrap = r.binary(Binary::Or, may_wrap, wraps);
    }
    let low_half = r.convert(Convert::Truncate, offset, Type::I32);
    let wrapped = r.convert(Convert::SignExtend, low_half, Type::I64);
    r.select(may_wrap, wrapped, offset)
}

fn indexed(r: &mut Rewriter, base: Value, (index, addend): (Value, Value), scale: u64, signed: bool) -> Value {
    let index = if r.is_varying(index) { index } else { r.make(Op::Spread, &[index], r.ty(index)) };
    let summary = r.make(Op::Summarize, &[index], r.ty(index));
    r.make(Op::Address { scale: scale as u32, signed }, &[base, summary, addend, index], Type::Ptr)
}

fn collect_terms(r: &mut Rewriter, value: Value, factor: u64, depth: u32, terms: &mut Terms) {
    let Some((Op::Binary(op), [a, b, _])) = r.definition(value).filter(|_| depth > 0 && r.is_varying(value)) else {
        return terms.push((value, factor));
    };
    match (op, r.bits(b)) {
        (Binary::Add | Binary::Sub, _) => {
            collect_terms(r, b, if op == Binary::Add { factor } else { factor.wrapping_neg() }, depth - 1, terms);
            collect_terms(r, a, factor, depth - 1, terms);
        }
        (Binary::Mul, Some(constant)) => collect_terms(r, a, factor.wrapping_mul(constant), depth - 1, terms),
        (Binary::Shl, Some(count)) => collect_terms(r, a, factor << (count % 64), depth - 1, terms),
        (Binary::Mul, None) => {
            let (varying, uniform) = split(r, value, depth);
            terms.extend([(varying, factor), (uniform, factor)]);
        }
        _ => terms.push((value, factor)),
    }
}

fn sum(r: &mut Rewriter, terms: &Terms, ty: Type) -> Value {
    terms.iter().fold(r.constant(ty, 0), |total, &(term, factor)| {
        let term = r.convert(Convert::Truncate, term, ty);
        let product = r.binary_with(Binary::Mul, term, factor);
        r.binary(Binary::Add, total, product)
    })
}

/// A varying and a uniform part whose sum is the value.
pub fn split(r: &mut Rewriter, value: Value, depth: u32) -> (Value, Value) {
    let zero = r.constant(r.ty(value), 0);
    if !r.is_varying(value) {
        return (zero, value);
    }
    let Some((Op::Binary(op), [a, b, _])) = r.definition(value).filter(|_| depth > 0) else { return (value, zero) };
    match op {
        Binary::Add | Binary::Sub => {
            let a = split(r, a, depth - 1);
            let b = split(r, b, depth - 1);
            (r.binary(op, a.0, b.0), r.binary(op, a.1, b.1))
        }
        Binary::Mul | Binary::Shl if !r.is_varying(b) => {
            let a = split(r, a, depth - 1);
            (r.binary(op, a.0, b), r.binary(op, a.1, b))
        }
        Binary::Mul if !r.is_varying(a) => {
            let b = split(r, b, depth - 1);
            (r.binary(op, b.0, a), r.binary(op, b.1, a))
        }
        _ => (value, zero),
    }
}
