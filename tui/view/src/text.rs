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

/// Breaks lines between words. What is carried over is indented a little more than its line.
pub fn wrapped(text: &str, room: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for line in text.lines().map(visible) {
        let indent = " ".repeat((line.len() - line.trim_start().len() + 2).min(room / 4));
        let mut current = String::new();
        for word in line.split_inclusive(' ') {
            if width(&current) + width(word.trim_end()) > room && !current.trim().is_empty() {
                lines.push(std::mem::replace(&mut current, indent.clone()));
            }
            current += word;
        }
        lines.push(current);
    }
    lines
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
        assert_eq!([clipped("abcd", 4), clipped("abcde", 4)], ["abcd", "abc…"]);
    }
}
