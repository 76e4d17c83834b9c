//! Evaluates a compiled expression for one lane. It reads the recorded run, and can change only its own objects.

use crate::bytes::Bytes;
use crate::{Rerun, Value};
use anyhow::{Result, anyhow, bail, ensure};
use std::cell::RefCell;
use wavegrind_engine::stepping::Home;
use wavegrind_front::Expression;
use wavegrind_interpreter::{self as interpreter, Device, Memory, Stop, Unsupported, Word, WorkItem};
use wavegrind_ir::{CType, Global, GlobalId, Query, Space, Type, little_endian};

/// The functions that an expression calls may loop for ever.
const MAX_INSTRUCTIONS: u64 = 1 << 20;
const MAX_SCRATCH_BYTES: u64 = 1 << 20;

pub fn reads_global_memory(expression: &Expression) -> bool {
    let blocks = expression.module.functions.values().flat_map(|function| function.blocks.values());
    let mut spaces = blocks.flat_map(|block| &block.insts).filter_map(|inst| inst.op.accessed_space());
    is_given_by_address(&expression.ty) || spaces.any(|space| matches!(space, Space::Global | Space::Generic))
}

fn is_given_by_address(ty: &CType) -> bool {
    matches!(ty, CType::Array(..) | CType::Record(_))
}

pub fn evaluate(rerun: &Rerun, expression: &Expression, lane: usize) -> Result<Value> {
    run(rerun, expression, lane, &RefCell::default()).map_err(|error| match error.downcast_ref() {
        Some(interpreter::Error::Unsupported(what)) => anyhow!("an expression cannot use {what}"),
        _ => error,
    })
}

/// The address and the size of each piece of the run that an expression reads.
pub fn reads(rerun: &Rerun, expression: &Expression, lane: usize) -> Result<Vec<(u64, usize)>> {
    let reads = RefCell::default();
    run(rerun, expression, lane, &reads)?;
    Ok(reads.into_inner())
}

type Reads = RefCell<Vec<(u64, usize)>>;

fn run(rerun: &Rerun, Expression { module, ty }: &Expression, lane: usize, reads: &Reads) -> Result<Value> {
    // The last 16 MiB of the address space hold no object of the run. The interpreter takes their second half.
    let scratch_start = module.target.size_type().mask() & !0xff_ffff;
    let scratch = Memory::new(scratch_start..scratch_start + MAX_SCRATCH_BYTES);
    let mut device = RecordedDevice { rerun, lane, global_addresses: Vec::new(), scratch, reads };
    for global in module.globals.values() {
        let address = device.place(global)?;
        device.global_addresses.push(address);
    }

    let function = module.kernels[0].function;
    let mut item = WorkItem::new(module, function, &[], MAX_INSTRUCTIONS)?;
    let Stop::Returned(results) = item.run(&mut device)? else {
        bail!(interpreter::Error::from(Unsupported::WorkGroupFunctions))
    };

    let size = ty.size(module.target).unwrap_or(0) as usize;
    let bytes = if is_given_by_address(ty) {
        ensure!(results[0].is_defined(), interpreter::Error::UndefinedAddress);
        match results[0].bits {
            address if item.private_memory().covers(address) => read(item.private_memory(), address, size)?,
            address => device.read(address, size)?,
        }
    } else {
        let component_size = match module.functions[function].results[0] {
            Type::Ptr => module.target.pointer_bytes() as usize,
            other => other.bits().div_ceil(8) as usize,
        };
        pack(&results, component_size, size)
    };
    Ok(Value { ty: ty.clone(), bytes })
}

fn read(memory: &Memory, address: u64, size: usize) -> Result<Bytes> {
    let (data, undefined) = memory.read(address, size)?;
    Ok(Bytes { data: data.into(), undefined: undefined.into() })
}

/// The bytes of a scalar or a vector. A vector of three has padding after its components.
fn pack(components: &[Word], component_size: usize, size: usize) -> Bytes {
    let mut bytes = Bytes::default();
    for component in components {
        bytes.data.extend(&component.bits.to_le_bytes()[..component_size]);
        bytes.undefined.extend(&component.undefined.to_le_bytes()[..component_size]);
    }
    bytes.data.resize(size, 0);
    bytes.undefined.resize(size, 0);
    bytes
}

