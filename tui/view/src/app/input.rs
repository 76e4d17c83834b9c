//! Keys, clicks and the line that is being typed.

use super::{App, moved};
use crate::action::{Action, Question, Screen};
use crate::keys;
use anyhow::{Context, Result};
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEventKind};
use ratatui::layout::Position;
use wavegrind_model::COMMANDS;

pub(crate) struct Input {
    pub question: Question,
    pub text: String,
    /// How far back in the earlier commands it has gone.
    recalled: usize,
}

impl Input {
    pub fn new(question: Question, text: &str) -> Self {
        Self { question, text: text.into(), recalled: 0 }
    }
}

impl App {
    pub fn handle(&mut self, event: &Event) {
        match *event {
            Event::Key(key) if !key.is_release() => self.attempt(|app| app.press(key)),
            Event::Resize(columns, _) => {
                self.columns = columns;
                if self.screen == Screen::Source && self.has_memory_beside() {
                    self.attempt(Self::load_memory);
                }
            }
            Event::Mouse(mouse) => {
                let under =
                    self.targets.iter().rfind(|(area, _)| area.contains(Position::new(mouse.column, mouse.row)));
                let action = match mouse.kind {
                    MouseEventKind::ScrollUp => Some(Action::Move(0, -1)),
                    MouseEventKind::ScrollDown => Some(Action::Move(0, 1)),
                    MouseEventKind::Down(MouseButton::Left) => under.map(|(_, action)| *action),
                    _ => None,
                };
                action.into_iter().for_each(|action| self.attempt(|app| app.act(action)));
            }
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) -> Result<()> {
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let Some(input) = &mut self.input else {
            let interrupts = is_control && matches!(key.code, KeyCode::Char('c' | 'd'));
            let action =
                if is_control { interrupts.then_some(Action::Quit) } else { keys::action(self.screen, key.code) };
            return action.map_or(Ok(()), |action| self.act(action));
        };
        match key.code {
            KeyCode::Char('u') if is_control => input.text.clear(),
            KeyCode::Char(letter) if !is_control => input.text.push(letter),
            KeyCode::Backspace => _ = input.text.pop(),
            KeyCode::Up | KeyCode::Down if input.question == Question::Command => {
                let earlier = &self.earlier_commands;
                input.recalled = moved(input.recalled, if key.code == KeyCode::Up { 1 } else { -1 }, earlier.len() + 1);
                input.text = earlier.get(earlier.len() - input.recalled).cloned().unwrap_or_default();
            }
            KeyCode::Tab if input.question == Question::Command => {
                let completion =
                    COMMANDS.iter().map(|command| command.names[0]).find(|name| name.starts_with(&input.text));
                input.text = completion.map_or(input.text.clone(), |name| format!("{name} "));
            }
            KeyCode::Enter => return self.input.take().map_or(Ok(()), |input| self.answer(input)),
            KeyCode::Esc | KeyCode::Char('c') => self.input = None,
            _ => {}
        }
        Ok(())
    }

    fn answer(&mut self, Input { question, text, .. }: Input) -> Result<()> {
        let number = || text.trim().parse::<usize>().ok().with_context(|| format!("expected a number, not `{text}`"));
        match question {
            Question::Command => {
                self.earlier_commands.extend((!text.is_empty()).then_some(text));
                self.run(&self.earlier_commands.last().cloned().unwrap_or_default())?;
            }
            Question::Search => {
                if !text.is_empty() {
                    self.search = text.to_lowercase();
                }
                self.search_again()?;
            }
            Question::Width => self.memory.set_width(number()?)?,
            Question::Filter => self.set_filter(&text)?,
            Question::Element => self.memory.cursor = self.debugger.element_index(self.memory.sheet()?, &text)?,
        }
        Ok(())
    }
}
