//! Keeps records free of reference cycles, which would leak.
//!
//! A cycle needs a member that points at a record that is not yet complete. The layout holds an
//! empty stand-in for such a record, and the real one is put back wherever the member is used.

use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};
use wavegrind_ir::{CType, Field, Pointee, Record};

struct Pair {
    stand_in: Arc<Record>,
    real: Arc<Record>,
}

/// By the address of the stand-in.
#[derive(Default)]
pub(crate) struct StandIns(FxHashMap<*const Record, Pair>);

impl StandIns {
    /// The type to keep in a layout for a member that was declared as `ty`.
    pub fn stored(&mut self, ty: CType) -> CType {
        let replace = |real: &Arc<Record>| {
            real.layout.get().is_none().then(|| {
                let stand_in = Record { name: real.name.clone(), is_union: real.is_union, layout: OnceLock::new() };
                let pair = Pair { stand_in: Arc::new(stand_in), real: real.clone() };
                self.0.entry(Arc::as_ptr(&pair.stand_in)).or_insert(pair).stand_in.clone()
            })
        };
        with_record(&ty, replace).unwrap_or(ty)
    }

    /// The type that a member was declared with.
    pub fn declared(&self, field: &Field) -> CType {
        let restore = |record: &Arc<Record>| Some(self.0.get(&Arc::as_ptr(record))?.real.clone());
        with_record(&field.ty, restore).unwrap_or_else(|| field.ty.clone())
    }
}

/// The type with another record behind its pointers and arrays, if `replace` gives one.
fn with_record(ty: &CType, replace: impl FnOnce(&Arc<Record>) -> Option<Arc<Record>>) -> Option<CType> {
    Some(match ty {
        CType::Record(record) => CType::Record(replace(record)?),
        CType::Pointer(to) => CType::Pointer(Arc::new(Pointee { ty: with_record(&to.ty, replace)?, ..**to })),
        CType::Array(element, length) => CType::Array(Arc::new(with_record(element, replace)?), *length),
        _ => return None,
    })
}
