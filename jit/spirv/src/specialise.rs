//! Specialisation constants: their sizes, and a module in which they have other values.

use crate::{Instruction, Words};
use spirv::{Decoration, Op};
use std::collections::{BTreeMap, HashMap};

/// A constant that has a `SpecId`.
struct Constant<'a> {
    spec_id: u32,
    instruction: Instruction<'a>,
    /// In bytes, as the host gives its value. A Boolean has one.
    size: usize,
    is_signed: bool,
}

/// The size of each constant's value, by its `SpecId`.
pub fn constant_sizes(module: &Words) -> BTreeMap<u32, usize> {
    constants(module).into_iter().map(|constant| (constant.spec_id, constant.size)).collect()
}

/// The module with these little-endian values as its defaults, by `SpecId`. One of the wrong size is left out.
pub fn specialise(module: &Words, values: &BTreeMap<u32, Vec<u8>>) -> Vec<u8> {
    let mut words = module.as_slice().to_vec();
    for constant in constants(module) {
        if let Some(value) = values.get(&constant.spec_id).filter(|value| value.len() == constant.size) {
            constant.set(value, &mut words);
        }
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

impl Constant<'_> {
    fn set(&self, value: &[u8], words: &mut [u32]) {
        let Instruction { at, operands, .. } = self.instruction;
        if self.instruction.op() != Some(Op::SpecConstant) {
            let op = if value == [0] { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
            words[at] = words[at] & !0xffff | op as u32;
            return;
        }
        // A literal that is narrower than a word is extended as its type says.
        let is_negative = self.is_signed && value.last().is_some_and(|&byte| byte >= 0x80);
        let literal = &mut words[at + 3..=at + operands.len()];
        for (word, bytes) in literal.iter_mut().zip(value.chunks(4)) {
            let mut extended = [if is_negative { u8::MAX } else { 0 }; 4];
            extended[..bytes.len()].copy_from_slice(bytes);
            *word = u32::from_le_bytes(extended);
        }
    }
}

/// A malformed instruction is passed over, and left for the build to refuse.
fn constants(module: &Words) -> Vec<Constant<'_>> {
    let mut spec_ids = HashMap::new();
    // The size of each type, and whether it is signed.
    let mut numbers = HashMap::new();
    let mut found = Vec::new();
    for instruction in module.instructions() {
        let (id, (size, is_signed)) = match (instruction.op(), instruction.operands) {
            (Some(Op::SpecConstantTrue | Op::SpecConstantFalse), &[_, id]) => (id, (1, false)),
            (Some(Op::SpecConstant), &[ty, id, _, ..]) if let Some(&number) = numbers.get(&ty) => (id, number),
            (Some(Op::Decorate), &[id, decoration, spec_id]) if decoration == Decoration::SpecId as u32 => {
                spec_ids.insert(id, spec_id);
                continue;
            }
            (Some(Op::GroupDecorate), &[group, ref ids @ ..]) if let Some(&spec_id) = spec_ids.get(&group) => {
                spec_ids.extend(ids.iter().map(|&id| (id, spec_id)));
                continue;
            }
            (Some(op @ (Op::TypeInt | Op::TypeFloat)), &[ty, bits, ref rest @ ..]) => {
                numbers.insert(ty, (bits as usize / 8, op == Op::TypeInt && rest == [1]));
                continue;
            }
            (Some(Op::Function), _) => break,
            _ => continue,
        };
        found.extend(spec_ids.get(&id).map(|&spec_id| Constant { spec_id, instruction, size, is_signed }));
    }
    found
}
