//! Makes C types of the records that describe the source's types. What is malformed, or has no such type, is left out.

use crate::types;
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};
use wavegrind_ir::{CType, Field, ImageAccess, ImageKind, Layout, Qualifiers, Record, Scalar, Space, align_at};

/// A longer chain of debug records is taken to be a cycle.
pub const MAX_DEBUG_DEPTH: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Bool,
    Float,
    Signed,
    Unsigned,
}

/// One record. It names others by their numbers, and `None` is `void`.
pub enum DebugType {
    Basic {
        bits: u64,
        encoding: Encoding,
    },
    /// A reference too.
    Pointer {
        to: Option<u32>,
        space: Space,
    },
    /// A `typedef`, a qualified type, an `enum` or an instance of a template.
    Alias {
        of: Option<u32>,
        name: Option<String>,
        qualifiers: Qualifiers,
    },
    Array {
        element: u32,
        lengths: Vec<u64>,
    },
    Vector {
        element: u32,
        count: u64,
    },
    /// It has no size if it is only declared.
    Composite {
        name: String,
        is_union: bool,
        bits: Option<u64>,
        members: Vec<Member>,
    },
}

/// A field or, with no name, a base class.
pub struct Member {
    pub name: String,
    pub ty: u32,
    pub offset_bits: u64,
    /// If it is known. It tells a bit-field, which is left out.
    pub bits: Option<u64>,
}

pub trait TypeRecords {
    fn debug_type(&self, number: u32) -> Option<DebugType>;
}

/// Those of one unit that have been needed so far.
#[derive(Default)]
pub struct DebugTypes {
    known: FxHashMap<u32, Option<Qualified>>,
    /// Records that a pointer leads to, and whose members are still to be read.
    incomplete: FxHashMap<usize, Incomplete>,
}

type Qualified = (CType, Qualifiers);

struct Incomplete {
    record: Arc<Record>,
    bits: u64,
    members: Vec<Member>,
}

impl DebugTypes {
    pub fn get(&mut self, records: &dyn TypeRecords, number: u32) -> Option<CType> {
        let found = self.convert(records, number, None, 0);
        while let Some(&key) = self.incomplete.keys().next() {
            self.complete(records, key, 0);
        }
        Some(found?.0)
    }

    /// `alias` is the name for a record that has none.
    fn convert(
        &mut self,
        records: &dyn TypeRecords,
        number: u32,
        alias: Option<&str>,
        depth: u32,
    ) -> Option<Qualified> {
        if let Some(known) = self.known.get(&number) {
            return known.clone();
        }
        // A cycle ends here.
        self.known.insert(number, None);
        let record = records.debug_type(number).filter(|_| depth < MAX_DEBUG_DEPTH)?;
        let converted = self.convert_record(records, record, alias, depth + 1).filter(|(ty, _)| is_shallow(ty));
        self.known.insert(number, converted.clone());
        converted
    }

    fn convert_record(
        &mut self,
        records: &dyn TypeRecords,
        record: DebugType,
        alias: Option<&str>,
        depth: u32,
    ) -> Option<Qualified> {
        let ty = match record {
            DebugType::Basic { bits, encoding } => CType::Scalar(scalar(bits, encoding)?),
            DebugType::Pointer { to, space } => {
                let pointee = to.and_then(|to| self.convert(records, to, None, depth));
                match pointee.unwrap_or((CType::Void, Qualifiers::default())) {
                    (CType::Record(record), _) if let Some(handle) = handle(&record.name) => handle,
                    (ty, qualifiers) => CType::pointer(ty, space, qualifiers),
                }
            }
            DebugType::Alias { of, name, qualifiers } => {
                let inner = of.map(|of| self.convert(records, of, name.as_deref().or(alias), depth));
                let (ty, own) = inner.unwrap_or(Some((CType::Void, Qualifiers::default())))?;
                let is_const = own.is_const || qualifiers.is_const;
                let is_volatile = own.is_volatile || qualifiers.is_volatile;
                return Some((ty, Qualifiers { is_const, is_volatile }));
            }
            DebugType::Array { element, lengths } => {
                let element = self.whole(records, element, depth)?;
                let lengths = lengths.iter().rev().take(MAX_DEBUG_DEPTH as usize);
                lengths.into_iter().try_fold(element, |inner, &length| types::array(inner, length).ok())?
            }
            DebugType::Vector { element, count } => types::vector(&self.whole(records, element, depth)?, count).ok()?,
            DebugType::Composite { name, is_union, bits, members } => {
                let name = if name.is_empty() { alias.unwrap_or_default().into() } else { name };
                let record = Arc::new(Record { name, is_union, layout: OnceLock::new() });
                if let Some(bits) = bits.filter(|bits| bits / 8 <= types::MAX_OBJECT_BYTES) {
                    self.incomplete.insert(key(&record), Incomplete { record: record.clone(), bits, members });
                }
                CType::Record(record)
            }
        };
        Some((ty, Qualifiers::default()))
    }

