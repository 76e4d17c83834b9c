//! Makes a trace's text fit to be shown.

use ratatui::text::Span;
use wavegrind_findings::text::printable;

const TAB: &str = "    ";

/// One line, with its control characters written out.
pub fn visible(text: &str) -> String {
    printable(text).replace('\t', TAB).replace('\n', "\\n")
}

pub fn width(text: &str) -> usize {
    Span::raw(text).width()
}

/// At most so many characters, the last of them an ellipsis if there were more.
pub fn clipped(text: &str, room: usize) -> String {
    match text.chars().count() > room {
        true => text.chars().take(room.saturating_sub(1)).chain(['…']).collect(),
        false => text.into(),
    }
}

/// The same for a name, whose two ends say most.
pub fn abbreviated(name: &str, room: usize) -> String {
    let count = name.chars().count();
    if count <= room {
        return name.into();
    }
    let tail = room / 3;
    name.chars().take(room - tail - 1).chain(['…']).chain(name.chars().skip(count - tail)).collect()
}

/// Breaks lines between words, and within a word that is too long. What is carried over is indented a little more.
pub fn wrapped(text: &str, room: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for line in text.lines().map(visible) {
        if line.len() <= room {
            lines.push(line);
            continue;
        }
        let indent = " ".repeat((line.len() - line.trim_start().len() + 2).min(room / 4));
        let mut current = String::new();
        for word in line.split_inclusive(' ').flat_map(|word| chopped(word, room - indent.len() + 1)) {
            if width(&current) + width(word.trim_end()) > room && !current.trim().is_empty() {
                lines.push(std::mem::replace(&mut current, indent.clone()));
            }
            current += word;
        }
        lines.push(current);
    }
    lines
}

/// A word and its space in pieces, if together they have more than `most` characters.
fn chopped(mut word: &str, most: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_long = word.trim_end().chars().nth(most - 1).is_some();
        let end = word.char_indices().nth((most - 1).max(1)).filter(|_| is_long).map_or(word.len(), |(at, _)| at);
        let (piece, rest) = word.split_at(end);
        word = rest;
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_text() {
        assert_eq!(visible("a\x1b[2J\tb\x07"), "a\\u{1b}[2J    b\\u{7}");
    }

    #[test]
    fn lines_break_between_words() {
        assert_eq!(wrapped("one two three\nfour", 8), ["one two ", "  three", "four"]);
        assert_eq!(wrapped("a 0123456789abcd", 8), ["a 012345", "  6789ab", "  cd"]);
        assert_eq!(abbreviated("reduce<float, 256>", 9), "reduc…56>");
        assert_eq!([clipped("abcd", 4), clipped("abcde", 4)], ["abcd", "abc…"]);
    }
}
