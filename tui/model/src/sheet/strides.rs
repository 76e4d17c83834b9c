//! Finds the distances by which a kernel steps through each array: `a[row * n + column]` steps by `n` elements and by one.
//!
//! It reads the IR before any pass, with the launch's arguments put in, and ignores control flow. The result only
//! lays out a display, so it may be a guess.

use rustc_hash::FxHashMap;
use wavegrind_command::{Argument, Launch};
use wavegrind_ir::{
    Binary, Cfg, Constant, Function, GlobalId, Inst, Module, Op, Query, Slot, Terminator, Type, Value, little_endian,
};
use wavegrind_passes::evaluate::evaluate;

/// A function is read again until its variables have settled, but not more often than this.
const MAX_ROUNDS: usize = 4;
const MAX_INSTRUCTIONS: usize = 1 << 19;
const MAX_CALL_DEPTH: usize = 16;
const MAX_STRIDES: usize = 16;

/// What a number is made of. A matrix's width is likelier to be a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    #[default]
    Literal,
    LaunchSize,
    /// A sum to which a loop adds an argument.
    Increment,
    Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stride {
    /// In bytes, once it is part of an address.
    pub length: u64,
    /// What it was first multiplied by.
    pub first_factor: u64,
    pub basis: Basis,
    /// That of the id which it is multiplied by, if it is an id.
    pub axis: Option<u8>,
}

impl Stride {
    const ONE: Self = Self { length: 1, first_factor: 1, basis: Basis::Literal, axis: None };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Argument(usize),
    Global(GlobalId),
    Slot(Slot),
}

/// `root + constant + stride * unknown + ...`
#[derive(Clone, Debug, Default, PartialEq)]
struct Sum {
    root: Option<Root>,
    constant: i64,
    basis: Basis,
    strides: Vec<Stride>,
}

impl Sum {
    fn number(constant: i64, basis: Basis) -> Self {
        Self { constant, basis, ..Self::default() }
    }

    fn pointer(root: Root) -> Self {
        Self { root: Some(root), ..Self::default() }
    }

    fn unknown(axis: Option<u8>) -> Self {
        Self { strides: vec![Stride { axis, ..Stride::ONE }], ..Self::default() }
    }

    fn known(&self) -> Option<i64> {
        (self.root.is_none() && self.strides.is_empty()).then_some(self.constant)
    }

    fn add_stride(&mut self, stride: Stride) {
        if stride.length > 0 && self.strides.len() < MAX_STRIDES && !self.strides.contains(&stride) {
            self.strides.push(stride);
        }
    }

    fn plus(mut self, other: &Self, sign: i64) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(sign));
        self.basis = self.basis.max(other.basis);
        self.root = self.root.or(other.root);
        other.strides.iter().for_each(|&stride| self.add_stride(stride));
        self
    }

    fn times(mut self, factor: i64, basis: Basis) -> Self {
        self.constant = self.constant.wrapping_mul(factor);
        self.basis = self.basis.max(basis);
        for stride in &mut self.strides {
            if stride.length == 1 {
                stride.first_factor = factor.unsigned_abs();
            }
            stride.length = stride.length.wrapping_mul(factor.unsigned_abs());
            stride.basis = stride.basis.max(basis);
        }
        self
    }

    /// Only undoes a shift to the left, which is how `mul24` cuts its factors.
    fn shifted_right(mut self, count: u32) -> Self {
        if self.strides.iter().any(|stride| stride.length.trailing_zeros() < count) {
            return Self::unknown(None);
        }
        self.constant >>= count;
        self.strides.iter_mut().for_each(|stride| stride.length >>= count);
        self
    }

    /// What may be this or the other.
    fn or(mut self, other: &Self) -> Self {
        if self.constant != other.constant {
            self.add_stride(Stride::ONE);
        }
        self.root = self.root.or(other.root);
        other.strides.iter().for_each(|&stride| self.add_stride(stride));
        self
    }

    /// What a variable may hold after a further assignment, which a loop may repeat.
    fn reassigned(self, new: &Self) -> Self {
        let length = self.constant.abs_diff(new.constant);
        let mut both = self.or(new);
        if new.basis == Basis::Argument {
            both.add_stride(Stride { length, basis: Basis::Increment, ..Stride::ONE });
        }
        both
    }
}

/// What outlives a round through a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variable {
    Stored(Slot, i64, Type),
    BlockParameter(Value),
}

