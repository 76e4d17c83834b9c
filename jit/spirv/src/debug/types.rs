//! The records of types.

use super::records::{Kind, Record, Records};
use crate::declarations;
use wavegrind_ir::{Qualifiers, Space};
use wavegrind_lowlevel::{DebugType, Encoding, Member, TypeRecords};

/// An array's bounds, which only the latest set has. Its operands are the lower and the upper one, and the length.
const SUBRANGE: u32 = 201;
const IS_ONLY_DECLARED: u64 = 1 << 4;
const IS_STATIC: u64 = 1 << 9;
const UNION: u64 = 2;

impl TypeRecords for Records<'_, '_> {
    fn debug_type(&self, id: u32) -> Option<DebugType> {
        let record = self.get(id)?;
        let inner = |index| {
            record.id(index).filter(|&id| self.get(id).is_some_and(|own| own.kind() != Some(Kind::DebugInfoNone)))
        };
        let alias = |of, name| DebugType::Alias { of, name, qualifiers: Qualifiers::default() };
        Some(match record.kind()? {
            Kind::DebugTypeBasic => {
                let encoding = match self.number(record, 2)? {
                    2 => Encoding::Bool,
                    3 => Encoding::Float,
                    4 | 5 => Encoding::Signed,
                    _ => Encoding::Unsigned,
                };
                DebugType::Basic { bits: self.constant(record.id(1)?)?, encoding }
            }
            Kind::DebugTypePointer => {
                let space = self.number(record, 1).and_then(|class| declarations::space(class as u32).ok());
                DebugType::Pointer { to: inner(0), space: space.unwrap_or(Space::Generic) }
            }
            Kind::DebugTypeQualifier => {
                let which = self.number(record, 1)?;
                DebugType::Alias {
                    of: inner(0),
                    name: None,
                    qualifiers: Qualifiers { is_const: which == 0, is_volatile: which == 1 },
                }
            }
            Kind::DebugTypedef => alias(inner(1), self.string(record.id(0)?)),
            Kind::DebugTypeEnum => alias(inner(1), None),
            Kind::DebugTypeTemplate => alias(inner(0), None),
            Kind::DebugTypeArray => {
                // The lower bounds may follow the lengths.
                let lengths =
                    record.operands.iter().skip(1).filter_map(|&axis| self.length(axis)).filter(|&length| length != 0);
                DebugType::Array { element: record.id(0)?, lengths: lengths.collect() }
            }
            Kind::DebugTypeVector => DebugType::Vector { element: record.id(0)?, count: self.number(record, 1)? },
            Kind::DebugTypeComposite => {
                let is_defined = self.number(record, 8)? & IS_ONLY_DECLARED == 0;
                DebugType::Composite {
                    name: self.string(record.id(0)?).unwrap_or_default(),
                    is_union: self.number(record, 1)? == UNION,
                    bits: self.constant(record.id(7)?).filter(|_| is_defined),
                    members: record
                        .operands
                        .iter()
                        .skip(9)
                        .filter_map(|&member| self.member(self.get(member)?))
                        .collect(),
                }
            }
            _ => return None,
        })
    }
}

impl Records<'_, '_> {
    fn length(&self, axis: u32) -> Option<u64> {
        let subrange = self.get(axis).filter(|record| record.number == SUBRANGE);
        self.constant(subrange.map_or(Some(axis), |subrange| subrange.id(2))?)
    }

    fn member(&self, record: Record) -> Option<Member> {
        // One set names the record that holds it too.
        let skipped = usize::from(record.has_literals());
        let constant = |index: usize| self.constant(record.id(index + skipped)?);
        match record.kind()? {
            Kind::DebugTypeMember if self.number(record, 7 + skipped)? & IS_STATIC == 0 => Some(Member {
                name: self.string(record.id(0)?).unwrap_or_default(),
                ty: record.id(1)?,
                offset_bits: constant(5)?,
                bits: constant(6),
            }),
            Kind::DebugTypeInheritance => {
                Some(Member { name: String::new(), ty: record.id(skipped)?, offset_bits: constant(1)?, bits: None })
            }
            _ => None,
        }
    }
}
