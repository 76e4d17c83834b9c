//! Splits an option string into words as drivers do, not as a shell does: `-DLETTER='a'` keeps its quotes, and `#` starts no
//! comment.

use super::OptionError;

pub(super) struct Word {
    /// Without its double quotes, and with `\"` and `\ ` resolved.
    pub plain: String,
    /// As it was written.
    raw: String,
}

impl Word {
    fn new(text: &str) -> Self {
        Self { plain: text.into(), raw: text.into() }
    }

    /// The definition that starts at this byte as ROCm hands it to its compiler, which is with its quotes. `None` if it has
    /// none, or if they can only be meant for splitting: they enclose a space or the whole definition, or are escaped.
    pub fn quoted_definition(&self, start: usize) -> Option<&str> {
        let raw = self.raw.get(start..)?;
        let is_for_splitting = self.raw.starts_with('"') || raw.starts_with('"') || raw.contains(char::is_whitespace);
        (raw.contains('"') && !is_for_splitting && !raw.contains("\\\"")).then_some(raw)
    }
}

pub(super) fn split(text: &str) -> Result<Vec<Word>, OptionError> {
    let mut words = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let word = first_word(rest)?;
        rest = rest[word.raw.len()..].trim_ascii_start();
        words.extend(unwrap_forwarded(word));
    }
    Ok(words)
}

fn first_word(text: &str) -> Result<Word, OptionError> {
    let mut plain = String::new();
    let mut is_quoted = false;
    let mut chars = text.char_indices().peekable();
    while let Some((at, next)) = chars.next() {
        match next {
            '"' => is_quoted = !is_quoted,
            '\\' => plain.push(chars.next_if(|(_, c)| matches!(c, '"' | ' ')).map_or('\\', |(_, escaped)| escaped)),
            _ if next.is_ascii_whitespace() && !is_quoted => return Ok(Word { plain, raw: text[..at].into() }),
            _ => plain.push(next),
        }
    }
    if is_quoted { Err(OptionError::OpenQuote) } else { Ok(Word { plain, raw: text.into() }) }
}

/// `-Wf,A,B` and `-Wp,A,B` hand `A` and `B` to the front end and the preprocessor. They are no options about warnings.
fn unwrap_forwarded(word: Word) -> Vec<Word> {
    match word.plain.strip_prefix("-Wf,").or(word.plain.strip_prefix("-Wp,")) {
        Some(forwarded) => forwarded.split([',', ' ']).filter(|part| !part.is_empty()).map(Word::new).collect(),
        None => vec![word],
    }
}
