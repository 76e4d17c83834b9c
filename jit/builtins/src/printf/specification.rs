//! Parses one conversion specification, such as `%-8.2v4hlf`.

/// Widths and precisions are bounded so that a format cannot exhaust the host's memory.
const LONGEST_FIELD: usize = 1 << 16;

#[derive(Default)]
pub struct Specification {
    pub left_justify: bool,
    pub always_sign: bool,
    pub space_for_sign: bool,
    pub alternate: bool,
    pub zero_pad: bool,
    pub width: usize,
    pub precision: Option<usize>,
    pub vector_width: Option<usize>,
    /// The size that a length modifier gives to the argument.
    pub bytes: Option<u64>,
    pub conversion: u8,
}

impl Specification {
    /// Consumes the text after a `%`. `star` supplies a width or precision that is written as `*`.
    pub fn parse(text: &mut &[u8], size_bytes: u64, mut star: impl FnMut() -> Option<i32>) -> Option<Self> {
        let mut spec = Self::default();
        while let Some(flag) = spec.flag(*text.first()?) {
            *flag = true;
            *text = &text[1..];
        }
        if eat(text, b"*") {
            let width = star()?;
            spec.left_justify |= width < 0;
            spec.width = width.unsigned_abs() as usize;
        } else {
            spec.width = number(text);
        }
        if eat(text, b".") {
            spec.precision = if eat(text, b"*") { star()?.try_into().ok() } else { Some(number(text)) };
        }
        spec.vector_width = eat(text, b"v").then(|| number(text));
        let modifiers: [(&[u8], u64); 6] =
            [(b"hh", 1), (b"hl", 4), (b"h", 2), (b"ll", 8), (b"l", 8), (b"z", size_bytes)];
        spec.bytes = modifiers.iter().find(|(modifier, _)| eat(text, modifier)).map(|&(_, bytes)| bytes);
        spec.conversion = *text.split_off_first()?;
        (spec.width.max(spec.precision.unwrap_or(0)) <= LONGEST_FIELD).then_some(spec)
    }

    pub fn is_known(&self) -> bool {
        b"%diouxXfFeEgGaAcsp".contains(&self.conversion)
    }

    fn flag(&mut self, symbol: u8) -> Option<&mut bool> {
        Some(match symbol {
            b'-' => &mut self.left_justify,
            b'+' => &mut self.always_sign,
            b' ' => &mut self.space_for_sign,
            b'#' => &mut self.alternate,
            b'0' => &mut self.zero_pad,
            _ => return None,
        })
    }

    pub fn sign(&self, is_negative: bool) -> &'static str {
        match is_negative {
            true => "-",
            false if self.always_sign => "+",
            false if self.space_for_sign => " ",
            false => "",
        }
    }

    /// Writes a field padded to the width. Any zeros go between the prefix and the body.
    pub fn write(&self, prefix: &str, body: &[u8], allow_zeros: bool, out: &mut Vec<u8>) {
        let padding = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match self.left_justify {
            true => (0, 0, padding),
            false if self.zero_pad && allow_zeros => (0, padding, 0),
            false => (padding, 0, 0),
        };
        out.extend(std::iter::repeat_n(b' ', before));
        out.extend(prefix.bytes());
        out.extend(std::iter::repeat_n(b'0', zeros));
        out.extend(body);
        out.extend(std::iter::repeat_n(b' ', after));
    }
}

fn eat(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn number(text: &mut &[u8]) -> usize {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    digits.iter().fold(0, |value: usize, digit| value.saturating_mul(10).saturating_add(usize::from(digit - b'0')))
}
