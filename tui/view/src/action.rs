//! All that a key or a click can ask for.

use wavegrind_model::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screen {
    Timeline,
    Source,
    Memory,
    Why,
}

impl Screen {
    pub const ALL: [Self; 4] = [Self::Timeline, Self::Source, Self::Memory, Self::Why];

    pub fn name(self) -> &'static str {
        ["Timeline", "Source", "Memory", "Why"][self as usize]
    }
}

/// What a line of input is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Command,
    Search,
    Filter,
    Width,
    Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Quit,
    Help,
    Show(Screen),
    NextScreen,
    Back,
    Send(Request),
    /// One of the model's commands, as if it were typed.
    Run(&'static str),
    /// Opens the input line, with some text in it.
    Ask(Question, &'static str),
    SearchAgain,
    /// Moves the cursor by columns and rows.
    Move(isize, isize),
    Page(isize),
    Open,
    NextDifference,
    Writer,
    Timeline(TimelineAction),
    Source(SourceAction),
    Memory(MemoryAction),
    Why(WhyAction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimelineAction {
    NextFinding,
    ScrollDetails(isize),
    ToggleFolds,
    Pick(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceAction {
    /// On this row, or else on the cursor's.
    ToggleBreakpoint(Option<usize>),
    Wavefront(isize),
    Group(isize),
    ScrollLanes(isize),
    ToggleMemory,
    /// A row, and a byte of it.
    PickRow(usize, usize),
    PickLane(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryAction {
    Turn(isize),
    Toggle(Look),
    NextType,
    Hexadecimal,
    Widen(isize),
    NextChannel,
    NextFormat,
    NextUnwritten,
    PickSheet(usize),
    /// A sheet, and one of its elements.
    Pick(usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhyAction {
    /// Of the one at the memory's cursor.
    AskOfElement,
    Visit,
    Origin,
    Unroll,
    PickLink(usize),
    PickOperand(usize),
}

/// How memory is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Look {
    #[default]
    Values,
    Heat,
    Banks,
    Picture,
}
