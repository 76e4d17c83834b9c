//! The variables that tell a work-item where it is.

use crate::reader::Reader;
use anyhow::{Result, bail};
use spirv::BuiltIn;
use wavegrind_ir::{CType, Space};
use wavegrind_lowlevel::{Id, MemoryAccess, Op, types};

/// OpenCL C's function, and whether that takes an axis.
fn function(builtin: BuiltIn) -> Option<(&'static str, bool)> {
    Some(match builtin {
        BuiltIn::GlobalInvocationId => ("get_global_id", true),
        BuiltIn::LocalInvocationId => ("get_local_id", true),
        BuiltIn::WorkgroupId => ("get_group_id", true),
        BuiltIn::GlobalOffset => ("get_global_offset", true),
        BuiltIn::GlobalSize => ("get_global_size", true),
        BuiltIn::WorkgroupSize => ("get_local_size", true),
        BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", true),
        BuiltIn::NumWorkgroups => ("get_num_groups", true),
        BuiltIn::WorkDim => ("get_work_dim", false),
        BuiltIn::GlobalLinearId => ("get_global_linear_id", false),
        BuiltIn::LocalInvocationIndex => ("get_local_linear_id", false),
        BuiltIn::SubgroupId => ("get_sub_group_id", false),
        BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", false),
        BuiltIn::SubgroupSize => ("get_sub_group_size", false),
        BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", false),
        BuiltIn::NumSubgroups => ("get_num_sub_groups", false),
        BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", false),
        BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", false),
        BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", false),
        BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", false),
        BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", false),
        BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", false),
        _ => return None,
    })
}

impl Reader<'_, '_> {
    /// A pointer to a private copy of such a variable. The passes keep only the components that are read.
    pub fn input(&mut self, builtin: BuiltIn, ty: CType) -> Result<Id> {
        let Some((name, takes_axis)) = function(builtin) else { bail!("the built-in {builtin:?} is not supported") };
        let writer = &mut *self.writer;
        let value = if takes_axis {
            let scalar = CType::Scalar(types::scalar(&ty)?);
            let components = [0, 1, 2].map(|axis| {
                let axis = writer.uint(axis);
                writer.builtin(name, &[axis], scalar.clone())
            });
            writer.emit(Op::Construct, &components, ty.clone())
        } else {
            writer.builtin(name, &[], ty.clone())
        };
        let copy = writer.emit(Op::Allocate { ty: ty.clone(), align: None }, &[], types::pointer(ty, Space::Private));
        writer.effect(Op::Store(MemoryAccess::default()), &[copy, value]);
        self.body.by_axis.extend(takes_axis.then_some((copy, name)));
        Ok(copy)
    }

    /// Translators make `get_global_size(d)` a component of a vector of three, though any `d` is allowed.
    pub fn along_axis(&mut self, vector: Id, axis: Id, ty: &CType) -> Option<Id> {
        let name = *self.body.by_axis.get(&vector)?;
        Some(self.writer.builtin(name, &[axis], ty.clone()))
    }
}