/// One call of a function.
struct Call<'a> {
    function: &'a Function,
    depth: usize,
    values: FxHashMap<Value, Sum>,
    variables: FxHashMap<Variable, Sum>,
    has_changed: bool,
}

impl Call<'_> {
    fn get(&self, value: Value) -> Sum {
        let data = self.function.values[value];
        match data.constant {
            Some(Constant::Bits(bits)) => Sum::number(data.ty.sign_extend(bits), Basis::Literal),
            Some(Constant::SlotAddress(slot)) => Sum::pointer(Root::Slot(slot)),
            Some(Constant::GlobalAddress(global)) => Sum::pointer(Root::Global(global)),
            _ => {
                let known = self.values.get(&value).or(self.variables.get(&Variable::BlockParameter(value)));
                known.cloned().unwrap_or_else(|| Sum::unknown(None))
            }
        }
    }

    fn assign(&mut self, variable: Variable, new: Sum) {
        let old = self.variables.remove(&variable);
        let both = old.clone().map_or(new.clone(), |old| old.reassigned(&new));
        self.has_changed |= old.is_some_and(|old| old != both);
        self.variables.insert(variable, both);
    }
}

struct Reader<'a> {
    module: &'a Module,
    launch: &'a Launch,
    instructions_left: usize,
    found: Vec<(Root, Stride)>,
}

/// The strides of all of a launch's accesses, each with the array that it is of.
pub fn of_launch(module: &Module, launch: &Launch) -> Vec<(Root, Stride)> {
    let Some(kernel) = module.kernels.iter().find(|kernel| *kernel.name == *launch.kernel) else { return Vec::new() };
    let function = &module.functions[kernel.function];
    let mut arguments = Vec::new();
    for (number, ((_, values), argument)) in kernel.param_values(function).zip(&launch.arguments).enumerate() {
        arguments.extend(values.iter().zip(0..).map(|(&value, component)| match function.ty(value) {
            Type::Ptr => Sum::pointer(Root::Argument(number)),
            ty => argument_part(argument, component * bytes_of(ty), ty),
        }));
    }
    let mut reader = Reader { module, launch, instructions_left: MAX_INSTRUCTIONS, found: Vec::new() };
    reader.call(function, arguments, 0);
    reader.found
}

fn bytes_of(ty: Type) -> i64 {
    ty.bits().div_ceil(8).into()
}

fn argument_part(argument: &Argument, offset: i64, ty: Type) -> Sum {
    let Argument::Bytes(bytes) = argument else { return Sum::unknown(None) };
    let part = bytes.get(offset as usize..).and_then(|rest| rest.get(..bytes_of(ty) as usize));
    part.map_or(Sum::unknown(None), |part| Sum::number(ty.sign_extend(little_endian(part)), Basis::Argument))
}

