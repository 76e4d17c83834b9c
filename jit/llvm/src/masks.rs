//! Guards the masks of a warp's lanes against code that takes a warp to have 32.
//!
//! A mask is what a ballot gives, also after bitwise operations and through a variable. A function that shifts one down may
//! be taking it apart into halves, and gets no guards.

use crate::module::Reader;
use rustc_hash::FxHashSet;
use wavegrind_ir::{Binary, CType, Compare, Hazard};
use wavegrind_lowlevel::{Id, Instruction, Op, Program, types};
use wavegrind_source::demangle;

const BALLOTS: [&str; 4] = ["__ballot", "__ballot64", "__ballot_sync", "__activemask"];
const BALLOT_INSTRUCTIONS: [&str; 3] =
    ["__builtin_amdgcn_ballot_w64", "__builtin_amdgcn_read_exec", "__builtin_amdgcn_uicmp"];
const LOW_LANES: u64 = u32::MAX as u64;

fn is_ballot(program: &Program, op: &Op) -> bool {
    match op {
        Op::Builtin(name) => BALLOT_INSTRUCTIONS.contains(&&**name),
        Op::Call(callee) => {
            let symbol = &program.functions[*callee].symbol;
            BALLOTS.iter().any(|name| symbol.contains(name))
                && demangle(symbol).split([' ', '<']).any(|word| BALLOTS.contains(&word))
        }
        _ => false,
    }
}

impl Reader<'_, '_> {
    /// For the function that has just been read.
    pub fn guard_masks(&mut self) {
        let masks = self.masks();
        if masks.is_empty() {
            return;
        }
        for label in self.writer.blocks.keys() {
            self.writer.block = Some(label);
            for instruction in std::mem::take(&mut self.writer.blocks[label].instructions) {
                let narrowed = self.narrowed_mask(&instruction, &masks);
                let result = instruction.result;
                self.writer.at = instruction.at;
                self.writer.blocks[label].instructions.push(instruction);
                if let Some(mask) = narrowed {
                    let high = self.writer.binary_with(Binary::LShr, mask, 32);
                    let has_high_lanes = self.writer.compare_with(Compare::Ne, high, 0);
                    self.writer.effect(Op::Guard(Hazard::NarrowMask), &[has_high_lanes, result, mask]);
                }
            }
        }
    }

    fn masks(&self) -> FxHashSet<Id> {
        let program = &self.writer.program;
        let mut masks = FxHashSet::default();
        let mut variables = FxHashSet::default();
        for Instruction { op, args, result, .. } in self.writer.blocks.values().flat_map(|block| &block.instructions) {
            let is_mask = match (op, &args[..]) {
                (Op::Store(_), [pointer, value]) if masks.contains(value) => {
                    variables.insert(*pointer);
                    false
                }
                (Op::Load(_), [pointer]) => variables.contains(pointer),
                (Op::Binary(Binary::And | Binary::Or), _) => args.iter().any(|arg| masks.contains(arg)),
                (Op::Binary(Binary::LShr | Binary::AShr), [value, _]) if masks.contains(value) => {
                    return FxHashSet::default();
                }
                _ => is_ballot(program, op),
            };
            if is_mask && *self.writer.ty(*result) == types::ULONG {
                masks.insert(*result);
            }
        }
        masks
    }

    /// The mask that an instruction cuts to 32 bits or fewer, or compares with a full warp of 32.
    fn narrowed_mask(&self, instruction: &Instruction, masks: &FxHashSet<Id>) -> Option<Id> {
        let mask = instruction.args.iter().copied().find(|arg| masks.contains(arg))?;
        let is_narrowed = match (&instruction.op, self.writer.ty(instruction.result)) {
            (Op::Convert { .. }, CType::Scalar(to)) => !to.is_float() && to.size() <= 4,
            (Op::Compare(Compare::Eq | Compare::Ne), _) => {
                instruction.args.iter().any(|&arg| self.writer.program.known_bits(arg) == Some(LOW_LANES))
            }
            _ => false,
        };
        is_narrowed.then_some(mask)
    }
}
