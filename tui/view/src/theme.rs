//! Colours. Text uses only those of the terminal's own palette that can be read on light and on dark, and
//! nothing is told by colour alone.

use ratatui::style::{Color, Style};
use wavegrind_findings::Severity;
use wavegrind_model::Syntax;

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const SELECTED: Style = Style::new().reversed();
pub const ACCENT: Style = Style::new().cyan().bold();
pub const ERROR: Style = Style::new().red().bold();
pub const WARNING: Style = Style::new().magenta().bold();
pub const UNDEFINED: Style = Style::new().magenta();
pub const PRESENT: Style = Style::new().green().bold();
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
        Some(Syntax::Keyword | Syntax::Directive) => PLAIN.magenta(),
        Some(Syntax::Type) => PLAIN.green(),
        Some(Syntax::Builtin) => PLAIN.cyan(),
        Some(Syntax::Literal) => PLAIN.red(),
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
    pub fn from_environment() -> Self {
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
        PLAIN.bg(self.nearest([share, 0.3, 1.0 - share])).fg(self.nearest([1.0; 3]))
    }
}
