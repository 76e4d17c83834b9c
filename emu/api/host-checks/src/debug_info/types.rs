//! Reads the types of one compile unit.

use super::{HostStruct, Reader, UnitFacts};
use crate::shape::{Class, Member, Shape};
use gimli::{AttributeValue, DwAt, UnitOffset, UnitRef, constants as dw};
use std::cell::Cell;
use std::collections::BTreeMap;

type Entry = gimli::DebuggingInformationEntry<Reader>;
type Unit<'a> = UnitRef<'a, Reader>;

/// A type that takes more entries than this to describe is no kernel's argument.
const MOST_ENTRIES: usize = 2000;
const MOST_DEPTH: usize = 32;

pub fn read(unit: Unit) -> gimli::Result<UnitFacts> {
    let mut facts = UnitFacts::default();
    let mut names = BTreeMap::<UnitOffset, Vec<String>>::new();
    let mut entries = unit.entries();
    while let Some(entry) = entries.next_dfs()? {
        match entry.tag() {
            dw::DW_TAG_compile_unit => {
                let Some(AttributeValue::Language(language)) = entry.attr_value(dw::DW_AT_language) else { continue };
                facts.is_c_family = language.static_string().is_some_and(|name| name.starts_with("DW_LANG_C"));
            }
            dw::DW_TAG_atomic_type => facts.has_atomics = true,
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type if entry.has_attr(dw::DW_AT_byte_size) => {
                let name = name_of(unit, entry);
                facts.has_atomics |= name.as_deref().is_some_and(|name| is_atomic(name) || is_once_flag(name));
                names.entry(entry.offset()).or_default().extend(name);
            }
            dw::DW_TAG_typedef => {
                let name = name_of(unit, entry);
                facts.has_atomics |= name.as_deref().is_some_and(is_once_flag);
                type_of(entry).into_iter().for_each(|ty| names.entry(ty).or_default().extend(name.clone()));
            }
            _ => {}
        }
    }
    for (offset, names) in names {
        let reader = ShapeReader { unit, entries_left: Cell::new(MOST_ENTRIES) };
        if let Some(shape @ Shape::Struct(..)) = reader.shape(offset, 0) {
            facts.structs.push(HostStruct { names, shape });
        }
    }
    Ok(facts)
}

fn name_of(unit: Unit, entry: &Entry) -> Option<String> {
    let name = unit.attr_string(entry.attr_value(dw::DW_AT_name)?).ok()?;
    Some(String::from_utf8_lossy(name.slice()).into_owned())
}

fn type_of(entry: &Entry) -> Option<UnitOffset> {
    if let AttributeValue::UnitRef(offset) = entry.attr_value(dw::DW_AT_type)? { Some(offset) } else { None }
}

fn number(entry: &Entry, name: DwAt) -> Option<u64> {
    entry.attr_value(name)?.udata_value()
}

struct ShapeReader<'a> {
    unit: Unit<'a>,
    entries_left: Cell<usize>,
}

impl ShapeReader<'_> {
    fn shape(&self, offset: UnitOffset, depth: usize) -> Option<Shape> {
        self.entries_left.set(self.entries_left.get().checked_sub(1).filter(|_| depth < MOST_DEPTH)?);
        let entry = self.unit.entry(offset).ok()?;
        let inner = |entry: &Entry| self.shape(type_of(entry)?, depth + 1);
        let size = number(&entry, dw::DW_AT_byte_size);
        match entry.tag() {
            dw::DW_TAG_typedef | dw::DW_TAG_const_type | dw::DW_TAG_volatile_type | dw::DW_TAG_atomic_type => {
                inner(&entry)
            }
            dw::DW_TAG_base_type => match entry.attr_value(dw::DW_AT_encoding)? {
                AttributeValue::Encoding(dw::DW_ATE_float) => Some(Shape::Number(Class::Float, size?)),
                AttributeValue::Encoding(dw::DW_ATE_complex_float) => Some(Shape::Opaque(size?)),
                _ => Some(Shape::Number(Class::Integer, size?)),
            },
            dw::DW_TAG_enumeration_type => Some(Shape::Number(Class::Integer, size?)),
            dw::DW_TAG_array_type => {
                let lengths = self.children(offset)?.into_iter().map(|range| {
                    let from_bound = || number(&range, dw::DW_AT_upper_bound)?.checked_add(1);
                    number(&range, dw::DW_AT_count).or_else(from_bound).unwrap_or(0)
                });
                lengths.rev().try_fold(inner(&entry)?, |element, length| {
                    let size = element.size().checked_mul(length)?;
                    Some(Shape::Array(Box::new(element), length, size))
                })
            }
            // The headers make each vector a union, whose member `s` has its components.
            dw::DW_TAG_union_type => {
                let is_components = |member: &&Entry| name_of(self.unit, member).as_deref() == Some("s");
                let components = self.children(offset)?.first().filter(is_components).and_then(inner);
                components.filter(|shape| Some(shape.size()) == size).or(size.map(Shape::Opaque))
            }
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type => {
                let mut members = Vec::new();
                for child in self.children(offset)? {
                    let Some(offset) = number(&child, dw::DW_AT_data_member_location) else { continue };
                    match (name_of(self.unit, &child), inner(&child)?) {
                        // The members of a base class or of an anonymous struct count as its own.
                        (None, Shape::Struct(own, _)) => members.extend(
                            own.into_iter()
                                .map(|member| Member { offset: member.offset.saturating_add(offset), ..member }),
                        ),
                        (name, shape) => members.push(Member { name: name.unwrap_or_default(), offset, shape }),
                    }
                }
                Some(Shape::Struct(members, size?))
            }
            dw::DW_TAG_pointer_type => Some(Shape::Opaque(size_of::<usize>() as u64)),
            _ => size.map(Shape::Opaque),
        }
    }

    /// Its members, bases and dimensions.
    fn children(&self, offset: UnitOffset) -> Option<Vec<Entry>> {
        let mut tree = self.unit.entries_tree(Some(offset)).ok()?;
        let mut children = tree.root().ok()?.children();
        let mut entries = Vec::new();
        while let Some(child) = children.next().ok()? {
            if matches!(child.entry().tag(), dw::DW_TAG_member | dw::DW_TAG_inheritance | dw::DW_TAG_subrange_type) {
                entries.push(child.entry().clone());
            }
        }
        Some(entries)
    }
}

fn is_atomic(name: &str) -> bool {
    name.trim_start_matches('_').starts_with("atomic")
}

/// It orders threads as an atomic does, since the preloaded library does not follow its function.
fn is_once_flag(name: &str) -> bool {
    matches!(name, "pthread_once_t" | "once_flag")
}
