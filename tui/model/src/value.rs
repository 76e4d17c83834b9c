//! Typed values, and how they are written.

use crate::bytes::Bytes;
use wavegrind_ir::{CType, Part, Scalar, Selector, Target, little_endian};

/// Stands for a value that was never written.
pub const UNDEFINED: &str = "<undefined>";
/// After this many numbers, the rest of a value is left out.
const MAX_NUMBERS: usize = 200;
/// A run of this many equal elements is written once, with its length.
const MIN_REPEATS: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub ty: CType,
    pub(crate) bytes: Bytes,
}

/// Writes a number as gdb does.
pub fn format_scalar(scalar: Scalar, bits: u64, as_hex: bool) -> String {
    match scalar {
        _ if as_hex => format!("{bits:#x}"),
        Scalar::Bool => (bits != 0).to_string(),
        _ if scalar.to_f64(bits).is_nan() => "nan".into(),
        _ => scalar.show(bits).trim_end_matches(".0").into(),
    }
}

/// The type of the numbers in a scalar, a vector or an array of those.
pub fn scalar_of(ty: &CType) -> Option<Scalar> {
    match ty {
        CType::Scalar(scalar) | CType::Vector(scalar, _) | CType::Atomic(scalar) => Some(*scalar),
        CType::Array(element, _) => scalar_of(element),
        _ => None,
    }
}

/// Writes an address with its name, given the size of what it points at.
type NamePointer<'a> = &'a dyn Fn(u64, u64) -> Option<String>;

impl Value {
    /// The first eight bytes.
    pub(crate) fn bits(&self) -> u64 {
        little_endian(&self.bytes.data)
    }

    /// Whether no bit of it has ever been written.
    pub fn is_undefined(&self) -> bool {
        self.bytes.undefined.iter().all(|&bits| bits != 0) && !self.bytes.undefined.is_empty()
    }

    /// Whether it is true as a condition of C. An undefined value is not.
    pub(crate) fn holds(&self) -> bool {
        match self.ty {
            _ if self.is_undefined() => false,
            CType::Scalar(scalar) => scalar.to_f64(self.bits()) != 0.0,
            _ => self.bytes.data.iter().any(|&byte| byte != 0),
        }
    }

    /// In decimal, and with pointers as bare addresses.
    pub(crate) fn plain_text(&self, target: Target) -> String {
        self.format(target, false, &|_, _| None)
    }

    pub(crate) fn format(&self, target: Target, as_hex: bool, name_pointer: NamePointer) -> String {
        Formatter { bytes: &self.bytes, target, as_hex, name_pointer, numbers: 0 }.value(&self.ty, 0)
    }
}

struct Formatter<'a> {
    bytes: &'a Bytes,
    target: Target,
    as_hex: bool,
    name_pointer: NamePointer<'a>,
    /// How many have been written.
    numbers: usize,
}

impl Formatter<'_> {
    fn size(&self, ty: &CType) -> usize {
        ty.size(self.target).unwrap_or(0) as usize
    }

    /// The value of a type that starts at a byte.
    fn value(&mut self, ty: &CType, at: usize) -> String {
        if let Some(scalar) = ty.stored_scalar(self.target) {
            return self.number(ty, scalar, at);
        }
        let mut texts = Vec::new();
        let mut index = 0;
        while let Some(part) = ty.part(index, self.target) {
            // Empty records count too, or there would be no limit to them.
            self.numbers += usize::from(self.size(part.ty) == 0);
            if self.numbers >= MAX_NUMBERS {
                texts.push("...".into());
                break;
            }
            let text = self.value(part.ty, at + part.offset as usize);
            let repeats = self.repeats(ty, part, at);
            index += repeats.unwrap_or(1);
            texts.push(match (part.selector, repeats) {
                (_, Some(count)) => format!("{text} <repeats {count} times>"),
                (Selector::Field(name), _) if !name.is_empty() => format!("{name} = {text}"),
                _ => text,
            });
        }
        format!("{{{}}}", texts.join(", "))
    }

    /// How many elements of an array, from `first` on, are equal, if they are enough to be written once.
    fn repeats(&self, array: &CType, first: Part, at: usize) -> Option<u64> {
        let Selector::Element(start) = first.selector else { return None };
        let size = self.size(first.ty);
        let bytes_of = |element: Part| {
            let start = at + element.offset as usize;
            [&self.bytes.data, &self.bytes.undefined].map(|bytes| bytes.get(start..start + size))
        };
        let elements = (start..).map_while(|index| array.part(index, self.target));
        let count = elements.take_while(|&element| bytes_of(element) == bytes_of(first)).count();
        (count >= MIN_REPEATS).then_some(count as u64)
    }

    /// A scalar, or what is stored as one.
    fn number(&mut self, ty: &CType, scalar: Scalar, at: usize) -> String {
        self.numbers += 1;
        let range = at..at + self.size(ty);
        let read = |bytes: &[u8]| little_endian(bytes.get(range.clone()).unwrap_or_default());
        let bits = read(&self.bytes.data);
        let undefined = read(&self.bytes.undefined);
        if undefined.count_ones() as usize == 8 * range.len() {
            return UNDEFINED.into();
        }
        let pointer = |stride| (self.name_pointer)(bits, stride).unwrap_or_else(|| format!("{bits:#x}"));
        let text = match ty {
            CType::Pointer(to) => pointer(self.size(&to.ty) as u64),
            CType::Image(..) => pointer(1),
            _ => format_scalar(scalar, bits, self.as_hex || *ty == CType::Sampler),
        };
        if undefined == 0 { text } else { format!("{text} <bits {undefined:#x} undefined>") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Arc;

    fn array(element: CType, data: Vec<u8>) -> String {
        let length = data.len() as u64 / element.size(Target::default()).unwrap();
        let value = Value { ty: CType::Array(Arc::new(element), Some(length)), bytes: Bytes::defined(data) };
        value.plain_text(Target::default())
    }

    #[test]
    fn a_long_array_is_shortened() {
        let byte = || CType::Scalar(Scalar::UChar);
        assert_eq!(array(byte(), [vec![1, 1], vec![0; 12], vec![2]].concat()), "{1, 1, 0 <repeats 12 times>, 2}");
        assert!(array(byte(), (0..=255).collect()).ends_with("198, 199, ...}"));
    }

    #[test]
    fn padding_is_not_shown() {
        assert_eq!(array(CType::Vector(Scalar::Char, 3), (1..=8).collect()), "{{1, 2, 3}, {5, 6, 7}}");
    }
}
