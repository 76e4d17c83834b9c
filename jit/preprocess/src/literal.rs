//! The values of integer, character and string literals.

/// An integer literal, before it has a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub value: u64,
    pub is_decimal: bool,
    pub is_unsigned: bool,
    pub is_long: bool,
}

fn is_hexadecimal(spelling: &[u8]) -> bool {
    matches!(spelling, [b'0', b'x' | b'X', ..])
}

/// Whether a number token is a floating-point literal.
pub fn is_floating(spelling: &[u8]) -> bool {
    let exponent = if is_hexadecimal(spelling) { b'p' } else { b'e' };
    spelling.iter().any(|byte| *byte == b'.' || byte.to_ascii_lowercase() == exponent)
}

pub fn integer(spelling: &[u8]) -> Result<Integer, String> {
    let (radix, rest) = match spelling {
        [b'0', b'x' | b'X', rest @ ..] => (16, rest),
        [b'0', b'b' | b'B', rest @ ..] => (2, rest),
        [b'0', ..] => (8, spelling),
        _ => (10, spelling),
    };
    let digit = |byte: &u8| char::from(*byte).to_digit(radix);
    let (digits, suffix) = rest.split_at(rest.iter().map_while(digit).count());
    let (is_unsigned, length) = match suffix {
        [b'u' | b'U', length @ ..] | [length @ .., b'u' | b'U'] => (true, length),
        _ => (false, suffix),
    };
    if digits.is_empty() || !matches!(length, b"" | b"l" | b"L" | b"ll" | b"LL") {
        return Err(format!("invalid integer constant '{}'", String::from_utf8_lossy(spelling)));
    }
    let append = |value: u64, digit: u32| value.checked_mul(radix.into())?.checked_add(digit.into());
    let value = digits.iter().filter_map(digit).try_fold(0, append);
    let value = value.ok_or("integer constant is too large for any integer type")?;
    Ok(Integer { value, is_decimal: radix == 10, is_unsigned, is_long: !length.is_empty() })
}

/// The bytes that a string or character token stands for, with no final NUL.
pub fn string(spelling: &[u8]) -> Result<Vec<u8>, String> {
    if spelling[0] == b'L' {
        return Err("wide characters are not supported".into());
    }
    let mut rest = &spelling[1..spelling.len() - 1];
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b'\\' => escape(&mut rest, &mut bytes)?,
            _ => bytes.push(byte),
        }
    }
    Ok(bytes)
}

/// Takes up to `limit` digits, and at least one.
fn digits(rest: &mut &[u8], radix: u32, limit: usize) -> Option<u32> {
    let count = rest.iter().take(limit).take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    u32::from_str_radix(str::from_utf8(rest.split_off(..count)?).ok()?, radix).ok()
}

fn escape(rest: &mut &[u8], bytes: &mut Vec<u8>) -> Result<(), String> {
    let value = match digits(rest, 8, 3) {
        Some(octal) => Some(octal),
        None => match rest.split_off_first().copied() {
            Some(b'x') => digits(rest, 16, usize::MAX),
            Some(letter @ (b'u' | b'U')) => {
                let code = digits(rest, 16, if letter == b'u' { 4 } else { 8 }).and_then(char::from_u32);
                bytes.extend(code.ok_or("invalid universal character name")?.to_string().bytes());
                return Ok(());
            }
            letter => letter.map(|letter| {
                let named = b"abefnrtv".iter().position(|&name| name == letter);
                named.map_or(letter, |index| b"\x07\x08\x1B\x0C\n\r\t\x0B"[index]).into()
            }),
        },
    };
    bytes.push(value.and_then(|value| u8::try_from(value).ok()).ok_or("escape sequence is out of range")?);
    Ok(())
}

pub fn character(spelling: &[u8]) -> Result<i32, String> {
    match string(spelling)?[..] {
        [] => Err("empty character constant".into()),
        [byte] => Ok((byte as i8).into()),
        ref bytes => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}
