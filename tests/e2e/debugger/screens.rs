//! Snapshots of the screens. `UPDATE_SCREENS=1` writes them anew.

use super::{TRACE, launched, sums};
use crate::support::{Sandbox, repository};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::style::Color;
use wavegrind_model::{Debugger, Subject};
use wavegrind_trace::Trace;
use wavegrind_view::{App, Colours};

/// With the columns and rows of its terminal.
pub(super) struct Screen(App, (u16, u16));

impl Screen {
    pub fn new(sandbox: &Sandbox, colours: Colours) -> Self {
        let subject = Subject { name: TRACE.into(), trace: Trace::open(&sandbox.path(TRACE)).unwrap().into() };
        Self(App::new(Debugger::open(subject, None, &|_| false).unwrap(), colours), (80, 24))
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.1 = (width, height);
        self.0.handle(&Event::Resize(width, height));
        self
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            self.text();
            self.0.handle(&Event::Key(if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) }.into()));
        }
        self
    }

    fn click(&mut self, column: u16, row: u16) -> &mut Self {
        self.text();
        let kind = MouseEventKind::Down(MouseButton::Left);
        let modifiers = KeyModifiers::NONE;
        self.0.handle(&Event::Mouse(MouseEvent { kind, column, row, modifiers }));
        self
    }

    fn draw(&mut self, width: u16, height: u16) -> Buffer {
        Terminal::new(TestBackend::new(width, height)).unwrap().draw(|frame| self.0.draw(frame)).unwrap().buffer.clone()
    }

    fn text(&mut self) -> String {
        let (width, height) = self.1;
        let line = |row: &[ratatui::buffer::Cell]| {
            String::from_iter(row.iter().map(|cell| cell.symbol())).trim_end().to_owned() + "\n"
        };
        self.draw(width, height).content.chunks(width.into()).map(line).collect()
    }

    #[track_caller]
    pub fn shows(&mut self, piece: &str) -> &mut Self {
        let text = self.text();
        assert!(text.contains(piece), "expected `{piece}` in:\n{text}");
        self
    }

    /// It must also bear a terminal of any size.
    #[track_caller]
    pub fn is(&mut self, name: &str) -> &mut Self {
        let text = self.text();
        let path = repository(&format!("tests/fixtures/debugger/{name}.txt"));
        if std::env::var_os("UPDATE_SCREENS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(text == std::fs::read_to_string(path).unwrap(), "the screen `{name}` is now:\n{text}");
        for (width, height) in [(0, 0), (1, 1), (5, 3), (12, 7), (30, 10), (3, 40), (250, 70)] {
            self.draw(width, height);
        }
        self
    }
}

#[test]
fn source_lanes_and_local_memory() {
    let mut screen = Screen::new(&sums("gfx906"), Colours::Indexed);
    screen
        .is("timeline")
        .press("?")
        .is("help")
        .press("q:break 20 if half_size == 4\n:continue\nllletile[l]\n")
        .is("source");
    screen.press("m").is("local").press("b").is("banks").press("a").is("heat").press("a\n").is("history");
    screen.press("q2/bell\n").click(1, 11).click(8, 14).is("clicked");
}

#[test]
fn long_names_long_lines_and_large_arrays_leave_room_for_the_lanes() {
    let name = "accumulate".repeat(12);
    let terms = Vec::from_iter((0..12).map(|at| format!("table[{at}] * in[i + {at}]"))).join(" + ");
    let source = format!(
        "kernel void {name}(global const float *in, global float *out) {{
    int i = get_global_id(0);
    float table[500];
    float4 corner = (float4)(i, 0.125f * i, 3, 4) / 7;
    for (int k = 0; k < 12; k++) table[k] = i + k;
    float sum = {terms};
    out[i] = sum + corner.x;
}}"
    );
    let sandbox = launched(&source, "global = 64\n[args]\nin = { count = 80, range = {} }\nout = { count = 64 }");
    let mut screen = Screen::new(&sandbox, Colours::Indexed);
    screen.shows("accumulateaccumulateaccumu…ateaccumulate(").press("\n:break 7\ncl").is("long");
    screen.resize(170, 30).is("wide").press("v").shows("table[8] * in[i + 8] + table[9]");
}

#[test]
fn a_picture_needs_no_colours() {
    let source = "kernel void k(global uint *frame) {\n    uint x = get_global_id(0), y = get_global_id(1);\n    \
        if (y < 12)\n        frame[y * 32 + x] = 8 * x;\n}";
    let mut screen =
        Screen::new(&launched(source, "global = [32, 16]\n[args]\nframe = { count = 512 }"), Colours::None);
    screen.press("mi").is("picture");
    assert!(screen.draw(80, 24).content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
}

#[test]
fn the_manual_lists_every_key_and_command() {
    let manual = std::fs::read_to_string(repository("docs/reference/debugger.md")).unwrap();
    let reference = wavegrind_view::key_reference();
    assert!(manual.contains(&reference), "docs/reference/debugger.md should hold:\n{reference}");
    for name in wavegrind_model::COMMANDS.iter().map(|command| command.names[0]) {
        assert!(manual.contains(&format!("`{name}")), "docs/reference/debugger.md lacks `{name}`");
    }
}
