//! Memory as an image, two pixels to a character.

use super::Canvas;
use crate::action::{Action, MemoryAction};
use crate::memory::{CHANNELS, Picture};
use crate::{App, Colours, theme};
use ratatui::layout::Rect;
use wavegrind_model::{Pixels, Sheet};

/// For a terminal with no colours.
const SHADES: [&str; 5] = [" ", "░", "▒", "▓", "█"];
const MAX_ZOOM: f64 = 4.0;

/// The levels of the pixel at a byte, unless it was never written.
fn levels(sheet: &Sheet, picture: &Picture, channel: usize, at: usize) -> Option<[f32; 3]> {
    match picture.pixels {
        Pixels::Grey => {
            let number = sheet.number(at / sheet.scalar.size() as usize)?;
            let (least, greatest) = picture.extremes;
            let level = if greatest > least { (number - least) / (greatest - least) } else { 0.5 };
            Some(if number.is_finite() { [level as f32; 3] } else { [1.0, 0.0, 0.0] })
        }
        Pixels::Colour(format) => {
            let colour @ [red, green, blue, _] = sheet.colour(format, at)?;
            Some(channel.checked_sub(1).map_or([red, green, blue], |channel| [colour[channel]; 3]))
        }
    }
}

pub fn draw(app: &App, sheet: &Sheet, picture: &Picture, canvas: &mut Canvas, area: Rect) {
    let pitch = sheet.columns() * sheet.scalar.size() as usize;
    let each = sheet.pixel_bytes(picture.pixels);
    let columns = (pitch / each).max(1);
    let rows = sheet.size().div_ceil(pitch);
    let (least, greatest) = picture.extremes;
    let reading = match picture.pixels {
        Pixels::Grey if least <= greatest => format!("grey from {least:.4} to {greatest:.4}"),
        pixels => format!("{pixels}, {}", CHANNELS[app.memory.channel]),
    };
    let title = format!("{} {}: {columns}×{rows}, {reading}", sheet.name, sheet.moment);
    let inner = canvas.pane(area, &title, theme::STRONG);
    let zoom = (f64::from(inner.width) / columns as f64).min(2.0 * f64::from(inner.height) / rows as f64).min(MAX_ZOOM);
    let byte = |x: u16, y: u16| {
        let [column, row] = [x, y].map(|at| (f64::from(at) / zoom) as usize);
        Some(row * pitch + column * each).filter(|at| column < columns && at + each <= sheet.size())
    };
    let element = sheet.scalar.size() as usize;
    let cursor = app.memory.cursor * sheet.scalar.size() as usize;
    let [cursor_x, cursor_y] = [cursor % pitch / each, cursor / pitch].map(|at| (at as f64 * zoom) as u16);
    for position in inner.positions() {
        let x = position.x - inner.x;
        let y = 2 * (position.y - inner.y);
        let Some(upper) = byte(x, y) else { continue };
        let [top, bottom] =
            [upper, byte(x, y + 1).unwrap_or(upper)].map(|at| levels(sheet, picture, app.memory.channel, at));
        let cell = &mut canvas.buffer[position];
        match (top.or(bottom).zip(bottom.or(top)), app.colours) {
            (None, _) => cell.set_symbol("╳").set_style(theme::UNDEFINED),
            (Some((top, _)), Colours::None) => {
                cell.set_symbol(SHADES[(top.into_iter().fold(0.0, f32::max) * 4.0).round() as usize])
            }
            (Some((top, bottom)), colours) => {
                cell.set_symbol("▀").set_fg(colours.nearest(top)).set_bg(colours.nearest(bottom))
            }
        };
        if (x, y) == (cursor_x, cursor_y & !1) {
            cell.reset();
            cell.set_symbol("+").set_style(theme::SELECTED);
        }
        let pick = Action::Memory(MemoryAction::Pick(app.memory.index, (upper / element).min(sheet.len() - 1)));
        canvas.targets.push((Rect::new(position.x, position.y, 1, 1), pick));
    }
}
