//! The notation for signatures: `result(parameter, ...)`, with alternatives separated by `|`.
//!
//! | Type | Meaning |
//! |---|---|
//! | `T`, `S` | the generic type, and its element type |
//! | `I`, `U` | the signed and the unsigned integer type of `T`'s shape |
//! | `W` | `T` with integers of twice the size |
//! | `R` | the result of comparing `T`s: `int`, or `I` for vectors |
//! | `int`, `int4`, `intn`, `S4`, `U4` | an element type with a width, where `n` is `T`'s |
//! | `atomic_S`, `size_t`, `event_t`, `sampler_t`, `image2d_t`, `void` | as in OpenCL C |
//! | `S *`, `const S *`, `local S *` | a pointer to writable memory, to any, or to one space |
//! | `readable image2d_t`, `writable image2d_t` | an image whose access qualifier allows that |
//! | `any type of 8 bytes` | a scalar, vector or pointer of that size, unconverted |
//! | `void *` | a pointer to any type |

use crate::Language;
use crate::builtin::{ALL_WIDTHS, NUMBERS};
use wavegrind_ir::{CType, ImageAccess, Scalar, Space};

/// Splits `float4` into `float` and 4. Without digits the width is 1.
pub fn split_width(name: &str) -> Option<(&str, u8)> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    match &name[stem.len()..] {
        "" => Some((stem, 1)),
        "1" => None,
        digits => ALL_WIDTHS.iter().find(|width| width.to_string() == digits).map(|&width| (stem, width)),
    }
}

/// Reads the name of a scalar or vector type.
pub fn named_shape(name: &str, language: &Language) -> Option<(Scalar, u8)> {
    match name {
        "size_t" | "uintptr_t" => Some((Scalar::integer(language.target.pointer_bytes(), false), 1)),
        "ptrdiff_t" | "intptr_t" => Some((Scalar::integer(language.target.pointer_bytes(), true), 1)),
        _ => {
            let (stem, width) = split_width(name)?;
            Some((*NUMBERS.iter().find(|scalar| scalar.name() == stem)?, width))
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Generic,
    Signed,
    Unsigned,
    Wider,
    Comparison,
    Fixed(Scalar),
}

#[derive(Clone)]
pub enum Pattern<'s> {
    /// A scalar or vector, of `T`'s width unless one is given.
    Number(Element, Option<u8>),
    Atomic,
    Pointer {
        to: Box<Pattern<'s>>,
        space: Option<Space>,
        is_const: bool,
    },
    Image {
        name: &'s str,
        forbidden: Option<ImageAccess>,
    },
    Exactly(CType),
    OfSize(u64),
}

impl<'s> Pattern<'s> {
    fn parse(text: &'s str, language: &Language) -> Self {
        if let Some(pointee) = text.strip_suffix(" *") {
            let has = |word| pointee.split(' ').any(|given| given == word);
            let to = Box::new(Self::parse(pointee.rsplit(' ').next().unwrap_or(pointee), language));
            let space = [Space::Global, Space::Local, Space::Private].into_iter().find(|space| has(space.name()));
            return Self::Pointer { to, space, is_const: has("const") };
        }
        if let Some(size) = text.strip_prefix("any type of ").and_then(|rest| rest.strip_suffix(" bytes")?.parse().ok())
        {
            return Self::OfSize(size);
        }
        match text {
            "T" => Self::Number(Element::Generic, None),
            "I" => Self::Number(Element::Signed, None),
            "U" => Self::Number(Element::Unsigned, None),
            "W" => Self::Number(Element::Wider, None),
            "R" => Self::Number(Element::Comparison, None),
            "atomic_S" => Self::Atomic,
            "void" => Self::Exactly(CType::Void),
            "bool" => Self::Number(Element::Fixed(Scalar::Bool), Some(1)),
            "event_t" => Self::Exactly(CType::Event),
            "sampler_t" => Self::Exactly(CType::Sampler),
            _ if text.contains("image") => match text.split_once(' ') {
                Some(("readable", name)) => Self::Image { name, forbidden: Some(ImageAccess::WriteOnly) },
                Some((_, name)) => Self::Image { name, forbidden: Some(ImageAccess::ReadOnly) },
                None => Self::Image { name: text, forbidden: None },
            },
            _ => Self::parse_number(text, language).unwrap_or_else(|| unreachable!("`{text}` in a signature")),
        }
    }

    fn parse_number(text: &str, language: &Language) -> Option<Self> {
        if let Some(stem) = text.strip_suffix('n') {
            return Some(Self::Number(Element::Fixed(named_shape(stem, language)?.0), None));
        }
        let (element, width) = match split_width(text)? {
            ("S", width) => (Element::Generic, width),
            ("U", width) => (Element::Unsigned, width),
            _ => named_shape(text, language).map(|(scalar, width)| (Element::Fixed(scalar), width))?,
        };
        Some(Self::Number(element, Some(width)))
    }

    /// The type that this stands for, given `T`. A pattern that stands for many types gives `None`.
    pub fn instantiate(&self, generic: Scalar, generic_width: u8) -> Option<CType> {
        match *self {
            Self::Number(element, width) => {
                let scalar = match element {
                    Element::Generic => generic,
                    Element::Comparison if generic_width == 1 => Scalar::Int,
                    Element::Signed | Element::Comparison => generic.as_signed(),
                    Element::Unsigned => generic.as_unsigned(),
                    Element::Wider => Scalar::integer(2 * generic.size(), generic.is_signed_integer()),
                    Element::Fixed(scalar) => scalar,
                };
                Some(CType::with_shape(scalar, width.unwrap_or(generic_width)))
            }
            Self::Atomic => Some(CType::Atomic(generic)),
            Self::Exactly(ref ty) => Some(ty.clone()),
            Self::Pointer { .. } | Self::Image { .. } | Self::OfSize(_) => None,
        }
    }
}

/// One alternative of a signature.
pub struct Form<'s> {
    pub result: Pattern<'s>,
    pub params: Vec<Pattern<'s>>,
}

