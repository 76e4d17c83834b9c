//! One work-item: its call stack, its control flow and its accesses.

use crate::arithmetic::{Words, atomic_update, compute};
use crate::{Device, Error, Memory, Unsupported, Word};
use cranelift_entity::SecondaryMap;
use smallvec::smallvec;
use wavegrind_ir::{
    BlockData, Constant, FuncId, Function, Inst, Module, Op, Service, Slot, Space, Terminator, Type, Value,
};

/// Slots lie in this many bytes at the end of the address space.
const PRIVATE_BYTES: u64 = 8 << 20;

/// Why [`WorkItem::run`] has returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It has reached a work-group barrier. Running it again goes on from there.
    Barrier,
    /// It has ended, with these results.
    Returned(Vec<Word>),
}

pub struct WorkItem<'a> {
    module: &'a Module,
    /// The function that is running.
    frame: Frame<'a>,
    /// Those that wait for it, from the outermost in.
    callers: Vec<Frame<'a>>,
    private: Memory,
    /// How many more instructions it may run.
    fuel: u64,
}

/// One call of a function.
struct Frame<'a> {
    function: &'a Function,
    values: SecondaryMap<Value, Word>,
    slot_addresses: SecondaryMap<Slot, u64>,
    block: &'a BlockData,
    /// The index in the block of the instruction that runs next.
    next: usize,
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function, args: &[Word], private: &mut Memory) -> Result<Self, Error> {
        let mut slot_addresses = SecondaryMap::new();
        for (slot, data) in &function.slots {
            slot_addresses[slot] = private.allocate(Space::Private, data.size, data.align)?;
        }
        let block = &function.blocks[function.entry];
        let mut frame = Self { function, values: SecondaryMap::new(), slot_addresses, block, next: 0 };
        frame.set(function.params(), args);
        Ok(frame)
    }

    fn get(&self, values: &[Value], device: &impl Device) -> Words {
        let word = |&value: &Value| match self.function.values[value].constant {
            None => self.values[value],
            Some(Constant::Bits(bits)) => bits.into(),
            Some(Constant::Undefined(_)) => Word::UNDEFINED,
            Some(Constant::SlotAddress(slot)) => self.slot_addresses[slot].into(),
            Some(Constant::GlobalAddress(global)) => device.global_address(global).into(),
        };
        values.iter().map(word).collect()
    }

    fn set(&mut self, values: &[Value], words: &[Word]) {
        for (&value, &word) in values.iter().zip(words) {
            self.values[value] = word;
        }
    }
}

impl<'a> WorkItem<'a> {
    /// Stands at the start of a function, with one argument for each of its parameters.
    pub fn new(module: &'a Module, function: FuncId, args: &[Word], fuel: u64) -> Result<Self, Error> {
        let last_address = module.target.size_type().mask();
        let mut private = Memory::new(last_address - (PRIVATE_BYTES - 1)..last_address);
        let frame = Frame::new(&module.functions[function], args, &mut private)?;
        Ok(Self { module, frame, callers: Vec::new(), private, fuel })
    }

    /// Its slots. Those of the outermost function stay when that has returned.
    pub fn private_memory(&self) -> &Memory {
        &self.private
    }

