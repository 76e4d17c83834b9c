//! Works out a value's [`Form`], with a launch's arguments and sizes put in.

use super::form::{Form, IDS};
use crate::sharing::accesses::Use;
use crate::sharing::{Alias, LaunchFacts};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use wavegrind_ir::{Binary, Block, Compare, Convert, Op, Query, Terminator, Type, Value};
use wavegrind_passes::{Prepared, pointer};

pub const MAX_DEPTH: u32 = 48;

pub struct Evaluator<'a> {
    pub kernel: &'a Prepared,
    pub launch: LaunchFacts<'a>,
    /// How many values each id takes.
    pub extents: [u64; IDS],
    /// Where the access lies, and what values are there.
    at: Block,
    known: FxHashMap<Value, Form>,
}

impl<'a> Evaluator<'a> {
    pub fn new(kernel: &'a Prepared, launch: LaunchFacts<'a>) -> Self {
        let [x, y, z] = launch.grid.local.map(u64::from);
        let [groups_x, groups_y, groups_z] = launch.grid.groups();
        let extents = [x, y, z, groups_x, groups_y, groups_z];
        Self { kernel, launch, extents, at: kernel.function.entry, known: FxHashMap::default() }
    }

    pub fn form(&mut self, value: Value, depth: u32) -> Option<Form> {
        if let Some(&form) = self.known.get(&value) {
            return Some(form);
        }
        let form = self.derive(value, depth.checked_sub(1)?)?;
        self.known.insert(value, form);
        Some(form)
    }

    /// The counter of `for (i = start; i < end; i += step)`, if the access lies in that loop's body.
    fn counter(&mut self, value: Value, depth: u32) -> Option<Form> {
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
        Some(Form { step: step as u64, spread: spread as u64, ..Form::constant(start) })
    }

    fn derive(&mut self, value: Value, depth: u32) -> Option<Form> {
        let kernel = self.kernel;
        let function = &kernel.function;
        let ty = function.ty(value);
        let Some(inst) = self.kernel.definition(value) else {
            let passed = || self.launch.params.iter().find(|&&(param, _)| param == value).map(|&(_, bits)| bits);
            let fixed = kernel.constant(value).or_else(passed).map(|bits| Form::constant(ty.sign_extend(bits)));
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
                let a = arg(0)?;
                let b = arg(1)?;
                b.as_constant().map(|b| a.times(b)).or(a.as_constant().map(|a| b.times(a)))
            }
            Op::Convert(convert @ (Convert::SignExtend | Convert::ZeroExtend)) => {
                let narrow = arg(0)?;
                self.extend(narrow, function.ty(inst.args[0]), convert == Convert::SignExtend)
            }
            Op::Address { scale, signed } => {
                let base = arg(0)?;
                let index = arg(3)?.plus(arg(2)?);
                Some(base.plus(self.extend(index, function.ty(inst.args[3]), signed)?.times(scale.into())))
            }
            _ => None,
        }
    }

    fn query(&self, query: Query) -> Option<Form> {
        let grid = self.launch.grid;
        let constant = |value: u64| Form::constant(value as i64);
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
            Query::NumGroups(axis) => constant(self.extents[3 + usize::from(axis)]),
            Query::GlobalSize(axis) => constant(grid.global[usize::from(axis)]),
            Query::GlobalOffset(axis) => constant(grid.offset[usize::from(axis)]),
            _ => return None,
        })
    }

    /// A work-item's place along an axis of the launch, from 0.
    pub fn global_id(&self, axis: usize) -> Form {
        Form::id(axis).plus(Form::id(3 + axis).times(self.launch.grid.local[axis].into()))
    }

    /// The least and the greatest value that a form takes.
    pub fn range(&self, form: Form) -> Option<(i64, i64)> {
        let mut least = form.constant;
        let mut most = form.constant.checked_add_unsigned(form.spread)?;
        for (factor, extent) in form.factors.into_iter().zip(self.extents) {
            let reach = factor.checked_mul(extent as i64 - 1)?;
            least = least.checked_add(reach.min(0))?;
            most = most.checked_add(reach.max(0))?;
        }
        Some((least, most))
    }

    /// A form stays true in more bits if its values fit the type.
    pub fn extend(&self, form: Form, from: Type, signed: bool) -> Option<Form> {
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
    pub fn guarded_extents(&mut self, factors: [i64; IDS], blocks: BTreeSet<Block>) -> [u64; IDS] {
        let mut items = [0; 3];
        let mut extents = self.extents;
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
    pub fn reach(&mut self, alias: &Alias, used: &Use) -> Option<(Form, u64)> {
        let bytes = used.bytes.filter(|_| used.roots.len() == 1)?;
        self.move_to(used.block);
        let origin = Form::constant(pointer::join(alias.allocation, -(alias.start as i64)) as i64);
        Some((self.form(used.pointer, MAX_DEPTH)?.minus(origin), bytes.into()))
    }
}
