//! The keys. The key bar, the help and the manual's reference all come from this table.

use crate::action::Action::{self, *};
use crate::action::{
    Look, MemoryAction as M, Question, Screen, SourceAction as S, TimelineAction as T, WhyAction as W,
};
use ratatui::crossterm::event::KeyCode::{self, Char};
use wavegrind_model::Direction::{self, Backward, Forward};
use wavegrind_model::{Request, StepKind};

pub struct Binding {
    /// Where it works, if not everywhere.
    pub screen: Option<Screen>,
    pub keys: &'static [(KeyCode, Action)],
    /// Its word in the key bar, if it has a place there.
    pub label: &'static str,
    pub help: &'static str,
}

const fn key(
    screen: Option<Screen>,
    keys: &'static [(KeyCode, Action)],
    label: &'static str,
    help: &'static str,
) -> Binding {
    Binding { screen, keys, label, help }
}

const fn step(kind: StepKind, direction: Direction) -> Action {
    Send(Request::Step(kind, direction))
}

const TIMELINE: Option<Screen> = Some(Screen::Timeline);
const SOURCE: Option<Screen> = Some(Screen::Source);
const MEMORY: Option<Screen> = Some(Screen::Memory);
const WHY: Option<Screen> = Some(Screen::Why);
/// Further than any list is long.
const FAR: isize = isize::MAX / 2;

/// A screen's own keys come before the common ones, and win over them.
#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    key(TIMELINE, &[(KeyCode::Enter, Open)], "open", "go to a finding's line, a launch or a transfer; open a fold"),
    key(TIMELINE, &[(Char('f'), Timeline(T::NextFinding))], "finding", "select the next finding"),
    key(TIMELINE, &[(Char('&'), Ask(Question::Filter, ""))], "filter", "show only the commands that have some text"),
    key(TIMELINE, &[(KeyCode::Left, Move(-1, 0)), (KeyCode::Right, Move(1, 0))], "", "scroll the source in the details sideways"),
    key(TIMELINE, &[(Char('z'), Timeline(T::ToggleFolds))], "", "open all folds, or close them"),
    key(TIMELINE, &[(Char('J'), Timeline(T::ScrollDetails(3))), (Char('K'), Timeline(T::ScrollDetails(-3)))], "scroll", "scroll the details"),

    key(SOURCE, &[(Char('n'), step(StepKind::Over, Forward)), (Char('N'), step(StepKind::Over, Backward))], "next", "next line, over calls; backwards"),
    key(SOURCE, &[(Char('c'), Send(Request::Continue(Forward))), (Char('C'), Send(Request::Continue(Backward)))], "continue", "run to a breakpoint; backwards"),
    key(SOURCE, &[(Char('b'), Source(S::ToggleBreakpoint(None)))], "break", "set or remove a breakpoint on the cursor's line"),
    key(SOURCE, &[(Char('y'), Run("why")), (Char('Y'), Ask(Question::Command, "why "))], "why", "ask where a variable's value came from; an expression's"),
    key(SOURCE, &[(Char('o'), Send(Request::OtherSide))], "other", "go to the other side of a race"),
    key(SOURCE, &[(KeyCode::Left, Move(-1, 0)), (KeyCode::Right, Move(1, 0))], "lane", "select a lane"),
    key(SOURCE, &[(Char('f'), step(StepKind::Out, Forward)), (Char('F'), step(StepKind::Out, Backward))], "", "leave the function; backwards"),
    key(SOURCE, &[(Char('a'), step(StepKind::Barrier, Forward)), (Char('A'), step(StepKind::Barrier, Backward))], "", "run to the next barrier; backwards"),
    key(SOURCE, &[(Char('['), Source(S::Wavefront(-1))), (Char(']'), Source(S::Wavefront(1)))], "", "previous or next wavefront"),
    key(SOURCE, &[(Char('{'), Source(S::Group(-1))), (Char('}'), Source(S::Group(1)))], "", "previous or next work-group"),
    key(SOURCE, &[(Char('g'), Ask(Question::Command, "item ")), (Char('G'), Ask(Question::Command, "group "))], "", "go to a work-item; to a work-group"),
    key(SOURCE, &[(Char('t'), Run("follow"))], "", "step by work-item, by wavefront or by whole group"),
    key(SOURCE, &[(Char('u'), Run("up")), (Char('U'), Run("down"))], "", "select the caller; the callee"),
    key(SOURCE, &[(Char('e'), Ask(Question::Command, "display ")), (Char('E'), Run("undisplay"))], "expression", "show an expression across the lanes; remove them all"),
    key(SOURCE, &[(Char('J'), Source(S::ScrollLanes(3))), (Char('K'), Source(S::ScrollLanes(-3)))], "", "scroll the variables"),
    key(SOURCE, &[(Char('v'), Source(S::ToggleMemory))], "", "hide or show the memory beside the source, in a wide terminal"),
    key(SOURCE, &[(Char('p'), Ask(Question::Command, "print "))], "", "print an expression"),
    key(SOURCE, &[(Char('w'), Ask(Question::Command, "watch "))], "", "set a watchpoint"),

    key(MEMORY, &[(Char('['), Memory(M::Turn(-1))), (Char(']'), Memory(M::Turn(1)))], "buffer", "previous or next buffer"),
    key(MEMORY, &[(KeyCode::Enter, Open)], "history", "list all that touches the element"),
    key(MEMORY, &[(Char('y'), Why(W::AskOfElement))], "why", "ask where the element's value came from"),
    key(MEMORY, &[(Char('w'), Writer)], "writer", "go to the work-item that wrote it last"),
    key(MEMORY, &[(Char('i'), Memory(M::Toggle(Look::Picture)))], "image", "show it as an image"),
    key(MEMORY, &[(Char('c'), Memory(M::NextChannel)), (Char('f'), Memory(M::NextFormat))], "channel/format", "the image's next channel; its next format"),
    key(MEMORY, &[(Char('a'), Memory(M::Toggle(Look::Heat)))], "heat", "show how often the launch touches each element"),
    key(MEMORY, &[(Char('b'), Memory(M::Toggle(Look::Banks)))], "banks", "show the banks of local memory"),
    key(MEMORY, &[(Char('t'), Memory(M::NextType)), (Char('x'), Memory(M::Hexadecimal))], "type/hex", "next element type; hexadecimal"),
    key(MEMORY, &[(Char('<'), Memory(M::Widen(-1))), (Char('>'), Memory(M::Widen(1))), (Char('='), Ask(Question::Width, ""))], "", "narrower, wider, or a given width"),
    key(MEMORY, &[(Char('g'), Ask(Question::Element, ""))], "", "go to an element: `1869`, `37, 19` or `37 * N + 19`"),
    key(MEMORY, &[(Char('u'), Memory(M::NextUnwritten))], "", "go to the next stretch that was never written"),

    key(WHY, &[(KeyCode::Up, Move(0, -1)), (KeyCode::Down, Move(0, 1))], "operand", "select an operand"),
    key(WHY, &[(KeyCode::Right, Move(1, 0))], "follow", "follow it, back in time"),
    key(WHY, &[(KeyCode::Left, Move(-1, 0))], "back", "select the link before"),
    key(WHY, &[(KeyCode::Enter, Why(W::Visit))], "go there", "go to the link's statement or command"),
    key(WHY, &[(Char('u'), Why(W::Unroll))], "unroll", "list every update of a sum or the like, with its terms"),
    key(WHY, &[(Char('o'), Why(W::Origin))], "origin", "select the link where the NaN or the like arises"),

    key(None, &[(Char('s'), step(StepKind::Line, Forward)), (Char('S'), step(StepKind::Line, Backward))], "step", "next line, into calls; backwards"),
    key(None, &[(Char('d'), NextDifference)], "difference", "next command, or element, that differs in the other run"),
    key(None, &[(Char('m'), Show(Screen::Memory))], "memory", "show the memory of this command or kernel"),
    key(None, &[(Char(':'), Ask(Question::Command, ""))], "command", "type a command, such as `break 7 if l == 5`"),
    key(None, &[(Char('/'), Ask(Question::Search, "")), (Char('.'), SearchAgain)], "search", "search the timeline, the source or the values; again"),
    key(None, &[(Char('!'), Run("nan"))], "", "run to the first NaN"),
    key(None, &[(Char('1'), Show(Screen::Timeline)), (Char('2'), Show(Screen::Source)), (Char('3'), Show(Screen::Memory)), (Char('4'), Show(Screen::Why)), (KeyCode::Tab, NextScreen)], "", "choose a screen"),
    key(None, &[(KeyCode::Up, Move(0, -1)), (KeyCode::Down, Move(0, 1)), (KeyCode::Left, Move(-1, 0)), (KeyCode::Right, Move(1, 0))], "", "move the cursor"),
    key(None, &[(Char('k'), Move(0, -1)), (Char('j'), Move(0, 1)), (Char('h'), Move(-1, 0)), (Char('l'), Move(1, 0))], "", "the same"),
    key(None, &[(KeyCode::PageUp, Page(-1)), (KeyCode::PageDown, Page(1)), (KeyCode::Home, Move(-FAR, -FAR)), (KeyCode::End, Move(FAR, FAR))], "", "move it further"),
    key(None, &[(KeyCode::Esc, Back)], "", "cancel long work, close a list, or return to the timeline"),
    key(None, &[(Char('?'), Help)], "", "show this help"),
    key(None, &[(Char('q'), Quit)], "", "quit"),
];

