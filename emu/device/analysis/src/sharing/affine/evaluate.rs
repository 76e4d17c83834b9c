//! Works out a value's [`AffineForm`], with a launch's arguments and sizes put in.

use super::digits::Cut;
use super::form::{AXES, AffineForm, IDS};
use crate::sharing::accesses::Use;
use crate::sharing::{Alias, LaunchFacts};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use wavegrind_ir::{Binary, Block, Compare, Convert, Inst, Op, Query, Terminator, Type, Value};
use wavegrind_passes::evaluate::evaluate;
use wavegrind_passes::{Prepared, pointer, replaced_operation};

pub const MAX_DEPTH: u32 = 48;
/// About how many the addresses of a small kernel are made of.
const USUAL_VALUES: usize = 48;

pub struct Evaluator<'a> {
    pub kernel: &'a Prepared,
    pub launch: LaunchFacts<'a>,
    /// For each axis in use, the id that it is a digit of, and its weight there.
    pub digits: SmallVec<[(usize, u64); AXES]>,
    /// How many values each axis takes.
    pub extents: [u64; AXES],
    pub wanted_cut: Option<Cut>,
    /// Where the access lies, and what values are there.
    at: Block,
    known: FxHashMap<Value, Option<AffineForm>>,
    has_met_counter: bool,
}

impl<'a> Evaluator<'a> {
    pub fn new(kernel: &'a Prepared, launch: LaunchFacts<'a>) -> Self {
        let mut extents = [1; AXES];
        extents[..3].copy_from_slice(&launch.grid.local.map(u64::from));
        extents[3..IDS].copy_from_slice(&launch.grid.groups());
        Self {
            kernel,
            launch,
            digits: (0..IDS).map(|id| (id, 1)).collect(),
            extents,
            wanted_cut: None,
            at: kernel.function.entry,
            known: FxHashMap::with_capacity_and_hasher(USUAL_VALUES, Default::default()),
            has_met_counter: false,
        }
    }

    pub fn forget(&mut self) {
        self.known.clear();
        self.has_met_counter = false;
    }

    pub fn form(&mut self, value: Value, depth: u32) -> Option<AffineForm> {
        if let Some(&form) = self.known.get(&value) {
            return form;
        }
        let form = self.derive(value, depth.checked_sub(1)?);
        self.known.insert(value, form);
        form
    }

    fn id(&self, id: usize) -> AffineForm {
        let weight = |axis| self.digits.get(axis).filter(|&&(of, _)| of == id).map_or(0, |&(_, weight)| weight as i64);
        AffineForm { factors: std::array::from_fn(weight), ..AffineForm::constant(0) }
    }

    /// The extents among the work-items of one group.
    pub fn extents_in_group(&self) -> [u64; AXES] {
        let is_local = |axis| self.digits.get(axis).is_some_and(|&(id, _)| id < 3);
        std::array::from_fn(|axis| if is_local(axis) { self.extents[axis] } else { 1 })
    }

    /// The counter of `for (i = start; i < end; i += step)`, if the access lies in that loop's body.
    fn counter(&mut self, value: Value, depth: u32) -> Option<AffineForm> {
        self.has_met_counter = true;
        let kernel = self.kernel;
        let loops = &kernel.loops;
        let blocks = &kernel.function.blocks;
        let (id, index) = loops.around(self.at).find_map(|id| {
            let header = Some(loops.all[id].header).filter(|&header| header != self.at)?;
            Some((id, blocks[header].params.iter().position(|&param| param == value)?))
        })?;
        let Terminator::Branch(condition, [_, exit]) = &blocks[loops.all[id].header].terminator else { return None };
        let [start, next] =
            [loops.preheader(id), loops.latch(id)].map(|from| blocks[from].terminator.edges()[0].args[index]);
        let test = self.kernel.definition(*condition)?;
        let sum = self.kernel.definition(next)?;
        let counts = matches!((&test.op, &sum.op), (Op::Compare(Compare::SLt | Compare::ULt), Op::Binary(Binary::Add)));
        if !counts || [test.args[0], sum.args[0]] != [value; 2] || loops.contains(id, exit.to) {
            return None;
        }
        // Then signs do not matter, and the counter cannot wrap.
        let small = 0..1 << (kernel.function.ty(value).bits() - 2);
        let mut bound = |value| self.form(value, depth)?.as_constant().filter(|bound| small.contains(bound));
        let start = bound(start)?;
        let end = bound(test.args[1])?;
        let step = bound(sum.args[1])?;
        let spread = (end - start - 1).max(0).checked_div(step)? * step;
        Some(AffineForm { step: step as u64, spread: spread as u64, ..AffineForm::constant(start) })
    }

