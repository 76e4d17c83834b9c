//! Interprets a compiled expression for one lane. It can write only to its own temporaries.

use crate::tape::Bytes;
use crate::{Rerun, Value};
use anyhow::{Context, Result, bail, ensure};
use std::ops::Range;
use wavegrind_engine::stepping::Home;
use wavegrind_front::Expression;
use wavegrind_ir::{
    self as ir, CType, Constant, Convert, Function, GlobalId, Inst, Op, Query, Space, Terminator, Type, little_endian,
};

/// The functions that an expression calls may loop for ever, or nest deeply.
const MAX_INSTRUCTIONS: usize = 1 << 20;
const MAX_CALL_DEPTH: usize = 64;
const MAX_SCRATCH_BYTES: u64 = 1 << 20;

pub fn reads_global_memory(expression: &Expression) -> bool {
    let insts = expression
        .module
        .functions
        .values()
        .flat_map(|function| function.blocks.values())
        .flat_map(|block| &block.insts);
    matches!(expression.ty, CType::Array(..) | CType::Record(_))
        || insts
            .filter_map(|inst| inst.op.accessed_space())
            .any(|space| matches!(space, Space::Global | Space::Generic))
}

/// A value's bits. Pointers are device addresses.
#[derive(Clone, Copy, Default)]
struct Word {
    bits: u64,
    is_undefined: bool,
}

impl From<u64> for Word {
    fn from(bits: u64) -> Self {
        Self { bits, is_undefined: false }
    }
}

pub struct Interpreter<'a> {
    rerun: &'a Rerun,
    module: &'a ir::Module,
    lane: usize,
    /// The address of each of the module's globals.
    globals: Vec<(GlobalId, u64)>,
    /// Temporaries, literals, and variables that the kernel never touches.
    scratch: Bytes,
    fuel: usize,
}

impl<'a> Interpreter<'a> {
    pub fn run(rerun: &'a Rerun, expression: &'a Expression, lane: usize) -> Result<Value> {
        let (module, ty) = (&expression.module, expression.ty.clone());
        let mut this =
            Self { rerun, module, lane, globals: Vec::new(), scratch: Bytes::default(), fuel: MAX_INSTRUCTIONS };
        for (id, global) in &module.globals {
            let address = this.place_global(global)?;
            this.globals.push((id, address));
        }
        let function = &module.functions[module.kernels[0].function];
        let (results, size) = (this.call(function, Vec::new(), 0)?, ty.size(module.target).unwrap_or(0) as usize);
        if matches!(ty, CType::Array(..) | CType::Record(_)) {
            return Ok(Value { bytes: this.read(results[0], size)?, ty });
        }
        let (mut bytes, each) = (Bytes::defined(vec![0; size]), this.size_of(function.results[0]));
        results.iter().enumerate().for_each(|(index, &word)| put(&mut bytes, index * each..(index + 1) * each, word));
        Ok(Value { ty, bytes })
    }

    fn size_of(&self, ty: Type) -> usize {
        if ty == Type::Ptr { self.module.target.pointer_bytes() as usize } else { ty.bits().div_ceil(8) as usize }
    }

    /// The top of the address space, where no object lies.
    fn scratch_address(&self) -> u64 {
        0xff << (self.module.target.address_bits - 8)
    }

    fn allocate(&mut self, size: u64) -> Result<u64> {
        let start = self.scratch.data.len().next_multiple_of(128) as u64;
        ensure!(size <= MAX_SCRATCH_BYTES.saturating_sub(start), "the expression needs too much memory");
        self.scratch.data.resize((start + size) as usize, 0);
        self.scratch.undefined.resize((start + size) as usize, u8::MAX);
        Ok(self.scratch_address() + start)
    }

    fn place_global(&mut self, global: &ir::Global) -> Result<u64> {
        let (name, is_given) = (&global.variable.name, Expression::is_given(global));
        let variables = self.rerun.symbols.program_variables();
        let known =
            if is_given { self.rerun.variable(name) } else { variables.iter().find(|known| known.name == *name) };
        if let Some(object) = known.and_then(|variable| variable.object) {
            return Ok(self.rerun.tape.objects[object].address);
        }
        let is_constant = global.space == Space::Constant && global.relocations.is_empty();
        ensure!(is_given || is_constant, "this kernel does not use `{name}`, so its value is not known here");
        let address = self.allocate(global.size)?;
        if !is_given {
            let start = (address - self.scratch_address()) as usize;
            self.scratch.data[start..][..global.initial.len()].copy_from_slice(&global.initial);
            self.scratch.undefined[start..].fill(0);
        }
        Ok(address)
    }

