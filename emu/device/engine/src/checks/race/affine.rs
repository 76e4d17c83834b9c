//! Proves, for one launch, that no two work-items touch the same byte of some memory.
//!
//! With the launch's arguments and sizes put in, many addresses are a sum of multiples of the local and
//! group ids and of loop counters. If all accesses have the same multiples of the ids, and each multiple
//! is larger than the reach of the smaller ones together, then an address tells the work-item.

mod guards;

use super::survey::Use;
use crate::allocation::Backing;
use crate::run::Run;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use wavegrind_codegen::abi;
use wavegrind_ir::{Binary, Block, Compare, Convert, Inst, Op, Query, Terminator, Type, Value};

/// The three local ids, and then the three group ids.
const IDS: usize = 6;
const MAX_DEPTH: u32 = 48;

/// Equal to a value in as many bits as its type has.
#[derive(Clone, Copy, PartialEq)]
struct Form {
    constant: i64,
    factors: [i64; IDS],
    /// Loop counters add a multiple of `step` from 0 to `spread`.
    step: u64,
    spread: u64,
}

impl Form {
    fn constant(constant: i64) -> Self {
        Self { constant, factors: [0; IDS], step: 0, spread: 0 }
    }

    fn id(id: usize) -> Self {
        Self { factors: std::array::from_fn(|other| (other == id).into()), ..Self::constant(0) }
    }

    fn as_constant(self) -> Option<i64> {
        (self.factors == [0; IDS] && self.spread == 0).then_some(self.constant)
    }

    fn plus(self, other: Self) -> Self {
        Self {
            constant: self.constant.wrapping_add(other.constant),
            factors: std::array::from_fn(|id| self.factors[id].wrapping_add(other.factors[id])),
            step: gcd(self.step, other.step),
            spread: self.spread.saturating_add(other.spread),
        }
    }

    fn minus(self, other: Self) -> Self {
        self.plus(other.times(-1))
    }

    fn times(self, by: i64) -> Self {
        let start = if by < 0 { self.constant.wrapping_add_unsigned(self.spread) } else { self.constant };
        let [step, spread] = [self.step, self.spread].map(|size| size.saturating_mul(by.unsigned_abs()));
        Self {
            constant: start.wrapping_mul(by),
            factors: self.factors.map(|factor| factor.wrapping_mul(by)),
            step,
            spread,
        }
    }
}

struct Evaluator<'a> {
    run: &'a Run<'a>,
    /// How many values each id takes.
    extents: [u64; IDS],
    /// Where the access lies, and what values are there.
    at: Block,
    known: FxHashMap<Value, Form>,
}

impl<'a> Evaluator<'a> {
    fn form(&mut self, value: Value, depth: u32) -> Option<Form> {
        if let Some(&form) = self.known.get(&value) {
            return Some(form);
        }
        let form = self.derive(value, depth.checked_sub(1)?)?;
        self.known.insert(value, form);
        Some(form)
    }