    fn derive(&mut self, value: Value, depth: u32) -> Option<AffineForm> {
        let kernel = self.kernel;
        let function = &kernel.function;
        let ty = function.ty(value);
        let Some(inst) = self.kernel.definition(value) else {
            let passed = || self.launch.bits_of(value);
            let fixed = kernel.constant(value).or_else(passed).map(|bits| AffineForm::constant(ty.sign_extend(bits)));
            return fixed.or_else(|| self.counter(value, depth));
        };
        if let Some(bits) = self.fold(inst, depth) {
            return Some(AffineForm::constant(ty.sign_extend(bits)));
        }
        let mut arg = |index: usize| self.form(inst.args[index], depth);
        match inst.op {
            Op::Query(query) => self.query(query),
            Op::Spread | Op::Summarize | Op::Convert(Convert::Truncate) => arg(0),
            Op::Convert(Convert::IntToPtr) => {
                Some(AffineForm::constant((self.launch.pointer_to)(self.launch.bits_of(inst.args[0])?) as i64))
            }
            Op::PtrAdd => Some(arg(0)?.plus(arg(1)?)),
            Op::Select => match arg(0).and_then(AffineForm::as_constant) {
                Some(holds) => arg(if holds != 0 { 1 } else { 2 }),
                None => arg(1).filter(|&form| arg(2) == Some(form)),
            },
            Op::Binary(op) if !ty.is_float() => {
                let sides = [arg(0), arg(1)];
                self.binary(op, ty, sides)
            }
            Op::Library(function) => {
                let op = replaced_operation(function)?;
                let sides = [arg(0), arg(1)];
                self.binary(op, ty, sides)
            }
            Op::Convert(convert @ (Convert::SignExtend | Convert::ZeroExtend)) => {
                let narrow = arg(0);
                self.widened(narrow, function.ty(inst.args[0]), convert == Convert::SignExtend)
            }
            Op::Address { scale, signed } => {
                let base = arg(0)?;
                let index = arg(3).zip(arg(2)).map(|(lanes, addend)| lanes.plus(addend));
                Some(base.plus(self.widened(index, function.ty(inst.args[3]), signed)?.times(scale.into())))
            }
            _ => None,
        }
    }

    /// The bits of integer arithmetic on values that are fixed for the launch.
    fn fold(&mut self, inst: &Inst, depth: u32) -> Option<u64> {
        let function = &self.kernel.function;
        let [from, to] = [*inst.args.first()?, *inst.results.first()?].map(|value| function.ty(value));
        if !matches!(inst.op, Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Convert(_))
            || from.is_float()
            || to.is_float()
        {
            return None;
        }
        let bits = |&arg: &Value| Some(self.form(arg, depth)?.as_constant()? as u64 & from.mask());
        evaluate(&inst.op, from, to, &inst.args.iter().map(bits).collect::<Option<SmallVec<[u64; 2]>>>()?)
    }

    fn binary(&mut self, op: Binary, ty: Type, [a, b]: [Option<AffineForm>; 2]) -> Option<AffineForm> {
        let [fixed_a, fixed_b] = [a, b].map(|side| side?.as_constant());
        match op {
            Binary::Add => Some(a?.plus(b?)),
            Binary::Sub => Some(a?.minus(b?)),
            Binary::Shl => Some(a?.times(1 << (fixed_b? as u32 % ty.bits()))),
            Binary::Mul => a.zip(fixed_b).or(b.zip(fixed_a)).map(|(form, factor)| form.times(factor)),
            Binary::UMin | Binary::UMax | Binary::SMin | Binary::SMax => self.extreme(op, ty, [a?, b?]),
            Binary::And if fixed_a.is_some() => self.with_constant(op, ty, b, fixed_a? as u64 & ty.mask()),
            _ => self.with_constant(op, ty, a, fixed_b? as u64 & ty.mask()),
        }
    }

