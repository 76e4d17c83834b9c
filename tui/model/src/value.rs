//! Typed values, and how they are written.

use crate::tape::Bytes;
use wavegrind_ir::{CType, Scalar, Target, little_endian};

/// Stands for a value that was never written.
pub const UNDEFINED: &str = "<undefined>";
/// After this many numbers, the rest of a value is left out.
const MAX_NUMBERS: usize = 200;
const MIN_REPEATS: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub ty: CType,
    pub(crate) bytes: Bytes,
}

/// As gdb writes numbers.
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

impl Bytes {
    /// Whether any wholly defined number of this type is a NaN.
    pub fn has_nan(&self, scalar: Scalar) -> bool {
        let size = scalar.size() as usize;
        self.data
            .chunks_exact(size)
            .zip(self.undefined.chunks(size))
            .any(|(data, undefined)| little_endian(undefined) == 0 && scalar.to_f64(little_endian(data)).is_nan())
    }
}

/// Names an address, given the size of what it points at.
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

    /// As C takes a condition. An undefined one does not hold.
    pub(crate) fn holds(&self) -> bool {
        match self.ty {
            _ if self.is_undefined() => false,
            CType::Scalar(scalar) => scalar.to_f64(self.bits()) != 0.0,
            _ => self.bytes.data.iter().any(|&byte| byte != 0),
        }
    }

    pub(crate) fn format(&self, target: Target, as_hex: bool, name_pointer: NamePointer) -> String {
        Formatter { bytes: &self.bytes, target, as_hex, name_pointer, numbers: 0 }.part(&self.ty, 0)
    }
}

struct Formatter<'a> {
    bytes: &'a Bytes,
    target: Target,
    as_hex: bool,
    name_pointer: NamePointer<'a>,
    numbers: usize,
}

impl Formatter<'_> {
    fn size(&self, ty: &CType) -> usize {
        ty.size(self.target).unwrap_or(0) as usize
    }

    fn part(&mut self, ty: &CType, at: usize) -> String {
        match ty {
            &CType::Vector(scalar, count) => {
                let (component, size) = (CType::Scalar(scalar), scalar.size() as usize);
                self.list((0..count.into()).map(|index: usize| ("", &component, at + index * size)))
            }
            CType::Array(element, length) => self.array(element, length.unwrap_or(0) as usize, at),
            CType::Record(record) => {
                let fields = record.layout.get().into_iter().flat_map(|layout| &layout.fields);
                self.list(fields.map(|field| (&*field.name, &field.ty, at + field.offset as usize)))
            }
            _ => self.leaf(ty, at),
        }
    }

    /// A long run of one value is written once.
    fn array(&mut self, element: &CType, length: usize, at: usize) -> String {
        let (Bytes { data, undefined }, size) = (self.bytes, self.size(element));
        let bytes = |index: usize| [data, undefined].map(|bytes| bytes.get(at + index * size..at + (index + 1) * size));
        let (mut texts, mut index) = (Vec::new(), 0);
        while index < length && self.numbers < MAX_NUMBERS {
            let run = (index..length).take_while(|&later| bytes(later) == bytes(index)).count();
            let text = self.part(element, at + index * size);
            texts.push(if run >= MIN_REPEATS { format!("{text} <repeats {run} times>") } else { text });
            index += if run >= MIN_REPEATS { run } else { 1 };
        }
        texts.extend((index < length).then(|| "...".into()));
        format!("{{{}}}", texts.join(", "))
    }

    fn list<'t>(&mut self, parts: impl Iterator<Item = (&'t str, &'t CType, usize)>) -> String {
        let mut texts = Vec::new();
        for (name, ty, at) in parts {
            self.numbers += usize::from(self.size(ty) == 0);
            if self.numbers >= MAX_NUMBERS {
                texts.push("...".into());
                break;
            }
            let text = self.part(ty, at);
            texts.push(if name.is_empty() { text } else { format!("{name} = {text}") });
        }
        format!("{{{}}}", texts.join(", "))
    }

    fn leaf(&mut self, ty: &CType, at: usize) -> String {
        self.numbers += 1;
        let range = at..at + self.size(ty);
        let read = |bytes: &[u8]| little_endian(bytes.get(range.clone()).unwrap_or_default());
        let (bits, undefined) = (read(&self.bytes.data), read(&self.bytes.undefined));
        if undefined.count_ones() as usize == 8 * range.len() {
            return UNDEFINED.into();
        }
        let pointer = |stride| match (self.name_pointer)(bits, stride) {
            Some(name) => format!("{bits:#x} <{name}>"),
            None => format!("{bits:#x}"),
        };
        let text = match ty {
            CType::Scalar(scalar) | CType::Atomic(scalar) => format_scalar(*scalar, bits, self.as_hex),
            CType::Pointer(to) => pointer(self.size(&to.ty) as u64),
            CType::Image(..) => pointer(1),
            _ => format_scalar(Scalar::UInt, bits, self.as_hex || *ty == CType::Sampler),
        };
        if undefined == 0 { text } else { format!("{text} <bits {undefined:#x} undefined>") }
    }
}
