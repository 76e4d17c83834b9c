//! Values as a tree: a variable or an expression, its fields and elements, and what its pointers lead to.
//!
//! A part is found by its type and its offset, so opening a variable compiles nothing.

use crate::bytes::Bytes;
use crate::{Debugger, Rerun, Value};
use anyhow::{Context, Result};
use wavegrind_engine::stepping::Home;
use wavegrind_ir::{CType, Selector, Space};

#[derive(Clone, Debug)]
enum Root {
    /// Each lane has its own value of it, unless it is a variable outside private memory.
    Expression(String),
    Address(u64),
}

/// A value that can be read again, in any lane.
#[derive(Clone, Debug)]
pub struct Datum {
    /// Such as `x`, `[3]` or a whole expression.
    pub name: String,
    /// An expression that gives it.
    pub path: String,
    pub ty: CType,
    /// Whether the lanes may have different values of it.
    pub has_lanes: bool,
    root: Root,
    offset: u64,
}

/// A datum in the selected lane.
pub struct Reading {
    pub text: String,
    /// How many fields or components it has.
    pub fields: u64,
    /// How many elements it has or, for a pointer, how many lie from there to the end of their object.
    pub elements: u64,
    /// Where a pointer leads, or where an array or a struct lies.
    pub address: Option<u64>,
}

impl Datum {
    fn path_to(&self, selector: Selector) -> String {
        let is_simple = self.path.chars().all(|letter| letter.is_alphanumeric() || "_.[]".contains(letter));
        if is_simple { format!("{}{selector}", self.path) } else { format!("({}){selector}", self.path) }
    }
}

impl Rerun {
    fn read_datum(&self, datum: &Datum) -> Result<Value> {
        let size = datum.ty.size(self.target()).unwrap_or(0) as usize;
        let bytes = match &datum.root {
            Root::Address(address) => self.read_memory(address + datum.offset, size, self.lane)?,
            Root::Expression(text) => {
                let whole = self.evaluate(text, self.lane)?.bytes;
                let part = |bytes: &[u8]| Vec::from_iter(bytes.iter().copied().skip(datum.offset as usize).take(size));
                Bytes { data: part(&whole.data), undefined: part(&whole.undefined) }
            }
        };
        Ok(Value { ty: datum.ty.clone(), bytes })
    }

    /// Makes sure that global memory is up to date, if a root lies in it or looks at it.
    fn prepare_root(&mut self, root: &Root) -> Result<()> {
        let is_global = match root {
            Root::Address(address) => matches!(self.home_of(*address), Some(Home::Storage(..))),
            Root::Expression(text) => match self.variable(text) {
                Some(variable) => variable.space == Space::Global,
                None => return self.prepare_for(text),
            },
        };
        if is_global { self.follow_earlier() } else { Ok(()) }
    }

    fn home_of(&self, address: u64) -> Option<&Home> {
        Some(&self.tape.objects[self.tape.locate(address)?.0].home)
    }

    /// Whether each lane has its own bytes at an address.
    pub fn is_private(&self, address: u64) -> bool {
        matches!(self.home_of(address), Some(Home::Private(_)))
    }

    /// How many bytes of its object lie from an address on.
    fn bytes_from(&self, address: u64) -> u64 {
        let left = |(object, offset): (usize, i64)| self.tape.objects[object].size.checked_sub(offset.try_into().ok()?);
        self.tape.locate(address).and_then(left).unwrap_or(0)
    }

    fn address_of(&self, datum: &Datum) -> Option<u64> {
        let start = match &datum.root {
            Root::Address(address) => *address,
            Root::Expression(text) => self.tape.objects[self.variable(text)?.object?].address,
        };
        Some(start + datum.offset)
    }
}

impl Debugger {
    /// A variable or an expression, in the selected frame.
    pub fn datum(&mut self, text: &str) -> Result<Datum> {
        let rerun = self.rerun_mut()?;
        let variable = rerun.variable(text);
        Ok(Datum {
            name: text.into(),
            path: text.into(),
            ty: variable.map_or_else(|| rerun.compile(text).map(|whole| whole.ty.clone()), |own| Ok(own.ty.clone()))?,
            has_lanes: variable.is_none_or(|variable| variable.space == Space::Private),
            root: Root::Expression(text.into()),
            offset: 0,
        })
    }

    fn value_of(&mut self, datum: &Datum) -> Result<(&Rerun, Value)> {
        let rerun = self.rerun_mut()?;
        rerun.prepare_root(&datum.root)?;
        let value = rerun.read_datum(datum)?;
        Ok((rerun, value))
    }

    pub fn read(&mut self, datum: &Datum, as_hex: bool) -> Result<Reading> {
        let (rerun, value) = self.value_of(datum)?;
        let target = rerun.target();
        let mut reading = Reading { text: rerun.format(&value, as_hex), fields: 0, elements: 0, address: None };
        match &datum.ty {
            CType::Pointer(to) if !value.is_undefined() => {
                let bytes = rerun.bytes_from(value.bits());
                reading.elements = bytes.checked_div(to.ty.size(target).unwrap_or(0)).unwrap_or(0);
                reading.address = (bytes > 0).then(|| value.bits());
            }
            CType::Array(_, length) => {
                reading.elements = length.filter(|_| datum.ty.part(0, target).is_some()).unwrap_or(0);
                reading.address = rerun.address_of(datum);
            }
            CType::Record(_) | CType::Vector(..) => {
                reading.fields = datum.ty.parts(target).count() as u64;
                reading.address = rerun.address_of(datum);
            }
            _ => {}
        }
        Ok(reading)
    }

    /// One of the fields or elements that a [`Reading`] counts.
    pub fn part(&mut self, whole: &Datum, index: u64) -> Result<Datum> {
        let target = self.rerun_mut()?.target();
        if let CType::Pointer(to) = &whole.ty {
            let distance = index.wrapping_mul(to.ty.size(target).unwrap_or(0));
            let selector = Selector::Element(index);
            return Ok(Datum {
                name: selector.to_string(),
                path: whole.path_to(selector),
                ty: to.ty.clone(),
                has_lanes: false,
                root: Root::Address(self.value_of(whole)?.1.bits().wrapping_add(distance)),
                offset: 0,
            });
        }
        let part = whole.ty.part(index, target).context("it has no such part")?;
        let name = match part.selector {
            Selector::Field("") => format!("(anonymous {index})"),
            selector => selector.to_string().trim_start_matches('.').into(),
        };
        let path = whole.path_to(part.selector);
        Ok(Datum { name, path, ty: part.ty.clone(), offset: whole.offset + part.offset, ..whole.clone() })
    }

    /// Up to `count` bytes from an address on, as far as its object goes.
    pub fn bytes_at(&mut self, address: u64, count: usize) -> Result<Vec<u8>> {
        let rerun = self.rerun_mut()?;
        let count = count.min(rerun.bytes_from(address) as usize);
        if count == 0 {
            return Ok(Vec::new());
        }
        rerun.prepare_root(&Root::Address(address))?;
        Ok(rerun.read_memory(address, count, rerun.lane)?.data)
    }
}
