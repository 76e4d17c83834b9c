//! A kernel's types as lists of numbers.

use anyhow::{Result, bail, ensure};
use std::fmt;
use wavegrind_findings::unknown_name;
use wavegrind_ir::{CType, Scalar, Target, little_endian};

/// The limit on the numbers in one value of a type.
const MAX_COMPONENTS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn of_bits(scalar: Scalar, bits: u64) -> Self {
        if scalar.is_float() { Self::Float(scalar.to_f64(bits)) } else { Self::Integer(scalar.to_integer(bits)) }
    }

    pub fn as_float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// Integers too large for TOML are written as strings.
    fn parse(value: &toml::Value) -> Result<Self> {
        Ok(match value {
            toml::Value::Integer(value) => Self::Integer((*value).into()),
            toml::Value::Float(value) => Self::Float(*value),
            toml::Value::Boolean(value) => Self::Integer((*value).into()),
            toml::Value::String(text) => {
                let (digits, radix) = text.strip_prefix("0x").map_or((text.as_str(), 10), |digits| (digits, 16));
                let Ok(value) = u64::from_str_radix(digits, radix) else { bail!("`{text}` is not a number") };
                Self::Integer(value.into())
            }
            _ => bail!("expected a number, not a {}", value.type_str()),
        })
    }

    /// All the numbers of a value, however its arrays nest.
    pub fn parse_all(value: &toml::Value) -> Result<Vec<Self>> {
        match value {
            toml::Value::Array(items) => Ok(items.iter().map(Self::parse_all).collect::<Result<Vec<_>>>()?.concat()),
            _ => Ok(vec![Self::parse(value)?]),
        }
    }
}

impl<'de> serde::Deserialize<'de> for Number {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&toml::Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// One number of an element.
#[derive(Clone, Copy)]
pub struct Component {
    offset: usize,
    pub scalar: Scalar,
}

impl Component {
    pub fn range(self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.scalar.size() as usize
    }

    /// The least and the greatest value of an integer.
    pub fn limits(self) -> (i128, i128) {
        let bits = 8 * self.scalar.size();
        match self.scalar {
            Scalar::Bool => (0, 1),
            signed if signed.is_signed_integer() => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => (0, (1 << bits) - 1),
        }
    }

    /// Fails if the number is too large for the type, or is a float where an integer is needed.
    fn encode(self, number: Number) -> Result<u64> {
        let bits = match (self.scalar, number) {
            (Scalar::Half, _) => wavegrind_maths::half::f64_to_half(number.as_float()).into(),
            (Scalar::Float, _) => (number.as_float() as f32).to_bits().into(),
            (Scalar::Double, _) => number.as_float().to_bits(),
            (scalar, Number::Float(value)) => bail!("{value:?} is not an integer, as `{}` needs", scalar.name()),
            (scalar, Number::Integer(value)) => {
                let (least, greatest) = self.limits();
                ensure!((least..=greatest).contains(&value), "{value} does not fit in `{}`", scalar.name());
                value as u64
            }
        };
        let overflows = number.as_float().is_finite() && self.scalar.to_f64(bits).is_infinite();
        ensure!(!overflows, "{:?} does not fit in `{}`", number.as_float(), self.scalar.name());
        Ok(bits)
    }

    /// Checks a number that the launch file itself gives. It must not be so small that it would become 0.
    pub fn check_fits(self, number: Number) -> Result<()> {
        let vanishes = self.scalar.to_f64(self.encode(number)?) == 0.0 && number.as_float() != 0.0;
        ensure!(!vanishes, "{:?} does not fit in `{}`: it would become 0", number.as_float(), self.scalar.name());
        Ok(())
    }

    pub fn write(self, number: Number, bytes: &mut [u8]) -> Result<()> {
        self.write_bits(self.encode(number)?, bytes);
        Ok(())
    }