    fn definition(&self, value: Value) -> Option<&'a Inst> {
        self.run.kernel.races.definition(&self.run.kernel.plan, value)
    }

    /// The counter of `for (i = start; i < end; i += step)`, if the access lies in that loop's body.
    fn counter(&mut self, value: Value, depth: u32) -> Option<Form> {
        let plan = &self.run.kernel.plan;
        let (loops, blocks) = (&plan.prepared.loops, &plan.function().blocks);
        let (id, index) = loops.around(self.at).find_map(|id| {
            let header = Some(loops.all[id].header).filter(|&header| header != self.at)?;
            Some((id, blocks[header].params.iter().position(|&param| param == value)?))
        })?;
        let Terminator::Branch(condition, [_, exit]) = &blocks[loops.all[id].header].terminator else { return None };
        let [start, next] =
            [loops.preheader(id), loops.latch(id)].map(|from| blocks[from].terminator.edges()[0].args[index]);
        let (test, sum) = (self.definition(*condition)?, self.definition(next)?);
        let counts = matches!((&test.op, &sum.op), (Op::Compare(Compare::SLt | Compare::ULt), Op::Binary(Binary::Add)));
        if !counts || [test.args[0], sum.args[0]] != [value; 2] || loops.contains(id, exit.to) {
            return None;
        }
        // Then signs do not matter, and the counter cannot wrap.
        let small = 0..1 << (plan.function().ty(value).bits() - 2);
        let mut bound = |value| self.form(value, depth)?.as_constant().filter(|bound| small.contains(bound));
        let (start, end, step) = (bound(start)?, bound(test.args[1])?, bound(sum.args[1])?);
        let spread = (end - start - 1).max(0).checked_div(step)? * step;
        Some(Form { step: step as u64, spread: spread as u64, ..Form::constant(start) })
    }

    fn derive(&mut self, value: Value, depth: u32) -> Option<Form> {
        let (run, plan) = (self.run, &self.run.kernel.plan);
        let (function, ty) = (plan.function(), plan.function().ty(value));
        let Some(inst) = self.definition(value) else {
            let passed = || {
                let place = function.params().contains(&value).then(|| plan.place(value))??;
                run.params.iter().find(|param| param.0 == place).map(|param| param.1)
            };
            let fixed = plan.constant(value).or_else(passed).map(|bits| Form::constant(ty.sign_extend(bits)));
            return fixed.or_else(|| self.counter(value, depth));
        };
        let mut arg = |index: usize| self.form(inst.args[index], depth);
        match inst.op {
            Op::Query(query) => self.query(query),
            Op::Spread | Op::Summarize | Op::Convert(Convert::Truncate) => arg(0),
            Op::PtrAdd | Op::Binary(Binary::Add) => Some(arg(0)?.plus(arg(1)?)),
            Op::Select => arg(1).filter(|&form| arg(2) == Some(form)),
            Op::Binary(Binary::Sub) => Some(arg(0)?.minus(arg(1)?)),
            Op::Binary(Binary::Shl) => Some(arg(0)?.times(1 << (arg(1)?.as_constant()? as u32 % ty.bits()))),
            Op::Binary(Binary::Mul) => {
                let (a, b) = (arg(0)?, arg(1)?);
                b.as_constant().map(|b| a.times(b)).or(a.as_constant().map(|a| b.times(a)))
            }
            Op::Convert(convert @ (Convert::SignExtend | Convert::ZeroExtend)) => {
                let narrow = arg(0)?;
                self.extend(narrow, function.ty(inst.args[0]), convert == Convert::SignExtend)
            }
            Op::Address { scale, signed } => {
                let (base, index) = (arg(0)?, arg(3)?.plus(arg(2)?));
                Some(base.plus(self.extend(index, function.ty(inst.args[3]), signed)?.times(scale.into())))
            }
            _ => None,
        }
    }

    fn query(&self, query: Query) -> Option<Form> {
        let (grid, constant) = (&self.run.grid, |value: u64| Form::constant(value as i64));
        let local = |axis: u8| u64::from(grid.local[usize::from(axis)]);
        Some(match query {
            Query::LocalId(axis) => Form::id(axis.into()),
            Query::GroupId(axis) => Form::id(3 + usize::from(axis)),
            Query::GroupStart(axis) => {
                Form::id(3 + usize::from(axis)).times(local(axis) as i64).plus(constant(grid.offset[usize::from(axis)]))
            }
            Query::LocalSize(axis) if grid.global[usize::from(axis)].is_multiple_of(local(axis)) => {
                constant(local(axis))
            }
            Query::EnqueuedLocalSize(axis) => constant(local(axis)),
            Query::NumGroups(axis) => constant(self.run.groups[usize::from(axis)]),
            Query::GlobalSize(axis) => constant(grid.global[usize::from(axis)]),
            Query::GlobalOffset(axis) => constant(grid.offset[usize::from(axis)]),
            _ => return None,
        })
    }

    /// A work-item's place along an axis of the launch, from 0.
    fn global_id(&self, axis: usize) -> Form {
        Form::id(axis).plus(Form::id(3 + axis).times(self.run.grid.local[axis].into()))
    }

    /// The least and the greatest value that a form takes.
    fn range(&self, form: Form) -> Option<(i64, i64)> {
        let (mut least, mut most) = (form.constant, form.constant.checked_add_unsigned(form.spread)?);
        for (factor, extent) in form.factors.into_iter().zip(self.extents) {
            let reach = factor.checked_mul(extent as i64 - 1)?;
            (least, most) = (least.checked_add(reach.min(0))?, most.checked_add(reach.max(0))?);
        }
        Some((least, most))
    }

    /// A form stays true in more bits if its values fit the type.
    fn extend(&self, form: Form, from: Type, signed: bool) -> Option<Form> {
        if from.is_wide() {
            return Some(form);
        }
        let ((least, most), floor) = (self.range(form)?, if signed { -1 << (from.bits() - 1) } else { 0 });
        (least >= floor && most <= floor + from.mask() as i64).then_some(form)
    }

    /// Values that depend on a loop's counter are only known inside that loop.
    fn move_to(&mut self, block: Block) {
        if std::mem::replace(&mut self.at, block) != block {
            self.known.retain(|_, form| form.step == 0);
        }
    }

    /// The extents for accesses with these factors in these blocks. Where the factors allow, an axis's
    /// two ids count as one, and the work-items that guards keep away are left out.
    fn guarded_extents(&mut self, factors: [i64; IDS], blocks: BTreeSet<Block>) -> [u64; IDS] {
        let (mut items, mut extents) = ([0; 3], self.extents);
        for block in blocks {
            self.move_to(block);
            let reaching = self.items_reaching(block);
            items = std::array::from_fn(|axis| items[axis].max(reaching[axis]));
        }
        for axis in 0..3 {
            if factors[axis].checked_mul(extents[axis] as i64) == Some(factors[3 + axis]) {
                (extents[axis], extents[3 + axis]) = (items[axis], 1);
            }
        }
        extents
    }

    /// A use's offset in the memory behind its allocation, and its size.
    fn reach(&mut self, allocation: usize, used: &Use) -> Option<(Form, u64)> {
        let bytes = used.bytes.filter(|_| used.roots.len() == 1)?;
        let start = self.run.descriptions[allocation].start() as i64;
        self.move_to(used.block);
        let origin = Form::constant(abi::pointer(allocation, -start) as i64);
        Some((self.form(used.pointer, MAX_DEPTH)?.minus(origin), bytes.into()))
    }
}

