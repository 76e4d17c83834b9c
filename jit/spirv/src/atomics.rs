//! Atomics, fences and barriers. Their scopes and semantics may be known only once calls are inlined.

use crate::Instruction;
use crate::reader::Reader;
use anyhow::{Result, bail};
use spirv::{MemorySemantics as Semantics, Op, Scope, SourceLanguage};
use wavegrind_ir::{AtomicOp, Binary, CType, Compare, Space, fence, memory_order, memory_scope};
use wavegrind_lowlevel::{self as low, Id, types};

/// Semantics have the fence flags of local and global memory this many bits higher.
pub const MEMORIES_SHIFT: u64 = 8;

/// In DPC++'s reductions, the last group reads the others' sums after a barrier that fences only local memory. By the
/// memory model that is a race, but no card shows it, and no user can mend it.
pub fn is_dpcpp_reduction(symbol: &str) -> bool {
    ["4sycl3_V16detail16workGroupBarrier", "4sycl3_V16detail16NDRangeReduction"]
        .iter()
        .any(|part| symbol.contains(part))
}

/// Those that every atomic has, before its values.
struct AtomicOperands {
    pointer: Id,
    scope: Id,
    semantics: Id,
    /// The semantics of a compare-and-swap that fails.
    on_failure: Id,
}

fn atomic_op(op: Op) -> Option<AtomicOp> {
    Some(match op {
        Op::AtomicLoad => AtomicOp::Load,
        Op::AtomicExchange | Op::AtomicFlagTestAndSet => AtomicOp::Exchange,
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
        Op::AtomicIAdd | Op::AtomicIIncrement => AtomicOp::Add,
        Op::AtomicISub | Op::AtomicIDecrement => AtomicOp::Sub,
        Op::AtomicSMin => AtomicOp::SMin,
        Op::AtomicUMin => AtomicOp::UMin,
        Op::AtomicSMax => AtomicOp::SMax,
        Op::AtomicUMax => AtomicOp::UMax,
        Op::AtomicAnd => AtomicOp::And,
        Op::AtomicOr => AtomicOp::Or,
        Op::AtomicXor => AtomicOp::Xor,
        Op::AtomicFAddEXT => AtomicOp::FAdd,
        Op::AtomicFMinEXT => AtomicOp::FMin,
        Op::AtomicFMaxEXT => AtomicOp::FMax,
        _ => return None,
    })
}

impl Reader<'_, '_> {
    fn order(&mut self, semantics: Id) -> Id {
        let orders = [
            (Semantics::ACQUIRE, memory_order::ACQUIRE),
            (Semantics::RELEASE, memory_order::RELEASE),
            (Semantics::ACQUIRE_RELEASE, memory_order::ACQUIRE_RELEASE),
            (Semantics::SEQUENTIALLY_CONSISTENT, memory_order::SEQUENTIALLY_CONSISTENT),
        ];
        let relaxed = self.writer.uint(memory_order::RELAXED);
        orders.into_iter().fold(relaxed, |weaker, (bit, order)| {
            let bit = self.writer.binary_with(Binary::And, semantics, bit.bits().into());
            let is_set = self.writer.compare_with(Compare::Ne, bit, 0);
            let order = self.writer.uint(order);
            self.writer.select(is_set, order, weaker)
        })
    }

    fn scope(&mut self, given: Id) -> Id {
        let scopes = [
            (Scope::Workgroup, memory_scope::WORK_GROUP),
            (Scope::Subgroup, memory_scope::SUB_GROUP),
            (Scope::Invocation, memory_scope::WORK_ITEM),
        ];
        let device = self.writer.uint(memory_scope::DEVICE);
        scopes.into_iter().fold(device, |other, (theirs, ours)| {
            let is_it = self.writer.compare_with(Compare::Eq, given, theirs as u64);
            let ours = self.writer.uint(ours);
            self.writer.select(is_it, ours, other)
        })
    }

    fn fence_flags(&mut self, semantics: Id) -> Id {
        let shifted = self.writer.binary_with(Binary::LShr, semantics, MEMORIES_SHIFT);
        let buffers = self.writer.binary_with(Binary::And, shifted, (fence::LOCAL | fence::GLOBAL).into());
        let shifted = self.writer.binary_with(Binary::LShr, shifted, 1);
        let images = self.writer.binary_with(Binary::And, shifted, fence::IMAGE.into());
        self.writer.binary(Binary::Or, buffers, images)
    }

    /// The word that the source has at the present instruction, if its text is known.
    fn spelling(&self) -> &[u8] {
        self.writer.at.map(|at| self.writer.program.files.word_at(at)).unwrap_or_default()
    }

    /// Translators give OpenCL 1.2's atomics the scope of a work-group, though drivers give them the device's. Those of
    /// OpenCL 2.0 look the same only if they are relaxed, and take generic pointers wherever there are such.
    fn is_legacy(&self, pointer: Id, scope: Id, semantics: Id) -> bool {
        let known = |id| self.writer.program.known_bits(id);
        let is_relaxed = known(semantics).is_some_and(|bits| bits & 0xff == 0);
        if !self.has_memory_model {
            return is_relaxed || known(scope) == Some(Scope::Workgroup as u64);
        }
        let looks_so = known(semantics) == Some(0) && known(scope) == Some(Scope::Workgroup as u64);
        let is_generic = types::space(self.writer.ty(pointer)).is_ok_and(|space| space == Space::Generic);
        let is_c = self.language == Some(SourceLanguage::OpenCL_C);
        looks_so && !(is_c && is_generic) && !self.spelling().ends_with(b"_explicit")
    }