    /// For a number from a data file, where integers are often saved as floats.
    pub fn write_data(self, number: Number, bytes: &mut [u8]) -> Result<()> {
        /// Past this, a float may be another integer that was rounded.
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        match number {
            Number::Float(value) if !self.scalar.is_float() && value.fract() == 0.0 && value.abs() < EXACT => {
                self.write(Number::Integer(value as i128), bytes)
            }
            _ => self.write(number, bytes),
        }
    }

    pub fn write_bits(self, bits: u64, bytes: &mut [u8]) {
        bytes[self.range()].copy_from_slice(&bits.to_le_bytes()[..self.range().len()]);
    }

    pub fn read(self, bytes: &[u8]) -> Number {
        Number::of_bits(self.scalar, little_endian(&bytes[self.range()]))
    }

    fn show(self, bytes: &[u8]) -> String {
        self.scalar.show(little_endian(&bytes[self.range()]))
    }
}

/// The type of a value or of a buffer's elements.
pub struct Element {
    name: String,
    pub size: usize,
    /// Never empty. A union has those of its first member.
    pub components: Vec<Component>,
}

impl Element {
    pub fn of(ty: &CType, target: Target) -> Result<Self> {
        let Some(size) = ty.size(target) else { bail!("`{ty}` has no size; name the elements' `type`") };
        let mut element = Self { name: ty.to_string(), size: size as usize, components: Vec::new() };
        element.add(ty, 0, target)?;
        ensure!(!element.components.is_empty(), "`{ty}` holds no numbers");
        Ok(element)
    }

    /// A scalar or vector type.
    pub fn named(name: &str, target: Target) -> Result<Self> {
        use Scalar::*;
        let scalars = [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];
        let vectors = scalars.into_iter().flat_map(|scalar| [2, 3, 4, 8, 16].map(|count| CType::Vector(scalar, count)));
        match scalars.map(CType::Scalar).into_iter().chain(vectors).find(|ty| ty.to_string() == name) {
            Some(ty) => Self::of(&ty, target),
            None => bail!(unknown_name("type", name, scalars.map(Scalar::name))),
        }
    }

    fn add(&mut self, ty: &CType, offset: u64, target: Target) -> Result<()> {
        let is_opaque = matches!(ty, CType::Image(..) | CType::Sampler | CType::Event);
        ensure!(!is_opaque, "a launch file cannot give a value of type `{ty}`");
        if let Some(scalar) = ty.stored_scalar(target) {
            ensure!(self.components.len() < MAX_COMPONENTS, "`{self}` is too large; name another `type`");
            self.components.push(Component { offset: offset as usize, scalar });
        }
        let is_union = matches!(ty, CType::Record(record) if record.is_union);
        let mut parts = ty.parts(target).take(if is_union { 1 } else { usize::MAX });
        parts.try_for_each(|part| self.add(part.ty, offset + part.offset, target))
    }

    /// The components of this many elements in a row.
    pub fn repeated(&self, count: usize) -> impl Iterator<Item = Component> {
        (0..count).flat_map(move |index| {
            self.components.iter().map(move |&first| Component { offset: first.offset + index * self.size, ..first })
        })
    }

    /// Whether it is laid out as a vector of three is: with room for a fourth number.
    pub fn is_padded_triple(&self) -> bool {
        let [first, _, last] = self.components[..] else { return false };
        let size = first.range().len();
        self.components.iter().all(|other| other.scalar == first.scalar)
            && last.offset == 2 * size
            && self.size == 4 * size
    }

    /// The numbers in one element's bytes.
    pub fn numbers(&self, bytes: &[u8]) -> Vec<String> {
        self.components.iter().map(|component| component.show(bytes)).collect()
    }

    /// One element, from its bytes.
    pub fn show(&self, bytes: &[u8]) -> String {
        let numbers = self.numbers(bytes).join(", ");
        if self.components.len() == 1 { numbers } else { format!("[{numbers}]") }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