pub fn on_screen(screen: Screen) -> impl Iterator<Item = &'static Binding> {
    BINDINGS.iter().filter(move |binding| binding.screen.is_none_or(|own| own == screen))
}

pub fn action(screen: Screen, code: KeyCode) -> Option<Action> {
    on_screen(screen).flat_map(|binding| binding.keys).find(|(key, _)| *key == code).map(|(_, action)| *action)
}

impl Binding {
    pub fn key_names(&self) -> impl Iterator<Item = String> {
        self.keys.iter().map(|(code, _)| match code {
            KeyCode::Up => "↑".into(),
            KeyCode::Down => "↓".into(),
            KeyCode::Left => "←".into(),
            KeyCode::Right => "→".into(),
            KeyCode::PageUp => "PgUp".into(),
            KeyCode::PageDown => "PgDn".into(),
            code => code.to_string(),
        })
    }
}

/// The keys of one screen, or those of all screens, each with what it does.
pub fn section(screen: Option<Screen>) -> (&'static str, Vec<(Vec<String>, &'static str)>) {
    let own = BINDINGS.iter().filter(|binding| binding.screen == screen);
    (
        screen.map_or("Everywhere", Screen::name),
        own.map(|binding| (binding.key_names().collect(), binding.help)).collect(),
    )
}

/// Every key, as a Markdown table.
pub fn key_reference() -> String {
    let mut table = String::from("| Screen | Keys | What they do |\n|---|---|---|\n");
    for (name, rows) in [None, TIMELINE, SOURCE, MEMORY, WHY].map(section) {
        for (index, (keys, help)) in rows.into_iter().enumerate() {
            table += &format!("| {} | `{}` | {help} |\n", if index == 0 { name } else { "" }, keys.join("` `"));
        }
    }
    table
}