    /// At worst, a narrow value is any number of its type.
    fn widened(&self, narrow: Option<AffineForm>, from: Type, signed: bool) -> Option<AffineForm> {
        if from.is_wide() {
            return narrow;
        }
        let least = if signed { -1 << (from.bits() - 1) } else { 0 };
        narrow
            .and_then(|form| self.extend(form, from, signed))
            .or(Some(AffineForm::between(least, least + from.mask() as i64)))
    }

    fn query(&self, query: Query) -> Option<AffineForm> {
        let grid = self.launch.grid;
        let constant = |value: u64| AffineForm::constant(value as i64);
        let local = |axis: u8| u64::from(grid.local[usize::from(axis)]);
        Some(match query {
            Query::LocalId(axis) => self.id(axis.into()),
            Query::GroupId(axis) => self.id(3 + usize::from(axis)),
            Query::GroupStart(axis) => {
                self.id(3 + usize::from(axis)).times(local(axis) as i64).plus(constant(grid.offset[usize::from(axis)]))
            }
            Query::LocalSize(axis) if grid.global[usize::from(axis)].is_multiple_of(local(axis)) => {
                constant(local(axis))
            }
            Query::EnqueuedLocalSize(axis) => constant(local(axis)),
            Query::NumGroups(axis) => constant(grid.groups()[usize::from(axis)]),
            Query::GlobalSize(axis) => constant(grid.global[usize::from(axis)]),
            Query::GlobalOffset(axis) => constant(grid.offset[usize::from(axis)]),
            _ => return None,
        })
    }

    /// A work-item's place along an axis of the launch, from 0.
    pub fn global_id(&self, axis: usize) -> AffineForm {
        self.id(axis).plus(self.id(3 + axis).times(self.launch.grid.local[axis].into()))
    }

    /// The least and the greatest value that a form takes.
    pub fn range(&self, form: AffineForm) -> Option<(i64, i64)> {
        form.range(self.extents)
    }

    /// A form stays true in more bits if its values fit the type.
    pub fn extend(&self, form: AffineForm, from: Type, signed: bool) -> Option<AffineForm> {
        if from.is_wide() {
            return Some(form);
        }
        let (least, most) = self.range(form)?;
        let floor = if signed { -1 << (from.bits() - 1) } else { 0 };
        (least >= floor && most <= floor + from.mask() as i64).then_some(form)
    }

    /// Values that depend on a loop's counter are only known inside that loop.
    pub fn move_to(&mut self, block: Block) {
        if std::mem::replace(&mut self.at, block) != block && self.has_met_counter {
            self.forget();
        }
    }

    /// The extents for accesses with these factors in these blocks. Where the factors allow, an axis's
    /// two ids count as one, and the work-items that guards keep away are left out.
    pub fn guarded_extents(&mut self, factors: [i64; AXES], blocks: BTreeSet<Block>) -> [u64; AXES] {
        let mut items = [0; 3];
        let mut extents = self.extents;
        if self.digits.len() > IDS {
            return extents;
        }
        for block in blocks {
            let reaching = self.items_reaching(block);
            items = std::array::from_fn(|axis| items[axis].max(reaching[axis].end));
        }
        for axis in 0..3 {
            if factors[axis].checked_mul(extents[axis] as i64) == Some(factors[3 + axis]) {
                (extents[axis], extents[3 + axis]) = (items[axis], 1);
            }
        }
        extents
    }

    /// A use's offset in the memory behind its allocation, and its size.
    pub fn reach(&mut self, alias: &Alias, used: &Use) -> Option<(AffineForm, u64)> {
        let has_one_root = used.roots.len() == 1 || self.launch.target_of(used).is_some();
        let bytes = used.bytes.filter(|_| has_one_root)?;
        self.move_to(used.block);
        let origin = AffineForm::constant(pointer::join(alias.allocation, -(alias.start as i64)) as i64);
        let offset = self.form(used.pointer, MAX_DEPTH)?.minus(origin);
        // A spread that has saturated has wrapped too, and then the step says nothing.
        (offset.spread < u64::MAX).then_some((offset, bytes.into()))
    }

    /// The allocation that a use's pointer names in every work-item, if there is one.
    pub fn allocation_of(&mut self, used: &Use) -> Option<usize> {
        self.move_to(used.block);
        let pointer = self.form(used.pointer, MAX_DEPTH)?;
        let [least, most] = <[i64; 2]>::from(self.range(pointer)?).map(|bits| pointer::split(bits as u64).0);
        (least == most && (1..pointer::MAX_ALLOCATIONS).contains(&least)).then_some(least)
    }
}