impl Reader<'_> {
    /// Returns the function's results.
    fn call(&mut self, function: &Function, arguments: Vec<Sum>, depth: usize) -> Vec<Sum> {
        let values = function.params().iter().copied().zip(arguments).collect();
        let mut call = Call { function, depth, values, variables: FxHashMap::default(), has_changed: true };
        let order = Cfg::new(function).order;
        let found_before = self.found.len();
        let mut results = Vec::new();
        for _ in 0..MAX_ROUNDS {
            if !std::mem::take(&mut call.has_changed) || self.instructions_left == 0 {
                break;
            }
            self.found.truncate(found_before);
            for block in order.iter().map(|&block| &function.blocks[block]) {
                block.insts.iter().for_each(|inst| self.read(&mut call, inst));
                for edge in block.terminator.edges() {
                    for (&param, &value) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                        call.assign(Variable::BlockParameter(param), call.get(value));
                    }
                }
                if let Terminator::Return(values) = &block.terminator {
                    results = values.iter().map(|&value| call.get(value)).collect();
                }
            }
        }
        results
    }

    fn read(&mut self, call: &mut Call, inst: &Inst) {
        self.instructions_left = self.instructions_left.saturating_sub(1);
        let operands = Vec::from_iter(inst.args.iter().map(|&value| call.get(value)));
        let results = match inst.op {
            Op::Load(_) | Op::Store(_) | Op::Atomic(_) => self.access(call, inst, operands),
            Op::Call(callee) if call.depth < MAX_CALL_DEPTH => {
                // The callee has slots of its own.
                let is_slot = |sum: &Sum| matches!(sum.root, Some(Root::Slot(_)));
                let passed = operands.into_iter().map(|sum| if is_slot(&sum) { Sum::unknown(None) } else { sum });
                self.call(&self.module.functions[callee], passed.collect(), call.depth + 1)
            }
            Op::Query(query) => vec![self.query(query)],
            _ => Vec::from_iter(compute(call.function, inst, &operands)),
        };
        call.values.extend(inst.results.iter().copied().zip(results));
    }

    /// Returns what it loads, as far as that is known.
    fn access(&mut self, call: &mut Call, inst: &Inst, mut operands: Vec<Sum>) -> Vec<Sum> {
        let address = operands.remove(0);
        let Some(root) = address.root else { return Vec::new() };
        if !address.strides.is_empty() {
            self.found.extend(address.strides.iter().map(|&stride| (root, stride)));
            return Vec::new();
        }
        let function = call.function;
        let part = |index: usize, value: Value| {
            let ty = function.ty(value);
            (address.constant.wrapping_add(index as i64 * bytes_of(ty)), ty)
        };
        if let (Root::Slot(slot), Op::Store(_)) = (root, &inst.op) {
            for (index, stored) in operands.into_iter().enumerate() {
                let (offset, ty) = part(index, inst.args[index + 1]);
                call.assign(Variable::Stored(slot, offset, ty), stored);
            }
        }
        let load = |(offset, ty)| match root {
            Root::Slot(slot) => call.variables.get(&Variable::Stored(slot, offset, ty)).cloned(),
            Root::Argument(number) => Some(argument_part(&self.launch.arguments[number], offset, ty)),
            Root::Global(_) => None,
        };
        let loaded = inst.results.iter().enumerate().map(|(index, &value)| load(part(index, value)));
        loaded.map(|sum| sum.unwrap_or_else(|| Sum::unknown(None))).collect()
    }

    fn query(&self, query: Query) -> Sum {
        let grid = &self.launch.grid;
        let size = match query {
            Query::LocalId(axis) | Query::GroupId(axis) | Query::GroupStart(axis) => return Sum::unknown(Some(axis)),
            Query::LocalSize(axis) | Query::EnqueuedLocalSize(axis) => grid.local[axis as usize].into(),
            Query::NumGroups(axis) => grid.group_counts()[axis as usize],
            Query::GlobalSize(axis) => grid.global[axis as usize],
            Query::GlobalOffset(axis) => grid.offset[axis as usize],
            Query::WorkDim | Query::Lane | Query::Wavefront => return Sum::unknown(None),
        };
        Sum::number(size as i64, Basis::LaunchSize)
    }
}

/// The result of integer or pointer arithmetic.
fn compute(function: &Function, inst: &Inst, operands: &[Sum]) -> Option<Sum> {
    let from = function.ty(*inst.args.first()?);
    let to = function.ty(*inst.results.first()?);
    let bits = |(sum, &value): (&Sum, &Value)| Some(sum.known()? as u64 & function.ty(value).mask());
    if let Some(bits) = Option::<Vec<u64>>::from_iter(operands.iter().zip(&inst.args).map(bits)) {
        let basis = operands.iter().map(|sum| sum.basis).max()?;
        return Some(Sum::number(to.sign_extend(evaluate(&inst.op, from, to, &bits)?), basis));
    }
    let shift = |count: &Sum| Some(count.known()? as u32 % to.bits());
    Some(match (&inst.op, operands) {
        (Op::Convert(_), [a]) if !from.is_float() && !to.is_float() => a.clone(),
        (Op::PtrAdd | Op::Binary(Binary::Add), [a, b]) => a.clone().plus(b, 1),
        (Op::Binary(Binary::Sub), [a, b]) => a.clone().plus(b, -1),
        (Op::Binary(Binary::Mul), [a, b] | [b, a]) if b.known().is_some() => a.clone().times(b.constant, b.basis),
        (Op::Binary(Binary::Shl), [a, b]) => a.clone().times(1 << shift(b)?, b.basis),
        (Op::Binary(Binary::AShr | Binary::LShr), [a, b]) => a.clone().shifted_right(shift(b)?),
        (Op::Binary(Binary::And), [a, b]) if b.known() == Some(0xff_ffff) => a.clone(),
        (Op::Binary(Binary::Or | Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax), [a, b])
        | (Op::Select, [_, a, b]) => a.clone().or(b),
        _ => return None,
    })
}