    fn in_scratch(&self, address: u64, size: usize) -> Option<Range<usize>> {
        let start = address.checked_sub(self.scratch_address())? as usize;
        Some(start..start + size).filter(|range| range.end <= self.scratch.data.len())
    }

    fn read(&self, pointer: Word, size: usize) -> Result<Bytes> {
        let address = pointer.bits;
        ensure!(!pointer.is_undefined, "the address is undefined");
        if let Some(range) = self.in_scratch(address, size) {
            let Bytes { data, undefined } = &self.scratch;
            return Ok(Bytes { data: data[range.clone()].into(), undefined: undefined[range].into() });
        }
        self.rerun.read_memory(address, size, self.lane)
    }

    fn call(&mut self, function: &Function, mut arguments: Vec<Word>, depth: usize) -> Result<Vec<Word>> {
        ensure!(depth < MAX_CALL_DEPTH, "the expression's calls nest too deeply");
        let slots = function.slots.iter().map(|(slot, data)| Ok((slot, self.allocate(data.size)?)));
        let slots: Vec<(ir::Slot, u64)> = slots.collect::<Result<_>>()?;
        let constant = |data: &ir::ValueData| match data.constant {
            Some(Constant::Bits(bits)) => bits.into(),
            Some(Constant::SlotAddress(slot)) => slots[slot.as_u32() as usize].1.into(),
            Some(Constant::GlobalAddress(id)) => self.globals[id.as_u32() as usize].1.into(),
            Some(Constant::Undefined(_)) | None => Word { bits: 0, is_undefined: true },
        };
        let mut words: Vec<Word> = function.values.values().map(constant).collect();
        let get = |words: &[Word], values: &[ir::Value]| {
            Vec::from_iter(values.iter().map(|value| words[value.as_u32() as usize]))
        };
        let set = |words: &mut [Word], values: &[ir::Value], new: Vec<Word>| {
            values.iter().zip(new).for_each(|(value, word)| words[value.as_u32() as usize] = word)
        };
        let mut block = &function.blocks[function.entry];
        loop {
            self.fuel = self.fuel.checked_sub(block.insts.len() + 1).context("the expression runs for too long")?;
            set(&mut words, &block.params, arguments);
            for inst in &block.insts {
                let results = self.execute(function, inst, get(&words, &inst.args), depth)?;
                set(&mut words, &inst.results, results);
            }
            let edge = match &block.terminator {
                Terminator::Return(values) => return Ok(get(&words, values)),
                Terminator::Jump(edge) => edge,
                Terminator::Branch(condition, edges) => {
                    let condition = words[condition.as_u32() as usize];
                    ensure!(!condition.is_undefined, "the expression depends on an undefined value");
                    &edges[usize::from(condition.bits == 0)]
                }
            };
            (arguments, block) = (get(&words, &edge.args), &function.blocks[edge.to]);
        }
    }

