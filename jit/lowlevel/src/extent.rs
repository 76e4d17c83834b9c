//! Widens a column to the expression that it stands for. It decides only what is underlined.

use std::ops::Range;

/// A whole program may be one line.
const REACH: usize = 256;
const COMPARISONS: [&[u8]; 6] = [b"<", b"<=", b">", b">=", b"==", b"!="];

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

/// That of the word that starts a text, or else of its first character.
pub fn word_length(text: &[u8]) -> usize {
    text.iter().take_while(|byte| is_letter(byte)).count().max(1).min(text.len())
}

/// A name takes its subscripts and arguments, an assignment is its target, and a comparison takes both its sides.
pub fn around(line: &[u8], at: usize) -> Range<usize> {
    let rest = &line[at..];
    let signs = rest.iter().take(3).take_while(|byte| b"=!<>+-*/%&|^".contains(byte)).count();
    let operator = &rest[..rest[..signs].iter().rposition(|&byte| byte == b'=').map_or(signs, |last| last + 1)];
    let is_comparison = COMPARISONS.contains(&operator);
    if is_comparison || operator.ends_with(b"=") {
        let left = line[..at].trim_ascii_end();
        let length = side_length(left.iter().rev(), b")]", b"([", is_comparison);
        let start = left.len() - left[left.len() - length..].trim_ascii_start().len();
        let after = at + operator.len();
        let right = line[after..][..side_length(line[after..].iter(), b"([", b")]", is_comparison)].trim_ascii_end();
        let end = if is_comparison { after + right.len() } else { left.len() };
        if start < end {
            return start..end;
        }
    }
    at..at + operand_length(rest)
}

/// How far an operand reaches, in either direction. The brackets are in the order in which they are met.
fn side_length<'a>(bytes: impl Iterator<Item = &'a u8>, opening: &[u8], closing: &[u8], has_gaps: bool) -> usize {
    let mut depth = 0;
    let mut previous = 0;
    let mut has_operand = false;
    let is_inside = |&&byte: &&u8| {
        // A word after a gap, with no operator between, is a keyword or a type.
        let starts_another =
            previous == b' ' && (!has_gaps || has_operand && (is_letter(&byte) || opening.contains(&byte)));
        previous = byte;
        if depth == 0 && (starts_another || closing.contains(&byte) || b";,{}?:&|=".contains(&byte)) {
            return false;
        }
        depth += i32::from(opening.contains(&byte)) - i32::from(closing.contains(&byte));
        has_operand = is_letter(&byte) || closing.contains(&byte) || has_operand && byte == b' ';
        true
    };
    bytes.take(REACH).take_while(is_inside).count()
}

fn operand_length(text: &[u8]) -> usize {
    let mut length = word_length(text);
    let mut depth = 0;
    for (at, byte) in text.iter().enumerate().take(REACH).skip(length) {
        match byte {
            b'[' | b'(' => depth += 1,
            _ if depth == 0 => break,
            b']' | b')' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            length = at + 1;
        }
    }
    length
}

#[cfg(test)]
mod tests {
    /// `@` comes just before the column.
    fn marked(line: &str) -> String {
        let plain = line.replace('@', "");
        plain[super::around(plain.as_bytes(), line.find('@').unwrap())].into()
    }

    #[test]
    fn a_column_is_widened_to_its_expression() {
        assert_eq!(marked("x = @in[i + f(1)][2] + 3;"), "in[i + f(1)][2]");
        assert_eq!(marked("  if (l < 4) p->tile[l + 1] @+= 2;"), "p->tile[l + 1]");
        assert_eq!(marked("else *out @=-1;"), "*out");
        assert_eq!(marked("for (int i = 0; i + 1 @<= f(n, 2) - 1 && ok; i++)"), "i + 1 <= f(n, 2) - 1");
        assert_eq!(marked("    @= 3;"), "=");
        assert_eq!(marked("a @"), "");
    }
}
