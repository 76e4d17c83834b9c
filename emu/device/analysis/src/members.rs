//! Pointers that a kernel takes out of its struct arguments, as C++ passes them.

use crate::{Analysis, Root, Usage, pointer_uses};
use rustc_hash::FxHashMap;
use wavegrind_ir::{Convert, Inst, Op, Type};
use wavegrind_passes::Provenance;

#[derive(Clone, Copy, Debug)]
pub struct PointerMember {
    pub param: usize,
    pub offset: usize,
    pub usage: Usage,
}

/// What a kernel does through each pointer, if every one comes from an argument.
#[derive(Clone, Debug)]
pub struct PointerMembers {
    pub members: Vec<PointerMember>,
    /// Through each parameter itself.
    pub direct_usage: Vec<Usage>,
}

impl Analysis {
    /// `None` unless the only pointers that it makes are members of its struct arguments.
    pub fn pointer_members(&self) -> Option<PointerMembers> {
        let prepared = &self.prepared;
        let insts = || prepared.instructions().map(|(.., inst)| inst);
        let makes_pointer = |inst: &&Inst| {
            let is_new = !inst.op.is_pure() || matches!(inst.op, Op::Convert(_));
            is_new && inst.results.iter().any(|&result| prepared.function.ty(result) == Type::Ptr)
        };
        let fields = FxHashMap::from_iter(prepared.read_only.fields.iter().map(|field| (field.value, field)));
        let member = |inst: &Inst| {
            let field = fields.get(inst.args.first().filter(|_| inst.op == Op::Convert(Convert::IntToPtr))?)?;
            Some((inst.results[0], PointerMember { param: field.param, offset: field.offset, usage: Usage::default() }))
        };
        let mut members: FxHashMap<_, _> = insts().filter(makes_pointer).map(member).collect::<Option<_>>()?;
        if !members.is_empty() {
            let provenance =
                Provenance::with_more_roots(&prepared.function, &prepared.cfg, &members.keys().copied().collect());
            for (pointer, usage) in insts().flat_map(pointer_uses) {
                for root in &provenance.roots(pointer).known {
                    members.get_mut(root).into_iter().for_each(|member| member.usage |= usage);
                }
            }
        }
        let direct_usage =
            (0..self.source().params.len()).map(|number| self.direct_usage(Root::Param(number))).collect();
        Some(PointerMembers { members: members.into_values().collect(), direct_usage })
    }
}
