//! Guards the accesses that break C's rule against type punning. It runs before variables are promoted, as that takes
//! their accesses away.
//!
//! An access is guarded if its type is nowhere in its object's declaration, the object is also accessed as another type,
//! and one of the two writes. Bytes, vectors, copies of structs, `volatile` and atomics may alias anything, as in clang.

use crate::Provenance;
use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TypedAccess {
    ty: Type,
    writes: bool,
}

/// `kernel` is given if the function is its own.
pub fn guard(function: &mut Function, module: &Module, kernel: Option<&Kernel>) {
    let cfg = Cfg::new(function);
    let provenance = Provenance::new(function, &cfg);
    let describe = |function: &Function, inst: &Inst| {
        let access = typed_access(function, inst)?;
        Some((provenance.roots(inst.args[0]).only()?, access))
    };
    let mut by_root = FxHashMap::<Value, FxHashSet<TypedAccess>>::default();
    for inst in cfg.order.iter().flat_map(|&block| &function.blocks[block].insts) {
        if let Some((root, access)) = describe(function, inst) {
            by_root.entry(root).or_default().insert(access);
        }
    }

    let always = function.bits(Type::Bool, 1);
    for &block in &cfg.order {
        let mut insts = Vec::<Inst>::new();
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            if let Some((root, own)) = describe(function, &inst)
                && by_root[&root].iter().any(|other| other.ty != own.ty && (other.writes || own.writes))
                && let Some((name, declared)) = declaration(function, module, kernel, root)
                && !may_hold(declared, own.ty)
            {
                let op = Op::Guard(Hazard::TypePun { object: name.into(), accessed_as: own.ty });
                // An earlier round may have guarded it.
                if insts.last().is_none_or(|last| last.op != op || last.origin != inst.origin) {
                    insts.push(Inst::new(op, &[always], &[], inst.origin));
                }
            }
            insts.push(inst);
        }
        function.blocks[block].insts = insts;
    }
}

fn typed_access(function: &Function, inst: &Inst) -> Option<TypedAccess> {
    let (access, value, writes) = match (&inst.op, &inst.args[..], &inst.results[..]) {
        (Op::Load(access), _, &[value]) => (access, value, false),
        (Op::Store(access), &[_, value], _) => (access, value, true),
        _ => return None,
    };
    let ty = function.ty(value);
    (!access.aggregate && !access.volatile && !matches!(ty, Type::I8 | Type::Ptr)).then_some(TypedAccess { ty, writes })
}

fn declaration<'a>(
    function: &'a Function,
    module: &'a Module,
    kernel: Option<&'a Kernel>,
    root: Value,
) -> Option<(&'a str, &'a CType)> {
    let variable = match function.values[root].constant {
        Some(Constant::SlotAddress(slot)) => &function.slots[slot].variable,
        Some(Constant::GlobalAddress(id)) => &module.globals[id].variable,
        _ => {
            let (param, _) = kernel?.param_values(function).find(|(_, values)| values[0] == root)?;
            let CType::Pointer(to) = &param.ty else { return None };
            return Some((&param.name, &to.ty));
        }
    };
    (!variable.name.is_empty()).then_some((&variable.name, &variable.ty))
}

/// Memory that is declared as bytes, or as nothing, is a pool for any type.
fn may_hold(declared: &CType, ty: Type) -> bool {
    let mut pending = vec![declared];
    let mut seen = FxHashSet::default();
    while let Some(part) = pending.pop() {
        match part {
            CType::Scalar(scalar) | CType::Vector(scalar, _) | CType::Atomic(scalar) => {
                if [ty, Type::I8].contains(&scalar.value_type()) {
                    return true;
                }
            }
            CType::Array(element, _) => pending.push(element),
            CType::Record(record) if !seen.insert(std::sync::Arc::as_ptr(record)) => {}
            CType::Record(record) => match record.layout.get() {
                Some(layout) => pending.extend(layout.fields.iter().map(|field| &field.ty)),
                None => return true,
            },
            CType::Pointer(_) => {}
            _ => return true,
        }
    }
    false
}