/// A step in bytes, and how many multiples of it there are.
type Axis = (u64, u64);

/// Whether blocks of `bytes` bytes at all sums of the axes' multiples lie apart, without wrapping round.
fn lie_apart(axes: impl Iterator<Item = Axis>, bytes: u64) -> bool {
    let mut axes: SmallVec<[Axis; IDS + 1]> = axes.filter(|&(_, count)| count > 1).collect();
    axes.sort_unstable();
    let widen =
        |reach: u64, (step, count): Axis| reach.checked_add(step.checked_mul(count - 1)?).filter(|_| step >= reach);
    axes.into_iter().try_fold(bytes, widen).is_some()
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Whether accesses that may happen at the same time keep work-items apart. `extents` has the ids that differ among those.
fn keeps_items_apart(reaches: &[(Form, u64)], extents: &[u64]) -> bool {
    let (factors, forms) = (reaches[0].0.factors, reaches.iter().map(|(form, _)| form));
    let first = forms.clone().fold(i64::MAX, |first, form| first.min(form.constant));
    let (step, spread) = forms.fold((0, 0), |(step, spread), form| {
        let start = form.constant.abs_diff(first);
        (gcd(gcd(step, form.step), start), start.saturating_add(form.spread).max(spread))
    });
    let bytes = reaches.iter().fold(0, |most, &(_, bytes)| most.max(bytes));
    let axes = || factors.iter().map(|factor| factor.unsigned_abs()).zip(extents.iter().copied());
    // The accesses of one work-item either form one block, or lie along an axis of their own.
    reaches.iter().all(|(form, _)| form.factors == factors)
        && (lie_apart(axes(), spread.saturating_add(bytes))
            || (step != 0 && lie_apart(axes().chain([(step, (spread / step).saturating_add(1))]), bytes)))
}

/// `aliases` is one local allocation, or all that share a buffer.
pub fn each_item_keeps_to_itself(run: &Run, aliases: &[usize]) -> bool {
    let extents = std::array::from_fn(|id| if id < 3 { run.grid.local[id].into() } else { run.groups[id - 3] });
    let mut evaluator = Evaluator { run, extents, at: run.kernel.plan.function().entry, known: FxHashMap::default() };
    let is_local = matches!(run.descriptions[aliases[0]].backing, Backing::Local(_));
    let mut intervals = FxHashMap::<usize, Vec<(Form, u64)>>::default();
    for &allocation in aliases {
        for used in run.kernel.races.uses_of(&run.descriptions[allocation]) {
            let Some(reach) = evaluator.reach(allocation, used) else { return false };
            intervals.entry(if is_local { used.interval } else { 0 }).or_default().push(reach);
        }
    }
    if is_local {
        return intervals.values().all(|reaches| keeps_items_apart(reaches, &extents[..3]));
    }
    intervals.values().all(|reaches| {
        keeps_items_apart(reaches, &extents) || {
            let uses = aliases.iter().flat_map(|&allocation| run.kernel.races.uses_of(&run.descriptions[allocation]));
            let blocks = uses.map(|used| used.block).collect();
            keeps_items_apart(reaches, &evaluator.guarded_extents(reaches[0].0.factors, blocks))
        }
    })
}