pub fn parse<'s>(signature: &'s str, language: &Language) -> Vec<Form<'s>> {
    let form = |text: &'s str| {
        let mut types = text.split(['(', ',', ')']).map(str::trim).filter(|text| !text.is_empty());
        let result = Pattern::parse(types.next().unwrap_or("void"), language);
        Form { result, params: types.map(|text| Pattern::parse(text, language)).collect() }
    };
    signature.split('|').map(form).collect()
}

/// Explains a signature to the author of a call that does not fit it.
pub fn describe(name: &str, signature: &str, types: &[Scalar], widths: &[u8]) -> String {
    let forms: Vec<_> = signature.split('|').map(|form| form.trim().replacen('(', &format!(" {name}("), 1)).collect();
    let uses = |letter| signature.contains(letter);
    let elements = one_of(types.iter().map(|scalar| scalar.name().into()));
    let lengths = one_of(widths.iter().filter(|&&width| width > 1).map(u8::to_string));
    let mut notes = Vec::new();
    notes.extend(uses('S').then(|| format!("S is {elements}")));
    let element = if uses('S') { "S" } else { &elements };
    notes.extend(uses('T').then(|| match widths {
        [1] => format!("T is {element}"),
        [1, ..] => format!("T is {element}, or a vector of {lengths} of them"),
        _ => format!("T is a vector of {lengths} of {element}"),
    }));
    let derived = [
        ('I', "I is the signed integer type of that shape"),
        ('U', "U is the unsigned integer type of that shape"),
        ('W', "W is twice as wide"),
        ('R', "R is a truth value"),
    ];
    notes.extend(derived.iter().filter(|(letter, _)| uses(*letter)).map(|(_, note)| note.to_string()));
    let forms = format!("`{}`", forms.join("` or `"));
    if notes.is_empty() { forms } else { format!("{forms}, where {}", notes.join("; ")) }
}

/// Writes `a, b or c`.
fn one_of(items: impl Iterator<Item = String>) -> String {
    match &items.collect::<Vec<_>>()[..] {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        single => single.concat(),
    }
}
