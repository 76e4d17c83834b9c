//! Functions: their parameters, blocks and control flow.

use crate::Instruction;
use crate::reader::Reader;
use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionControl, FunctionParameterAttribute as Attribute, Op};
use std::collections::BTreeSet;
use wavegrind_ir::CType;
use wavegrind_lowlevel::{self as low, Function, FunctionId, Label, Param, Passing, Terminator, types};

const FAILED_ASSERTIONS: [&str; 2] = ["__assert_fail", "__devicelib_assert_fail"];

/// What is known of the function that is being read.
#[derive(Default)]
pub struct Body {
    pub is_unoptimised: bool,
    /// Whether its barriers are taken to cover global memory, whatever they say.
    pub fences_all_memory: bool,
    /// The built-in variables with a value for each axis, and what is loaded from them, with their functions.
    pub by_axis: FxHashMap<low::Id, &'static str>,
    labels: FxHashMap<u32, Label>,
    /// Each phi's block, its index there, and its operands with their predecessors. Those may be defined later.
    phis: Vec<(Label, usize, Vec<[u32; 2]>)>,
}

impl<'a> Reader<'a, '_> {
    /// Reads up to the function's end.
    pub fn function(&mut self, first: Instruction, rest: &mut impl Iterator<Item = Instruction<'a>>) -> Result<()> {
        let id = first.word(1)?;
        let function = self.function_id(id);
        let (symbol, linkage, _) = self.decorations.linkage(id);
        let (location, is_described_as_unoptimised) = self.enter_function(id);
        let is_unoptimised = is_described_as_unoptimised || first.word(2)? & FunctionControl::OPT_NONE_EXT.bits() != 0;
        let fences_all_memory = crate::atomics::is_dpcpp_reduction(&symbol);
        let declaration = Function::declaration(symbol, linkage, self.ty(first.word(0)?)?);
        self.writer.program.functions[function] = Function { location, is_unoptimised, ..declaration };
        self.body = Body { is_unoptimised, fences_all_memory, ..Body::default() };

        let mut body = Vec::new();
        loop {
            let inst = rest.next().context("the function has no end")?;
            match inst.op() {
                Some(Op::FunctionEnd) => break,
                Some(Op::FunctionParameter) => self.parameter(function, inst).map_err(|error| inst.blame(error))?,
                _ => body.push(inst),
            }
        }
        if location.is_none()
            && first.word(2)? & FunctionControl::DONT_INLINE.bits() != 0
            && self.stores_its_parameters(function, &body)
        {
            self.body.is_unoptimised = true;
            self.writer.program.functions[function].is_unoptimised = true;
        }
        match self.blocks(&body).and_then(|()| self.complete_phis()) {
            Ok(()) => self.writer.end_function(function),
            Err(error) => self.writer.abandon_function(function, &error),
        }
        Ok(())
    }

    /// Whether it starts by storing each parameter in a variable, as only unoptimised code does.
    fn stores_its_parameters(&self, function: FunctionId, body: &[Instruction]) -> bool {
        let start =
            body.iter().take_while(|inst| !matches!(inst.op(), Some(Op::Load | Op::Branch | Op::BranchConditional)));
        let of_kind = |op| start.clone().filter(move |inst| inst.op() == Some(op));
        let is_direct = |param: &&Param| matches!(param.passing, Passing::Direct);
        let params = self.writer.program.functions[function].params.iter().filter(is_direct).count();
        params > 0 && of_kind(Op::Variable).count() >= params && of_kind(Op::Store).count() >= params
    }

    /// Translators may put a block before one that dominates it. So each is read after one that leads to it.
    fn blocks(&mut self, body: &[Instruction<'a>]) -> Result<()> {
        let mut unread = FxHashMap::default();
        for block in body.chunk_by(|_, next| next.op() != Some(Op::Label)) {
            if block[0].op() == Some(Op::Label) {
                let label = self.label(block[0].word(0)?);
                ensure!(unread.insert(label, &block[1..]).is_none(), "a label is defined twice");
            } else {
                self.statements(block)?;
            }
        }
        let mut waiting = BTreeSet::from_iter(self.writer.blocks.keys().next());
        while let Some(label) = waiting.pop_first() {
            let Some(block) = unread.remove(&label) else { continue };
            self.writer.block = Some(label);
            self.statements(block)?;
            waiting.extend(self.writer.blocks[label].terminator.as_ref().context("a block has no end")?.targets());
        }
        Ok(())
    }

    fn statements(&mut self, block: &[Instruction<'a>]) -> Result<()> {
        block.iter().try_for_each(|&inst| self.statement(inst).map_err(|error| inst.blame(error)))
    }

    fn parameter(&mut self, function: FunctionId, inst: Instruction) -> Result<()> {
        let ty = self.ty(inst.word(0)?)?;
        let id = inst.word(1)?;
        let has = |attribute| self.decorations.has_attribute(id, attribute);
        let param = Param {
            passing: match &ty {
                CType::Pointer(to) if has(Attribute::ByVal) => Passing::Copied(to.ty.clone()),
                _ => Passing::Direct,
            },
            name: self.decorations.name(id),
            is_restrict: has(Attribute::NoAlias) || self.decorations.has(id, Decoration::Restrict),
            is_const: has(Attribute::NoWrite),
            id: self.writer.value(ty),
        };
        self.bind(inst, param.id)?;
        self.writer.program.functions[function].params.push(param);
        Ok(())
    }

    fn label(&mut self, id: u32) -> Label {
        *self.body.labels.entry(id).or_insert_with(|| self.writer.new_block())
    }

    fn statement(&mut self, inst: Instruction<'a>) -> Result<()> {
        let op = inst.op().context("it is unknown")?;
        if self.debug_statement(op, inst) {
            return Ok(());
        }
        let block = self.writer.block.context("it lies outside any block")?;
        if let Some(terminator) = self.terminator(op, inst)? {
            return self.writer.terminate(terminator);
        }
        if self.effect(op, inst)? {
            return Ok(());
        }
        let value = match op {
            Op::Phi => {
                let index = self.writer.blocks[block].instructions.len();
                self.body.phis.push((block, index, inst.rest(2).as_chunks().0.to_vec()));
                self.writer.emit(low::Op::Phi(Vec::new()), &[], self.ty(inst.word(0)?)?)
            }
            // SYCL's `assert` would only note the failure in a variable, which the runtime ignores.
            Op::FunctionCall if FAILED_ASSERTIONS.contains(&&*self.decorations.linkage(inst.word(2)?).0) => {
                let condition = self.operand(inst, 3)?;
                self.writer.effect(low::Op::Trap("fails an assertion".into()), &[condition])
            }
            Op::FunctionCall => {
                let callee = self.function_id(inst.word(2)?);
                let args = self.operands(inst, 3)?;
                self.writer.emit(low::Op::Call(callee), &args, self.ty(inst.word(0)?)?)
            }
            Op::Undef => self.new_constant(op, inst)?.context("it is no constant")?,
            _ => self.expression(op, inst)?,
        };
        self.bind(inst, value)
    }

    /// Returns whether the instruction is one that has no result.
    fn effect(&mut self, op: Op, inst: Instruction) -> Result<bool> {
        match op {
            Op::Nop
            | Op::SelectionMerge
            | Op::LoopMerge
            | Op::LoopControlINTEL
            | Op::AssumeTrueKHR
            | Op::LifetimeStop => {}
            Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::LifetimeStart => self.memory_effect(op, inst)?,
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(op, inst)?,
            Op::ControlBarrier => self.barrier(inst)?,
            Op::MemoryBarrier => self.fence(inst)?,
            Op::GroupWaitEvents => self.wait_for_events(inst)?,
            Op::SubgroupBlockWriteINTEL => self.write_block(inst)?,
            Op::ImageWrite => self.write_image(inst)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn terminator(&mut self, op: Op, inst: Instruction) -> Result<Option<Terminator>> {
        Ok(Some(match op {
            Op::Branch => Terminator::Jump(self.label(inst.word(0)?)),
            Op::BranchConditional => {
                Terminator::Branch(self.operand(inst, 0)?, [self.label(inst.word(1)?), self.label(inst.word(2)?)])
            }
            Op::Switch => {
                let value = self.operand(inst, 0)?;
                let words = if types::size(self.writer.ty(value))? == 8 { 3 } else { 2 };
                let case = |case: &[u32]| match *case {
                    [low, target] if words == 2 => Ok((low.into(), self.label(target))),
                    [low, high, target] => Ok((u64::from(low) | u64::from(high) << 32, self.label(target))),
                    _ => bail!("its last case is cut short"),
                };
                let cases = inst.rest(2).chunks(words).map(case).collect::<Result<_>>()?;
                Terminator::Switch { value, cases, default: self.label(inst.word(1)?) }
            }
            Op::Return => Terminator::Return(None),
            Op::ReturnValue => Terminator::Return(Some(self.operand(inst, 0)?)),
            Op::Unreachable => Terminator::Unreachable,
            _ => return Ok(None),
        }))
    }

    fn complete_phis(&mut self) -> Result<()> {
        for (block, index, pairs) in std::mem::take(&mut self.body.phis) {
            let mut predecessors = Vec::new();
            for [value, from] in pairs {
                let from = self.label(from);
                // A block that nothing leads to has not been read.
                if self.writer.blocks[from].terminator.is_some() {
                    let value = self.value(value).context("in an OpPhi")?;
                    self.writer.blocks[block].instructions[index].args.push(value);
                    predecessors.push(from);
                }
            }
            self.writer.blocks[block].instructions[index].op = low::Op::Phi(predecessors);
        }
        Ok(())
    }
}
