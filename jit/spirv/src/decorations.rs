//! The names and the decorations that a module gives to its ids.

use crate::Instruction;
use anyhow::Result;
use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionParameterAttribute, LinkageType, Op};
use wavegrind_lowlevel::Linkage;

#[derive(Default)]
pub struct Decorations<'a> {
    names: FxHashMap<u32, Instruction<'a>>,
    /// By target and decoration. A parameter's attributes are told apart by a third number.
    own: FxHashMap<(u32, u32, u32), Instruction<'a>>,
    groups: FxHashMap<u32, Vec<u32>>,
}

impl<'a> Decorations<'a> {
    /// Ignores an instruction that is none of these.
    pub fn note(&mut self, inst: Instruction<'a>) -> Result<()> {
        match inst.op() {
            Some(Op::Name) => _ = self.names.insert(inst.word(0)?, inst),
            Some(Op::Decorate) => {
                let decoration = inst.word(1)?;
                let attribute = if decoration == Decoration::FuncParamAttr as u32 { inst.word(2)? } else { 0 };
                self.own.insert((inst.word(0)?, decoration, attribute), inst);
            }
            Some(Op::GroupDecorate) => {
                for &target in inst.rest(1) {
                    self.groups.entry(target).or_default().push(inst.word(0)?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn find(&self, id: u32, decoration: Decoration, attribute: u32) -> Option<Instruction<'a>> {
        let mut holders = [&id].into_iter().chain(self.groups.get(&id).into_iter().flatten());
        holders.find_map(|&holder| self.own.get(&(holder, decoration as u32, attribute)).copied())
    }

    /// Empty if it has none.
    pub fn name(&self, id: u32) -> String {
        self.names.get(&id).map(|inst| inst.string(1).0).unwrap_or_default()
    }

    pub fn has(&self, id: u32, decoration: Decoration) -> bool {
        self.find(id, decoration, 0).is_some()
    }

    pub fn has_attribute(&self, id: u32, attribute: FunctionParameterAttribute) -> bool {
        self.find(id, Decoration::FuncParamAttr, attribute as u32).is_some()
    }

    pub fn number(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.find(id, decoration, 0)?.word(2).ok()
    }

    /// The symbol of a function or a variable, who sees that, and whether another module defines it.
    pub fn linkage(&self, id: u32) -> (String, Linkage, bool) {
        let Some(inst) = self.find(id, Decoration::LinkageAttributes, 0) else {
            return (self.name(id), Linkage::Internal, false);
        };
        let (symbol, rest) = inst.string(2);
        match rest.first().copied().and_then(LinkageType::from_u32) {
            Some(LinkageType::Export) => (symbol, Linkage::External, false),
            Some(LinkageType::Import) => (symbol, Linkage::External, true),
            _ => (symbol, Linkage::Weak, false),
        }
    }
}