    fn execute(&mut self, function: &Function, inst: &Inst, args: Vec<Word>, depth: usize) -> Result<Vec<Word>> {
        let [from, to] =
            [&inst.args, &inst.results].map(|values| values.first().map_or(Type::I64, |&at| function.ty(at)));
        let (bits, is_undefined) =
            (Vec::from_iter(args.iter().map(|arg| arg.bits)), args.iter().any(|arg| arg.is_undefined));
        let address_mask = self.module.target.size_type().mask();
        let result = match &inst.op {
            Op::Statement(_) | Op::Declare => return Ok(Vec::new()),
            Op::CheckDivisor if bits[0] == 0 && !is_undefined => bail!("division by zero"),
            Op::CheckDivisor => return Ok(Vec::new()),
            Op::Call(callee) => return self.call(&self.module.functions[*callee], args, depth + 1),
            Op::Load(_) => return self.load(args[0], self.size_of(to), inst.results.len()),
            Op::Store(_) => return self.store(&args, self.size_of(function.ty(inst.args[1]))),
            Op::Select if !args[0].is_undefined => return Ok(vec![args[if bits[0] != 0 { 1 } else { 2 }]]),
            Op::Library(library) if library.lanes == ir::Lanes::Independent => {
                return Ok(call_library(library, &bits).into_iter().map(|bits| Word { bits, is_undefined }).collect());
            }
            Op::Select => 0,
            Op::PtrAdd => bits[0].wrapping_add(bits[1]) & address_mask,
            Op::PtrDiff => bits[0].wrapping_sub(bits[1]),
            Op::PtrIn(space) => (self.space_of(bits[0]) == Some(*space)).into(),
            Op::Convert(Convert::PtrToInt | Convert::IntToPtr) => bits[0],
            Op::Query(query) => self.answer(*query),
            op => wavegrind_passes::evaluate::evaluate(op, from, to, &bits)
                .context("an expression cannot use atomics, images, printf or a group's functions")?,
        };
        Ok(vec![Word { bits: result, is_undefined }])
    }

    fn load(&self, pointer: Word, each: usize, count: usize) -> Result<Vec<Word>> {
        let Bytes { data, undefined } = self.read(pointer, each * count)?;
        let word = |(data, undefined)| Word { bits: little_endian(data), is_undefined: little_endian(undefined) != 0 };
        Ok(data.chunks(each).zip(undefined.chunks(each)).map(word).collect())
    }

    fn store(&mut self, args: &[Word], each: usize) -> Result<Vec<Word>> {
        let range = self.in_scratch(args[0].bits, each * (args.len() - 1));
        let starts = range.context("an expression cannot change the recorded run")?.step_by(each);
        starts.zip(&args[1..]).for_each(|(at, &word)| put(&mut self.scratch, at..at + each, word));
        Ok(Vec::new())
    }

    fn space_of(&self, address: u64) -> Option<Space> {
        match self.rerun.tape.objects[self.rerun.tape.locate(address)?.0].home {
            Home::Nowhere => None,
            Home::Storage(..) => Some(Space::Global),
            Home::Local(_) => Some(Space::Local),
            Home::Private(_) => Some(Space::Private),
        }
    }

    fn answer(&self, query: Query) -> u64 {
        let (rerun, items) = (self.rerun, &self.rerun.tape.items);
        let from_start = |item: [u64; 3], axis: u8| item[axis as usize].wrapping_sub(items[0][axis as usize]);
        match query {
            Query::WorkDim => rerun.grid.dimensions.into(),
            Query::Lane => self.lane as u64,
            Query::Wavefront => rerun.wave() as u64,
            Query::LocalId(axis) => from_start(rerun.items().get(self.lane).copied().unwrap_or_default(), axis),
            Query::LocalSize(axis) => from_start(items[items.len() - 1], axis) + 1,
            Query::EnqueuedLocalSize(axis) => rerun.grid.local[axis as usize].into(),
            Query::GroupId(axis) => rerun.group_id()[axis as usize],
            Query::NumGroups(axis) => rerun.grid.group_counts()[axis as usize],
            Query::GlobalSize(axis) => rerun.grid.global[axis as usize],
            Query::GlobalOffset(axis) => rerun.grid.offset[axis as usize],
            Query::GroupStart(axis) => items[0][axis as usize],
        }
    }
}

fn put(bytes: &mut Bytes, range: Range<usize>, word: Word) {
    bytes.data[range.clone()].copy_from_slice(&word.bits.to_le_bytes()[..range.len()]);
    bytes.undefined[range].fill(if word.is_undefined { u8::MAX } else { 0 });
}

/// Calls a built-in function for lane 0 alone.
fn call_library(function: &ir::LaneFunction, args: &[u64]) -> Vec<u64> {
    let in_all_lanes =
        |(&bits, &ty): (&u64, &Type)| [if ty == Type::Bool { bits.wrapping_neg() } else { bits }; ir::MAX_LANES];
    let args = Vec::from_iter(args.iter().zip(function.params).map(in_all_lanes));
    wavegrind_maths::call(function, &args, 1)
        .iter()
        .zip(function.results)
        .map(|(lanes, ty)| lanes[0] & ty.mask())
        .collect()
}