    /// Runs to the next barrier, or to the end.
    pub fn run<D: Device>(&mut self, device: &mut D) -> Result<Stop, D::Error> {
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or(Error::OutOfFuel)?;
            let Some(inst) = self.frame.block.insts.get(self.frame.next) else {
                match self.leave_block(device)? {
                    Some(results) => return Ok(Stop::Returned(results.into_vec())),
                    None => continue,
                }
            };
            self.frame.next += 1;
            let args = self.frame.get(&inst.args, device);
            match inst.op {
                Op::Service(Service::Barrier(_)) => return Ok(Stop::Barrier),
                Op::Call(callee) => self.call(callee, &args)?,
                _ => {
                    let results = self.execute(inst, &args, device)?;
                    self.frame.set(&inst.results, &results);
                }
            }
        }
    }

    /// Follows the block's terminator. Gives the results if that ends the work-item.
    fn leave_block(&mut self, device: &impl Device) -> Result<Option<Words>, Error> {
        let edge = match &self.frame.block.terminator {
            Terminator::Return(values) => return Ok(self.return_to_caller(self.frame.get(values, device))),
            Terminator::Jump(edge) => edge,
            Terminator::Branch(condition, [then, otherwise]) => match self.frame.get(&[*condition], device)[0] {
                condition if !condition.is_defined() => return Err(Error::UndefinedBranch),
                Word { bits: 0, .. } => otherwise,
                _ => then,
            },
        };
        let args = self.frame.get(&edge.args, device);
        let block = &self.frame.function.blocks[edge.to];
        self.frame.set(&block.params, &args);
        self.frame.block = block;
        self.frame.next = 0;
        Ok(None)
    }

    fn call(&mut self, callee: FuncId, args: &[Word]) -> Result<(), Error> {
        let frame = Frame::new(&self.module.functions[callee], args, &mut self.private)?;
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    /// Gives the results back if there is no caller to take them.
    fn return_to_caller(&mut self, results: Words) -> Option<Words> {
        let Some(caller) = self.callers.pop() else { return Some(results) };
        let callee = std::mem::replace(&mut self.frame, caller);
        if let Some(&first_slot) = callee.slot_addresses.values().next() {
            self.private.free_from(first_slot);
        }
        let call = &self.frame.block.insts[self.frame.next - 1];
        self.frame.set(&call.results, &results);
        None
    }

    /// Any instruction but a call or a barrier.
    fn execute<D: Device>(&mut self, inst: &Inst, args: &[Word], device: &mut D) -> Result<Words, D::Error> {
        let function = self.frame.function;
        Ok(match &inst.op {
            Op::Load(_) => {
                let size = self.size_of(function.ty(inst.results[0]));
                let components = (0..inst.results.len()).map(|index| self.load(args[0], index, size, device));
                components.collect::<Result<_, _>>()?
            }
            Op::Store(_) => {
                let size = self.size_of(function.ty(inst.args[1]));
                for (index, &component) in args[1..].iter().enumerate() {
                    self.store(args[0], index, size, component, device)?;
                }
                Words::new()
            }
            // No other work-item runs meanwhile, so a load and a store are atomic.
            Op::Atomic(atomic) => {
                let ty = function.ty(inst.results.first().copied().unwrap_or_else(|| inst.args[1]));
                let old = self.load(args[0], 0, self.size_of(ty), device)?;
                if let Some(new) = atomic_update(atomic.op, ty, old, &args[1..]) {
                    self.store(args[0], 0, self.size_of(ty), new, device)?;
                }
                smallvec![old]
            }
            Op::Declare => {
                self.private.make_undefined(args[0].bits);
                Words::new()
            }
            Op::Query(query) => smallvec![device.query(*query).into()],
            Op::PtrIn(space) => {
                let found = self.private.space_of(args[0].bits).or_else(|| device.space_of(args[0].bits));
                let undefined = if args[0].is_defined() { 0 } else { u64::MAX };
                smallvec![Word { bits: u64::from(found == Some(*space)), undefined }]
            }
            // The operand that is not chosen may be undefined.
            Op::Select if args[0].is_defined() => smallvec![if args[0].bits == 0 { args[2] } else { args[1] }],
            Op::CheckDivisor if args[0] == Word::from(0) => return Err(Error::DivisionByZero.into()),
            Op::Exit => return Err(Error::Trap.into()),
            // These are for the checks and for stepping, and change no result.
            Op::CheckDivisor | Op::Guard(_) | Op::Statement(_) | Op::Reach(_) => Words::new(),
            Op::Service(service) => match needed_by(service) {
                Some(unsupported) => return Err(Error::from(unsupported).into()),
                None => Words::new(),
            },
            _ => compute(self.module.target, function, inst, args).map_err(Error::from)?,
        })
    }

    /// The size of a value in memory.
    fn size_of(&self, ty: Type) -> usize {
        if ty == Type::Ptr { self.module.target.pointer_bytes() as usize } else { ty.bits() as usize / 8 }
    }

    fn load<D: Device>(&self, pointer: Word, index: usize, size: usize, device: &D) -> Result<Word, D::Error> {
        let address = component_address(pointer, index, size)?;
        if self.private.covers(address) { Ok(self.private.load(address, size)?) } else { device.load(address, size) }
    }

    fn store<D: Device>(
        &mut self,
        pointer: Word,
        index: usize,
        size: usize,
        word: Word,
        device: &mut D,
    ) -> Result<(), D::Error> {
        let address = component_address(pointer, index, size)?;
        if self.private.covers(address) {
            Ok(self.private.store(address, size, word)?)
        } else {
            device.store(address, size, word)
        }
    }
}

fn component_address(pointer: Word, index: usize, size: usize) -> Result<u64, Error> {
    pointer.is_defined().then(|| pointer.bits.wrapping_add((index * size) as u64)).ok_or(Error::UndefinedAddress)
}

/// What the interpreter lacks for a service. A fence needs nothing, as every access takes effect at once.
fn needed_by(service: &Service) -> Option<Unsupported> {
    match service {
        Service::Barrier(_) | Service::Fence(..) => None,
        Service::SubGroupBarrier(_) => Some(Unsupported::SubGroupFunctions),
        Service::AsyncCopy { .. } | Service::WaitEvent | Service::Collective(..) => {
            Some(Unsupported::WorkGroupFunctions)
        }
        Service::Printf(_) => Some(Unsupported::Printf),
        Service::ImageRead(_) | Service::ImageWrite(_) | Service::ImageQuery(_) => Some(Unsupported::Images),
    }
}
