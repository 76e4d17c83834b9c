//! Colours. Nothing is told by colour alone.

use ratatui::style::{Color, Style};
use wavegrind_findings::Severity;
use wavegrind_model::Syntax;

// Of middling brightness, to be read on light and on dark. The sixteen colours of common palettes suit only one.
const RED: Color = Color::Indexed(196);
const ORANGE: Color = Color::Indexed(166);
const GREEN: Color = Color::Indexed(64);
const BLUE: Color = Color::Indexed(32);
const PURPLE: Color = Color::Indexed(134);

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const SELECTED: Style = Style::new().reversed();
pub const ACCENT: Style = Style::new().fg(BLUE).bold();
pub const ERROR: Style = Style::new().fg(RED).bold();
pub const WARNING: Style = Style::new().fg(ORANGE).bold();
pub const UNDEFINED: Style = Style::new().fg(PURPLE);
pub const PRESENT: Style = Style::new().fg(GREEN).bold();
pub const STATEMENT: Style = Style::new().bold().underlined();

pub fn severity(severity: Severity) -> Style {
    match severity {
        Severity::Note => ACCENT,
        Severity::Warning => WARNING,
        Severity::Error => ERROR,
    }
}

pub fn syntax(syntax: Option<Syntax>) -> Style {
    match syntax {
        None => PLAIN,
        Some(Syntax::Keyword | Syntax::Directive) => PLAIN.fg(PURPLE),
        Some(Syntax::Type) => PLAIN.fg(GREEN),
        Some(Syntax::Builtin) => PLAIN.fg(BLUE),
        Some(Syntax::Literal) => PLAIN.fg(ORANGE),
        Some(Syntax::Comment) => FAINT.italic(),
    }
}

/// What the terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colours {
    None,
    Indexed,
    Full,
}

impl Colours {
    pub(crate) fn from_environment() -> Self {
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        match variable("COLORTERM").to_str() {
            _ if !variable("NO_COLOR").is_empty() => Self::None,
            Some("truecolor" | "24bit") => Self::Full,
            _ => Self::Indexed,
        }
    }

    /// The nearest to some levels from 0 to 1.
    pub(crate) fn nearest(self, levels: [f32; 3]) -> Color {
        let scaled = |top: f32| levels.map(|level| (level * top).round() as u8);
        match (self, scaled(255.0), scaled(5.0)) {
            (Self::Full, [red, green, blue], _) => Color::Rgb(red, green, blue),
            (_, [red, green, blue], _) if red == green && green == blue => Color::Indexed(232 + scaled(23.0)[0]),
            (_, _, [red, green, blue]) => Color::Indexed(16 + 36 * red + 6 * green + blue),
        }
    }

    /// From blue for little to red for much, with text that can be read on it.
    pub(crate) fn heat(self, share: f32) -> Style {
        PLAIN.bg(self.nearest([0.8 * share, 0.0, 0.8 * (1.0 - share)])).fg(self.nearest([1.0; 3]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the Web Content Accessibility Guidelines define it, for a colour of xterm's cube.
    fn luminance(colour: Color) -> f64 {
        let Color::Indexed(index @ 16..232) = colour else { panic!("{colour:?} is not in the cube") };
        let level =
            |step: u8| if step == 0 { 0.0 } else { ((f64::from(55 + 40 * step) / 255.0 + 0.055) / 1.055).powf(2.4) };
        let index = index - 16;
        0.2126 * level(index / 36) + 0.7152 * level(index / 6 % 6) + 0.0722 * level(index % 6)
    }

    #[test]
    fn text_stands_out_from_black_from_white_and_from_the_heat_map() {
        let contrast = |light: f64, dark: f64| (light + 0.05) / (dark + 0.05);
        for colour in [RED, ORANGE, GREEN, BLUE, PURPLE] {
            assert!(contrast(1.0, luminance(colour)).min(contrast(luminance(colour), 0.0)) > 3.5, "{colour:?}");
        }
        for tenths in 0..=10 {
            let background = Colours::Indexed.heat(tenths as f32 / 10.0).bg.unwrap();
            assert!(contrast(1.0, luminance(background)) > 4.5, "{background:?}");
        }
    }
}
