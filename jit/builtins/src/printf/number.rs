//! Writes numbers as C's `printf` does.

use super::specification::Specification;
use wavegrind_ir::Type;

/// The exact decimal expansion of any `double` has fewer digits than this, so later ones are zeros.
const EXACT_DIGITS: usize = 1100;

pub fn write_integer(spec: &Specification, ty: Type, bits: u64, out: &mut Vec<u8>) {
    let signed = ty.sign_extend(bits);
    let unsigned = bits & ty.mask();
    let radix_prefix = |prefix| if spec.alternate && unsigned != 0 { prefix } else { "" };
    let (prefix, digits) = match spec.conversion {
        b'd' | b'i' => (spec.sign(signed < 0), signed.unsigned_abs().to_string()),
        b'o' => ("", format!("{unsigned:o}")),
        b'x' => (radix_prefix("0x"), format!("{unsigned:x}")),
        b'X' => (radix_prefix("0X"), format!("{unsigned:X}")),
        _ => ("", unsigned.to_string()),
    };
    let digits = digits.trim_start_matches('0');
    let octal_zero = usize::from(spec.alternate && spec.conversion == b'o');
    let zeros = spec.precision.unwrap_or(1).saturating_sub(digits.len()).max(octal_zero);
    spec.write(prefix, ("0".repeat(zeros) + digits).as_bytes(), spec.precision.is_none(), out);
}

pub fn write_float(spec: &Specification, value: f64, out: &mut Vec<u8>) {
    let magnitude = value.abs();
    let precision = spec.precision.unwrap_or(6);
    let mut prefix = spec.sign(value.is_sign_negative()).to_string();
    let mut body = if value.is_finite() {
        let (digits, exponent) = match spec.conversion.to_ascii_lowercase() {
            b'f' => (fixed(magnitude, precision), String::new()),
            b'e' => with_exponent(scientific(magnitude, precision)),
            b'g' => general(magnitude, precision.max(1), spec.alternate),
            _ => {
                prefix += "0x";
                hexadecimal(magnitude, spec.precision)
            }
        };
        let point = if spec.alternate && !digits.contains('.') { "." } else { "" };
        digits + point + &exponent
    } else {
        if value.is_nan() { "nan" } else { "inf" }.to_string()
    };
    if spec.conversion.is_ascii_uppercase() {
        prefix.make_ascii_uppercase();
        body.make_ascii_uppercase();
    }
    spec.write(&prefix, body.as_bytes(), value.is_finite(), out);
}

fn fixed(value: f64, precision: usize) -> String {
    let exact = precision.min(EXACT_DIGITS);
    format!("{value:.exact$}") + &"0".repeat(precision - exact)
}

/// The digits and the decimal exponent.
fn scientific(value: f64, precision: usize) -> (String, i64) {
    let exact = precision.min(EXACT_DIGITS);
    let text = format!("{value:.exact$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_string() + &"0".repeat(precision - exact), exponent.parse().unwrap_or(0))
}

fn with_exponent((digits, exponent): (String, i64)) -> (String, String) {
    (digits, format!("e{exponent:+03}"))
}

fn general(value: f64, significant: usize, keep_zeros: bool) -> (String, String) {
    let (digits, exponent) = scientific(value, significant - 1);
    let (mut digits, exponent) = match (-4..significant as i64).contains(&exponent) {
        true => (fixed(value, (significant as i64 - 1 - exponent) as usize), String::new()),
        false => with_exponent((digits, exponent)),
    };
    if !keep_zeros && digits.contains('.') {
        digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
    }
    (digits, exponent)
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    const ONE: u64 = 1 << 52;
    let bits = value.to_bits();
    let (mut significand, exponent) = match bits / ONE {
        0 => (bits, if bits == 0 { 0 } else { -1022 }),
        biased => (ONE + bits % ONE, biased as i64 - 1023),
    };
    if let Some(kept @ ..FRACTION_DIGITS) = precision {
        let unit = ONE >> (4 * kept);
        significand = (significand + (unit / 2 - 1) + (significand / unit) % 2) / unit * unit;
    }
    let fraction = format!("{:013x}", significand % ONE);
    let fraction = fraction.trim_end_matches('0');
    let fraction = fraction.to_string() + &"0".repeat(precision.unwrap_or(0).saturating_sub(fraction.len()));
    let point = if fraction.is_empty() { "" } else { "." };
    (format!("{}{point}{fraction}", significand / ONE), format!("p{exponent:+}"))
}
