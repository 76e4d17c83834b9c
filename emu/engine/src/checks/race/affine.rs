//! Proves, for one launch, that no two work-items touch the same byte of some memory.
//!
//! With the launch's arguments and sizes put in, many addresses are a sum of multiples of the local and
//! group ids. If all accesses have the same multiples, and each is larger than the reach of the smaller
//! ones together, then an address tells the work-item.

use super::survey::Use;
use crate::allocation::Backing;
use crate::run::Run;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavegrind_codegen::abi;
use wavegrind_ir::{Binary, Convert, Op, Query, Type, Value};

/// The three local ids, and then the three group ids.
const IDS: usize = 6;
const MAX_DEPTH: u32 = 48;

/// Equal to a value in as many bits as its type has.
#[derive(Clone, Copy)]
struct Form {
    constant: i64,
    factors: [i64; IDS],
}

impl Form {
    fn constant(constant: i64) -> Self {
        Self { constant, factors: [0; IDS] }
    }

    fn id(id: usize) -> Self {
        Self { constant: 0, factors: std::array::from_fn(|other| (other == id).into()) }
    }

    fn as_constant(self) -> Option<i64> {
        (self.factors == [0; IDS]).then_some(self.constant)
    }

    fn plus(self, other: Self) -> Self {
        let factors = std::array::from_fn(|id| self.factors[id].wrapping_add(other.factors[id]));
        Self { constant: self.constant.wrapping_add(other.constant), factors }
    }

    fn times(self, by: i64) -> Self {
        Self { constant: self.constant.wrapping_mul(by), factors: self.factors.map(|factor| factor.wrapping_mul(by)) }
    }
}

struct Evaluator<'a> {
    run: &'a Run<'a>,
    /// How many values each id takes.
    extents: [u64; IDS],
    known: FxHashMap<Value, Form>,
}

impl Evaluator<'_> {
    fn form(&mut self, value: Value, depth: u32) -> Option<Form> {
        if let Some(&form) = self.known.get(&value) {
            return Some(form);
        }
        let form = self.derive(value, depth.checked_sub(1)?)?;
        self.known.insert(value, form);
        Some(form)
    }

    fn derive(&mut self, value: Value, depth: u32) -> Option<Form> {
        let (run, plan) = (self.run, &self.run.kernel.plan);
        let (function, ty) = (plan.function(), plan.function().ty(value));
        let Some((block, index)) = run.kernel.races.definitions[value] else {
            let passed = || {
                let place = function.params().contains(&value).then(|| plan.place(value))??;
                run.params.iter().find(|param| param.0 == place).map(|param| param.1)
            };
            return plan.constant(value).or_else(passed).map(|bits| Form::constant(ty.sign_extend(bits)));
        };
        let inst = &function.blocks[block].insts[index as usize];
        let mut arg = |index: usize| self.form(inst.args[index], depth);
        match inst.op {
            Op::Query(query) => self.query(query),
            Op::Spread | Op::Convert(Convert::Truncate) => arg(0),
            Op::PtrAdd | Op::Binary(Binary::Add) => Some(arg(0)?.plus(arg(1)?)),
            Op::Binary(Binary::Sub) => Some(arg(0)?.plus(arg(1)?.times(-1))),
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

    /// A form stays true in more bits if its values fit the type.
    fn extend(&self, form: Form, from: Type, signed: bool) -> Option<Form> {
        if from.is_wide() {
            return Some(form);
        }
        let (mut least, mut most) = (form.constant, form.constant);
        for (factor, extent) in form.factors.into_iter().zip(self.extents) {
            let reach = factor.checked_mul(extent as i64 - 1)?;
            (least, most) = (least.checked_add(reach.min(0))?, most.checked_add(reach.max(0))?);
        }
        let floor = if signed { -1 << (from.bits() - 1) } else { 0 };
        (least >= floor && most <= floor + from.mask() as i64).then_some(form)
    }

    /// A use's offset in the memory behind its allocation, and its size.
    fn reach(&mut self, allocation: usize, used: &Use) -> Option<(Form, u64)> {
        let bytes = used.bytes.filter(|_| used.roots.len() == 1)?;
        let start = match self.run.descriptions[allocation].backing {
            Backing::Storage(_, start) => start as i64,
            _ => 0,
        };
        let origin = Form::constant(abi::pointer(allocation, -start) as i64);
        Some((self.form(used.pointer, MAX_DEPTH)?.plus(origin.times(-1)), bytes.into()))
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
    let (factors, offsets) = (reaches[0].0.factors, reaches.iter().map(|(form, _)| form.constant));
    let (first, last) = (offsets.clone().fold(i64::MAX, i64::min), offsets.clone().fold(i64::MIN, i64::max));
    let (spread, step) = (last.abs_diff(first), offsets.fold(0, |step, offset| gcd(step, offset.abs_diff(first))));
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
    let mut evaluator = Evaluator { run, extents, known: FxHashMap::default() };
    let is_local = matches!(run.descriptions[aliases[0]].backing, Backing::Local(_));
    let mut intervals = FxHashMap::<usize, Vec<(Form, u64)>>::default();
    for &allocation in aliases {
        for used in run.kernel.races.uses_of(&run.descriptions[allocation]) {
            let Some(reach) = evaluator.reach(allocation, used) else { return false };
            intervals.entry(if is_local { used.interval } else { 0 }).or_default().push(reach);
        }
    }
    intervals.values().all(|reaches| keeps_items_apart(reaches, &extents[..if is_local { 3 } else { IDS }]))
}
