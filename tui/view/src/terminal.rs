//! Owns the terminal, and gives it back however the debugger ends.

use crate::text::visible;
use crate::{App, Colours, theme};
use anyhow::Result;
use crossbeam::channel::{self, Receiver, RecvTimeoutError::Timeout};
use ratatui::DefaultTerminal;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{
    self, DisableMouseCapture, EnableMouseCapture, Event, KeyCode, KeyModifiers, MouseEventKind,
};
use ratatui::crossterm::{cursor, execute};
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Clear;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::collections::VecDeque;
use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use wavegrind_model::{Debugger, WORKER_STACK_BYTES};
use wavegrind_threads::Thread;

/// Work that takes longer shows its progress.
const PATIENCE: Duration = Duration::from_millis(150);

struct Session {
    terminal: DefaultTerminal,
    /// What is on the screen.
    shown: Buffer,
    /// What was typed while work went on.
    waiting: VecDeque<Event>,
    events: Receiver<Event>,
    is_signalled: Arc<AtomicBool>,
}

impl Drop for Session {
    fn drop(&mut self) {
        // A terminal that has gone needs no restoring.
        _ = execute!(std::io::stdout(), DisableMouseCapture, cursor::Show);
        _ = ratatui::try_restore();
    }
}

/// Runs some commands, and then the interface until the user quits.
pub fn run(debugger: Debugger, commands: &[String]) -> Result<()> {
    let is_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, is_signalled.clone())?;
    }
    let mut app = App::new(debugger, Colours::from_environment());
    let mut session = Session {
        terminal: ratatui::try_init()?,
        shown: Buffer::default(),
        waiting: VecDeque::new(),
        events: listen()?,
        is_signalled,
    };
    execute!(std::io::stdout(), EnableMouseCapture)?;
    for command in commands {
        session.draw(&mut app)?;
        session.work(&mut app, |app| app.command(command))?;
    }
    while !app.has_quit() {
        session.draw(&mut app)?;
        let Some(event) = session.next_event() else { break };
        session.work(&mut app, |app| app.handle(&event))?;
    }
    Ok(())
}

/// Reads on a thread of its own, since a read from a terminal that has hung up never returns.
fn listen() -> Result<Receiver<Event>> {
    let (sender, receiver) = channel::unbounded();
    let read = move || std::iter::from_fn(|| event::read().ok()).try_for_each(|event| sender.send(event));
    Thread::new("keys").spawn(read)?;
    Ok(receiver)
}

fn cancels(event: &Event) -> bool {
    let Some(key) = event.as_key_press_event() else { return false };
    key.code == KeyCode::Esc || (key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL))
}

impl Session {
    fn draw(&mut self, app: &mut App) -> Result<()> {
        self.shown = self.terminal.draw(|frame| app.draw(frame))?.buffer.clone();
        Ok(())
    }

    /// `None` once a signal has asked us to end, or the terminal has gone.
    fn next_event(&mut self) -> Option<Event> {
        while !self.is_signalled.load(Relaxed) {
            match self.waiting.pop_front() {
                Some(Event::Mouse(mouse)) if mouse.kind == MouseEventKind::Moved => {}
                Some(event) => return Some(event),
                None => match self.events.recv_timeout(PATIENCE) {
                    Ok(event) => self.waiting.push_back(event),
                    Err(Timeout) if std::io::stdin().is_terminal() => {}
                    Err(_) => break,
                },
            }
        }
        None
    }

    /// Does the work on another thread, so that this one can show progress and take a cancellation.
    fn work(&mut self, app: &mut App, work: impl FnOnce(&mut App) + Send) -> Result<()> {
        let activity = app.debugger.activity.clone();
        // Nothing is sent: the worker drops its end when it is done.
        let (is_running, has_ended) = channel::bounded::<()>(0);
        activity.reset();
        std::thread::scope(|scope| {
            Thread::new("debug").stack_size(WORKER_STACK_BYTES).spawn_scoped(scope, move || {
                work(app);
                drop(is_running);
            })?;
            while has_ended.recv_timeout(PATIENCE) == Err(Timeout) {
                let is_cancelled = self.show_progress(&activity.progress());
                if !matches!(is_cancelled, Ok(false)) {
                    activity.cancel();
                }
                is_cancelled?;
            }
            Ok(())
        })
    }

    /// Returns whether the work is to stop.
    fn show_progress(&mut self, progress: &str) -> Result<bool> {
        self.terminal.draw(|frame| {
            let area = frame.area();
            if self.shown.area == area {
                frame.buffer_mut().clone_from(&self.shown);
            }
            let row = Rect { y: area.height.saturating_sub(2), height: area.height.min(1), ..area };
            frame.render_widget(Clear, row);
            frame.render_widget(
                Line::styled(format!(" Working (Esc cancels)  {}", visible(progress)), theme::STRONG),
                row,
            );
        })?;
        self.waiting.extend(self.events.try_iter());
        let is_cancelled = self.waiting.iter().any(cancels);
        if is_cancelled {
            self.waiting.clear();
        }
        Ok(is_cancelled || self.is_signalled.load(Relaxed))
    }
}
