//! Atomics, fences and barriers.

use crate::module::Reader;
use crate::tokens::{Token, Tokens};
use anyhow::{Result, bail};
use wavegrind_ir::{AtomicOp, Binary, CType, Compare, fence, memory_order, memory_scope};
use wavegrind_lowlevel::{Id, Op, types};

const ALL_MEMORY: u32 = fence::LOCAL | fence::GLOBAL;

/// An atomic's or a fence's orders and scope, as [`memory_order`] and [`memory_scope`] number them.
#[derive(Clone, Copy)]
pub struct Ordering {
    order: u32,
    failure_order: u32,
    scope: u32,
}

impl Ordering {
    pub const RELAXED: Self =
        Self { order: memory_order::RELAXED, failure_order: memory_order::RELAXED, scope: memory_scope::DEVICE };

    fn read(tokens: &mut Tokens) -> Result<Self> {
        let scope = match tokens.eat_word("syncscope").then(|| tokens.parenthesised()).flatten().map(Tokens::peek) {
            Some(Token::String(name)) if name.starts_with("workgroup") => memory_scope::WORK_GROUP,
            Some(Token::String(name)) if name.starts_with("wavefront") => memory_scope::SUB_GROUP,
            Some(Token::String(name)) if name.starts_with("singlethread") => memory_scope::WORK_ITEM,
            _ => memory_scope::DEVICE,
        };
        let first = order(tokens)?;
        let failure_order = if let Token::Word(_) = tokens.peek() { order(tokens)? } else { first };
        Ok(Self { order: first, failure_order, scope })
    }
}

fn order(tokens: &mut Tokens) -> Result<u32> {
    Ok(match tokens.word()? {
        "unordered" | "monotonic" => memory_order::RELAXED,
        "acquire" => memory_order::ACQUIRE,
        "release" => memory_order::RELEASE,
        "acq_rel" => memory_order::ACQUIRE_RELEASE,
        "seq_cst" => memory_order::SEQUENTIALLY_CONSISTENT,
        other => bail!("`{other}` is no memory order"),
    })
}

fn update(word: &str) -> Result<AtomicOp> {
    Ok(match word {
        "xchg" => AtomicOp::Exchange,
        "add" => AtomicOp::Add,
        "sub" => AtomicOp::Sub,
        "and" => AtomicOp::And,
        "or" => AtomicOp::Or,
        "xor" => AtomicOp::Xor,
        "min" => AtomicOp::SMin,
        "max" => AtomicOp::SMax,
        "umin" => AtomicOp::UMin,
        "umax" => AtomicOp::UMax,
        "fadd" | "fsub" => AtomicOp::FAdd,
        "fmin" => AtomicOp::FMin,
        "fmax" => AtomicOp::FMax,
        "uinc_wrap" => AtomicOp::IncrementUpTo,
        "udec_wrap" => AtomicOp::DecrementFrom,
        _ => bail!("the atomic operation `{word}` is not supported"),
    })
}

impl<'a> Reader<'a, '_> {
    /// `atomicAdd` and its kin are relaxed and have the device's scope, so they are judged as OpenCL 1.2's are.
    pub fn atomic(&mut self, op: AtomicOp, ordering: Ordering, args: &[Id], ty: CType) -> Id {
        let is_legacy = ordering.order == memory_order::RELAXED && ordering.scope == memory_scope::DEVICE;
        let numbers = [ordering.order, ordering.failure_order, ordering.scope].map(|number| self.writer.uint(number));
        self.writer.emit(Op::Atomic { op, is_legacy }, &[&numbers, args].concat(), ty)
    }

    /// A load or, with a value, a store.
    pub fn atomic_access(&mut self, pointer: Id, value: Option<Id>, ty: CType, tokens: &mut Tokens) -> Result<Id> {
        let op = if value.is_some() { AtomicOp::Store } else { AtomicOp::Load };
        Ok(self.atomic(op, Ordering::read(tokens)?, &[&[pointer], value.as_slice()].concat(), ty))
    }

    pub fn atomic_update(&mut self, word: &str, flags: &[&str], tokens: &mut Tokens<'a>) -> Result<Id> {
        let pointer = self.operand(tokens)?;
        let value = self.next_operand(tokens)?;
        let ty = self.writer.ty(value).clone();
        if word == "atomicrmw" {
            let name = flags.last().copied().unwrap_or_default();
            let value = if name == "fsub" { self.writer.emit(Op::Negate, &[value], ty.clone()) } else { value };
            return Ok(self.atomic(update(name)?, Ordering::read(tokens)?, &[pointer, value], ty));
        }
        let new = self.next_operand(tokens)?;
        let old = self.atomic(AtomicOp::CompareExchange, Ordering::read(tokens)?, &[pointer, value, new], ty.clone());
        let has_succeeded = self.writer.compare(Compare::Eq, old, value);
        Ok(self.writer.emit(Op::Construct, &[old, has_succeeded], types::record("", vec![ty, types::BOOL], false)?))
    }

    pub fn fence(&mut self, tokens: &mut Tokens) -> Result<Id> {
        let Ordering { order, scope, .. } = Ordering::read(tokens)?;
        // The headers make a tile's `sync` of a bare fence, and leave the rest to lockstep.
        let program = &self.writer.program;
        let in_library = self.writer.at.filter(|at| program.files.is_library(at.file)).and_then(|at| at.scope);
        if in_library.is_some_and(|scope| &*program.scopes[scope].function == "sync") {
            return Ok(self.barrier_of_lanes());
        }
        let [order, scope] = [order, scope].map(|number| self.writer.uint(number));
        Ok(self.fence_of_all_memory(order, scope))
    }

    pub fn fence_of_all_memory(&mut self, order: Id, scope: Id) -> Id {
        let flags = self.writer.uint(ALL_MEMORY);
        self.writer.builtin("atomic_work_item_fence", &[flags, order, scope], CType::Void)
    }

    /// `__syncthreads`
    pub fn barrier(&mut self) -> Id {
        let flags = self.writer.uint(ALL_MEMORY);
        self.writer.builtin("work_group_barrier", &[flags], CType::Void)
    }

    /// `__syncwarp`, which only some lanes need reach.
    pub fn barrier_of_lanes(&mut self) -> Id {
        let flags = self.writer.uint(ALL_MEMORY | fence::SOME_LANES);
        self.writer.builtin("sub_group_barrier", &[flags], CType::Void)
    }

    /// A barrier that combines a predicate of each work-item.
    pub fn voting_barrier(&mut self, combine: Binary, predicate: Id, ty: CType) -> Id {
        self.barrier();
        let name = match combine {
            Binary::And => "work_group_all",
            Binary::Or => "work_group_any",
            _ => "work_group_reduce_add",
        };
        self.writer.builtin(name, &[predicate], ty)
    }
}
