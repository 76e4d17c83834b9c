//! Turns one work-item's call of `printf` into text.

use super::number::{write_float, write_integer};
use super::specification::Specification;
use wavegrind_ir::{CType, Printf, Scalar, Target, Type};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
enum PrintfError {
    #[error("`{0}` is not a valid conversion of printf")]
    Invalid(String),
    #[error("printf has no argument for `{0}`")]
    MissingArgument(String),
    #[error("printf's `{conversion}` cannot print an argument of type `{given}`")]
    WrongType { conversion: String, given: String },
}

/// Appends the text of one call to `out`. `operands` has the bits of every argument's components, and
/// `read_string` fetches the string behind a pointer operand, without its terminator.
///
/// Returns whether every conversion was valid. One that is not prints the cause in its place.
pub fn format_printf(
    printf: &Printf,
    mut operands: &[u64],
    target: Target,
    mut read_string: impl FnMut(u64) -> Vec<u8>,
    out: &mut Vec<u8>,
) -> bool {
    let mut is_valid = true;
    let mut arguments = printf.arguments.iter().map_while(|ty| {
        let width = ty.shape().map_or(1, |(_, width)| usize::from(width));
        Some((ty, operands.split_off(..width)?))
    });
    let mut text = printf.format.split(|&byte| byte == 0).next().unwrap_or_default();
    while let Some(at) = text.iter().position(|&byte| byte == b'%') {
        out.extend(&text[..at]);
        let start = &text[at..];
        text = &start[1..];
        let spec = Specification::parse(&mut text, target.pointer_bytes(), || Some(arguments.next()?.1[0] as i32));
        let written = || String::from_utf8_lossy(&start[..start.len() - text.len()]).into_owned();
        let spec = spec.filter(Specification::is_known);
        let converted = match spec {
            None => Err(PrintfError::Invalid(written())),
            Some(spec) if spec.conversion == b'%' => {
                out.push(b'%');
                continue;
            }
            Some(spec) => match arguments.next() {
                None => Err(PrintfError::MissingArgument(written())),
                Some((ty, components)) => write_argument(&spec, ty, components, &mut read_string, out)
                    .ok_or_else(|| PrintfError::WrongType { conversion: written(), given: ty.to_string() }),
            },
        };
        if let Err(error) = converted {
            out.extend(format!("<{error}>").bytes());
            is_valid = false;
        }
    }
    out.extend(text);
    is_valid
}

/// Writes nothing, and returns `None`, if the argument does not suit the conversion.
fn write_argument(
    spec: &Specification,
    ty: &CType,
    components: &[u64],
    read_string: &mut dyn FnMut(u64) -> Vec<u8>,
    out: &mut Vec<u8>,
) -> Option<()> {
    if spec.vector_width.unwrap_or(1) != components.len() {
        return None;
    }
    match (spec.conversion, ty) {
        (b's', CType::Pointer(_)) => {
            let mut string = read_string(components[0]);
            string.truncate(spec.precision.unwrap_or(usize::MAX));
            spec.write("", &string, false, out);
        }
        (b's', _) => return None,
        (b'p', _) => spec.write("0x", format!("{:x}", components[0]).as_bytes(), true, out),
        _ => {
            let scalar = ty.shape().map_or(Scalar::ULong, |(scalar, _)| scalar);
            if scalar.is_float() != b"fega".contains(&spec.conversion.to_ascii_lowercase()) {
                return None;
            }
            for (index, &bits) in components.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                write_number(spec, scalar, bits, out);
            }
        }
    }
    Some(())
}

fn write_number(spec: &Specification, scalar: Scalar, bits: u64, out: &mut Vec<u8>) {
    match scalar {
        _ if scalar.is_float() => write_float(spec, scalar.to_f64(bits), out),
        _ if spec.conversion == b'c' => spec.write("", &[bits as u8], false, out),
        _ => {
            let own = scalar.value_type();
            let extended = if scalar.is_signed_integer() { own.sign_extend(bits) as u64 } else { bits & own.mask() };
            let unmodified = if spec.vector_width.is_some() { scalar.size() } else { 4 };
            write_integer(spec, Type::integer(spec.bytes.unwrap_or(unmodified)), extended, out);
        }
    }
}
