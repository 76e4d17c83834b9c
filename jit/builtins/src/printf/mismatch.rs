//! Finds a conversion of `printf` that does not suit its argument, which the specification leaves undefined.

use super::specification::Specification;
use wavegrind_ir::{CType, Printf, Scalar, Space, Target};

#[derive(Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub message: String,
    pub help: Option<String>,
    /// Whether only an integer's size is wrong. Most drivers print a small number rightly all the same.
    pub is_only_in_size: bool,
}

impl Mismatch {
    fn new(message: String) -> Self {
        Self { message, help: None, is_only_in_size: false }
    }
}

/// The first of the worst. Arguments that are left over are none, as they are defined to be ignored.
pub fn find_mismatch(printf: &Printf, target: Target) -> Option<Mismatch> {
    let mut arguments = printf.arguments.iter();
    let mut mismatches = Vec::new();
    let mut text = printf.format.split(|&byte| byte == 0).next().unwrap_or_default();
    while let Some(at) = text.iter().position(|&byte| byte == b'%') {
        let start = &text[at..];
        text = &start[1..];
        let spec = Specification::parse(&mut text, target.pointer_bytes(), || arguments.next().map(|_| 0));
        let written = String::from_utf8_lossy(&start[..start.len() - text.len()]);
        mismatches.extend(match spec.filter(Specification::is_known) {
            None => Some(Mismatch::new(format!("`{written}` is not a conversion of printf"))),
            Some(spec) if spec.conversion == b'%' => None,
            Some(spec) => match arguments.next() {
                None => Some(Mismatch::new(format!("printf has no argument for `{written}`"))),
                Some(ty) => compare(&spec, &written, ty, target),
            },
        });
    }
    mismatches.into_iter().min_by_key(|mismatch| mismatch.is_only_in_size)
}

fn compare(spec: &Specification, written: &str, ty: &CType, target: Target) -> Option<Mismatch> {
    let wrong = |is_only_in_size| Mismatch {
        message: format!("printf's `{written}` does not suit an argument of type `{ty}`"),
        help: Some(format!("use `{}`, or convert the argument", conversion_for(ty))),
        is_only_in_size,
    };
    let takes_float = b"fega".contains(&spec.conversion.to_ascii_lowercase());
    let (scalar, width) = match (spec.conversion, ty) {
        (b's', CType::Pointer(to)) if to.space == Space::Constant => return None,
        (b's', CType::Pointer(to)) => {
            let message = format!("printf's `{written}` takes a string literal, and not {} memory", to.space.name());
            return Some(Mismatch { help: Some("print each character with `%c`".into()), ..Mismatch::new(message) });
        }
        (b'p', CType::Pointer(_)) => return None,
        (_, CType::Pointer(_)) => return Some(wrong(!takes_float && spec.vector_width.is_none())),
        (b's', _) => return Some(wrong(false)),
        _ => ty.shape()?,
    };
    if spec.vector_width.unwrap_or(1) != usize::from(width) || takes_float != scalar.is_float() {
        return Some(wrong(false));
    }
    let bytes = match spec.bytes {
        _ if width > 1 => return (spec.bytes != Some(scalar.size())).then(|| wrong(false)),
        _ if takes_float => return None,
        _ if spec.conversion == b'p' => target.pointer_bytes(),
        // Narrow integers have been promoted.
        bytes => bytes.unwrap_or(4).max(4),
    };
    (bytes != scalar.size()).then(|| wrong(true))
}

fn conversion_for(ty: &CType) -> String {
    let Some((scalar, width)) = ty.shape() else { return "%p".into() };
    let letter = match scalar {
        _ if scalar.is_float() => 'f',
        _ if scalar.is_signed_integer() => 'd',
        _ => 'u',
    };
    match (width, scalar) {
        (1, Scalar::Long | Scalar::ULong) => format!("%l{letter}"),
        (1, _) => format!("%{letter}"),
        _ => format!("%v{width}{}{letter}", ["hh", "h", "hl", "l"][scalar.size().ilog2() as usize]),
    }
}