    fn emit_atomic(&mut self, op: AtomicOp, head: AtomicOperands, operands: &[Id], ty: CType) -> Id {
        let AtomicOperands { pointer, scope, semantics, on_failure } = head;
        let is_legacy = self.is_legacy(pointer, scope, semantics);
        let ordering = match is_legacy {
            true => [memory_order::RELAXED, memory_order::RELAXED, memory_scope::DEVICE]
                .map(|number| self.writer.uint(number)),
            false => [self.order(semantics), self.order(on_failure), self.scope(scope)],
        };
        self.writer.emit(low::Op::Atomic { op, is_legacy }, &[&ordering[..], &[pointer], operands].concat(), ty)
    }

    pub fn atomic(&mut self, op: Op, inst: Instruction, ty: &CType) -> Result<Option<Id>> {
        let Some(atomic) = atomic_op(op) else { return Ok(None) };
        let [pointer, scope, semantics, ref rest @ ..] = self.operands(inst, 2)?[..] else {
            bail!("it has too few operands")
        };
        let word = if op == Op::AtomicFlagTestAndSet { types::UINT } else { ty.clone() };
        let (on_failure, operands) = match (op, rest) {
            (Op::AtomicIIncrement | Op::AtomicIDecrement | Op::AtomicFlagTestAndSet, _) => {
                (semantics, vec![self.writer.bits(&word, 1)])
            }
            (_, &[on_failure, new, expected]) => (on_failure, vec![expected, new]),
            _ => (semantics, rest.to_vec()),
        };
        let old = self.emit_atomic(atomic, AtomicOperands { pointer, scope, semantics, on_failure }, &operands, word);
        Ok(Some(if op == Op::AtomicFlagTestAndSet { self.writer.compare_with(Compare::Ne, old, 0) } else { old }))
    }

    pub fn atomic_store(&mut self, op: Op, inst: Instruction) -> Result<()> {
        let [pointer, scope, semantics, ..] = self.operands(inst, 0)?[..] else { bail!("it has too few operands") };
        let value = if op == Op::AtomicStore { self.operand(inst, 3)? } else { self.writer.uint(0) };
        let head = AtomicOperands { pointer, scope, semantics, on_failure: semantics };
        self.emit_atomic(AtomicOp::Store, head, &[value], CType::Void);
        Ok(())
    }

    pub fn barrier(&mut self, inst: Instruction) -> Result<()> {
        let [_, scope, semantics] = self.operands(inst, 0)?[..] else { bail!("it has the wrong operands") };
        let name = format!("{}_barrier", self.group_prefix(inst.word(0)?)?);
        let mut flags = self.fence_flags(semantics);
        if !self.has_memory_model {
            // Before images had a flag of their own, that of global memory covered them.
            let global = self.writer.binary_with(Binary::And, flags, fence::GLOBAL.into());
            let images = self.writer.binary_with(Binary::Shl, global, 1);
            flags = self.writer.binary(Binary::Or, flags, images);
        }
        if self.body.fences_all_memory {
            flags = self.writer.binary_with(Binary::Or, flags, fence::GLOBAL.into());
        }
        let scope = self.scope(scope);
        self.writer.builtin(&name, &[flags, scope], CType::Void);
        Ok(())
    }

    /// Translators make `mem_fence` a fence of a work-group's scope. Taking another such for it turns a race that it
    /// fails to order into a warning, where the opposite would be a false error.
    fn is_legacy_fence(&self, scope: Id, order: Id) -> bool {
        let known = |id| self.writer.program.known_bits(id);
        let looks_so = self.language == Some(SourceLanguage::OpenCL_C)
            && known(scope) == Some(Scope::Workgroup as u64)
            && known(order).is_some_and(|order| order != memory_order::SEQUENTIALLY_CONSISTENT.into());
        let mentions = |word| self.writer.at.is_some_and(|at| self.writer.program.files.mentions(at, word));
        match self.spelling() {
            b"atomic_work_item_fence" => false,
            word if word.ends_with(b"mem_fence") || !self.has_memory_model => true,
            _ => looks_so && (mentions("mem_fence") || !mentions("atomic_work_item_fence")),
        }
    }

    pub fn fence(&mut self, inst: Instruction) -> Result<()> {
        let [scope, semantics] = self.operands(inst, 0)?[..] else { bail!("it has the wrong operands") };
        let flags = self.fence_flags(semantics);
        let order = self.order(semantics);
        if !self.is_legacy_fence(scope, order) {
            let scope = self.scope(scope);
            self.writer.builtin("atomic_work_item_fence", &[flags, order, scope], CType::Void);
            return Ok(());
        }
        let name = match self.writer.program.known_bits(order).map(|order| order as u32) {
            Some(memory_order::ACQUIRE) => "read_mem_fence",
            Some(memory_order::RELEASE) => "write_mem_fence",
            _ => "mem_fence",
        };
        self.writer.builtin(name, &[flags], CType::Void);
        Ok(())
    }
}