    /// A type with a size. A record that would hold itself has none.
    fn whole(&mut self, records: &dyn TypeRecords, number: u32, depth: u32) -> Option<CType> {
        let (ty, _) = self.convert(records, number, None, depth)?;
        if let CType::Record(record) = &ty
            && depth < MAX_DEBUG_DEPTH
        {
            self.complete(records, key(record), depth + 1);
        }
        types::size(&ty).is_ok().then_some(ty)
    }

    fn complete(&mut self, records: &dyn TypeRecords, key: usize, depth: u32) {
        let Some(Incomplete { record, bits, members }) = self.incomplete.remove(&key) else { return };
        let mut layout = Layout { fields: Vec::new(), size: bits / 8, align: 1 };
        for member in members {
            let Some(ty) = self.whole(records, member.ty, depth) else { continue };
            let size = types::size(&ty).unwrap_or_default();
            let offset = member.offset_bits / 8;
            let is_whole = member.offset_bits.is_multiple_of(8) && member.bits.is_none_or(|bits| bits == 8 * size);
            // An empty base class shares its byte with a field.
            let is_empty =
                matches!(&ty, CType::Record(own) if own.layout.get().is_some_and(|own| own.fields.is_empty()));
            if is_whole && !is_empty && offset + size <= layout.size {
                layout.align = layout.align.max(align_at(types::align(&ty), offset | layout.size));
                layout.fields.push(Field { name: member.name, ty, qualifiers: Qualifiers::default(), offset });
            }
        }
        record.layout.get_or_init(|| layout);
    }
}

fn key(record: &Arc<Record>) -> usize {
    Arc::as_ptr(record).addr()
}

/// Types are shared, so the depth of the search is no bound on theirs.
fn is_shallow(ty: &CType) -> bool {
    let inner = std::iter::successors(Some(ty), |ty| match ty {
        CType::Pointer(to) => Some(&to.ty),
        CType::Array(element, _) => Some(element),
        _ => None,
    });
    inner.count() <= MAX_DEBUG_DEPTH as usize
}

fn scalar(bits: u64, encoding: Encoding) -> Option<Scalar> {
    let unsigned = || types::scalar(&types::integer(bits.try_into().ok()?).ok()?).ok();
    match (encoding, bits) {
        (Encoding::Bool, 8) => Some(Scalar::Bool),
        (Encoding::Float, 16) => Some(Scalar::Half),
        (Encoding::Float, 32) => Some(Scalar::Float),
        (Encoding::Float, 64) => Some(Scalar::Double),
        (Encoding::Signed | Encoding::Unsigned, _) => Some(types::with_sign(unsigned()?, encoding == Encoding::Signed)),
        _ => None,
    }
}

/// Clang describes OpenCL's handles as pointers to structs.
fn handle(name: &str) -> Option<CType> {
    match name.strip_prefix("opencl_")? {
        "sampler_t" => Some(CType::Sampler),
        "event_t" => Some(CType::Event),
        image => {
            let (stem, access) = image.strip_suffix("_t")?.rsplit_once('_')?;
            let kind = ImageKind::ALL.into_iter().find(|kind| kind.type_name().strip_suffix("_t") == Some(stem))?;
            let access = match access {
                "ro" => ImageAccess::ReadOnly,
                "wo" => ImageAccess::WriteOnly,
                _ => ImageAccess::ReadWrite,
            };
            Some(CType::Image(kind, access))
        }
    }
}