/// The recorded run, as one lane sees it at the present stop.
struct RecordedDevice<'a> {
    rerun: &'a Rerun,
    lane: usize,
    /// By the numbers of the expression's globals.
    global_addresses: Vec<u64>,
    /// Literals, and variables that the kernel never touches.
    scratch: Memory,
    reads: &'a Reads,
}

impl RecordedDevice<'_> {
    /// The address of one of the expression's globals: in the run if it is there, or else in the scratch memory.
    fn place(&mut self, global: &Global) -> Result<u64> {
        let name = &global.variable.name;
        let is_given = Expression::is_given(global);
        let variable = if is_given {
            self.rerun.variable(name)
        } else {
            self.rerun.kernel.symbols.program_variables().iter().find(|variable| variable.name == *name)
        };
        if let Some(object) = variable.and_then(|variable| variable.object) {
            return Ok(self.rerun.tape.objects[object].address);
        }
        if is_given {
            return Ok(self.scratch.allocate(global.space, global.size, global.align)?);
        }
        let is_constant = global.space == Space::Constant && global.relocations.is_empty();
        ensure!(is_constant, "this kernel does not use `{name}`, so its value is not known here");
        Ok(self.scratch.allocate_with(global.space, global.size, global.align, &global.initial)?)
    }

    fn read(&self, address: u64, size: usize) -> Result<Bytes> {
        if self.scratch.covers(address) {
            read(&self.scratch, address, size)
        } else {
            self.reads.borrow_mut().push((address, size));
            self.rerun.read_memory(address, size, self.lane)
        }
    }
}

impl Device for RecordedDevice<'_> {
    type Error = anyhow::Error;

    fn query(&self, query: Query) -> u64 {
        let rerun = self.rerun;
        let items = &rerun.tape.items;
        let local_id = |item: [u64; 3], axis: u8| item[axis as usize].wrapping_sub(items[0][axis as usize]);
        match query {
            Query::WorkDim => rerun.grid.dimensions.into(),
            Query::Lane => self.lane as u64,
            Query::Wavefront => rerun.wave() as u64,
            Query::LocalId(axis) => local_id(rerun.items().get(self.lane).copied().unwrap_or_default(), axis),
            Query::LocalSize(axis) => local_id(items[items.len() - 1], axis) + 1,
            Query::EnqueuedLocalSize(axis) => rerun.grid.local[axis as usize].into(),
            Query::GroupId(axis) => rerun.group_id()[axis as usize],
            Query::NumGroups(axis) => rerun.grid.group_counts()[axis as usize],
            Query::GlobalSize(axis) => rerun.grid.global[axis as usize],
            Query::GlobalOffset(axis) => rerun.grid.offset[axis as usize],
            Query::GroupStart(axis) => items[0][axis as usize],
        }
    }

    fn global_address(&self, global: GlobalId) -> u64 {
        self.global_addresses[global.as_u32() as usize]
    }

    fn space_of(&self, address: u64) -> Option<Space> {
        if self.scratch.covers(address) {
            return self.scratch.space_of(address);
        }
        let (object, _) = self.rerun.tape.locate(address)?;
        match self.rerun.tape.objects[object].home {
            Home::Nowhere => None,
            Home::Storage(..) => Some(Space::Global),
            Home::Local(_) => Some(Space::Local),
            Home::Private(_) => Some(Space::Private),
        }
    }

    fn load(&self, address: u64, size: usize) -> Result<Word> {
        let Bytes { data, undefined } = self.read(address, size)?;
        Ok(Word { bits: little_endian(&data), undefined: little_endian(&undefined) })
    }

    fn store(&mut self, address: u64, size: usize, word: Word) -> Result<()> {
        ensure!(self.scratch.covers(address), "an expression cannot change the recorded run");
        Ok(self.scratch.store(address, size, word)?)
    }
}
