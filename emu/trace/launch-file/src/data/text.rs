//! Tables of numbers in text, as NumPy, pandas and spreadsheets save them.

use super::format::AS_RAW;
use crate::array;
use crate::buffer::Buffer;
use crate::element::{Element, Number};
use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, Trim};
use std::borrow::Cow;
use wavegrind_findings::text::counted;

/// The first of these that a table's numbers have between them separates its cells. With none, blanks do.
const SEPARATORS: [char; 4] = [';', '|', '\t', ','];
const COMMENT_MARKS: [&str; 3] = ["#", "%", "//"];
/// What programs write for a missing number. None of these is a heading or starts a comment.
const MISSING: [&str; 13] =
    ["NA", "N/A", "null", "None", "-", "?", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"];

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Whether a file starts as text does, with numbers in it.
pub(super) fn holds_numbers(bytes: &[u8]) -> bool {
    const SAMPLE_BYTES: usize = 64 << 10;
    let text = decode(&bytes[..bytes.len().min(SAMPLE_BYTES)]);
    let text = without_end_marks(&text);
    text.chars().all(|character| !character.is_control() || character.is_ascii_whitespace())
        && text.contains(|character: char| character.is_ascii_whitespace() || SEPARATORS.contains(&character))
        && lines(text).any(|line| starts_as_number(line.text))
}

pub(super) fn read(bytes: &[u8], buffer: Buffer) -> Result<Vec<u8>> {
    let table = Table::parse(without_end_marks(&decode(bytes)));
    let table = if buffer.element.size == 1 { table.or_else(|error| bail!("{error}; {AS_RAW}")) } else { table }?;
    // A count tells the two readings of a doubtful table apart.
    if buffer.count.is_none() {
        table.check_has_one_reading(buffer.element)?;
    }
    array::fill(buffer, &[table.line_numbers.len(), table.columns], |index, component, bytes| {
        let line = table.line_numbers[index / table.columns];
        component.write_data(table.numbers[index], bytes).with_context(|| format!("line {line}"))
    })
}

/// A line for each element.
pub(super) fn write(bytes: &[u8], element: &Element, separator: &str) -> Vec<u8> {
    bytes.chunks(element.size).flat_map(|bytes| (element.numbers(bytes).join(separator) + "\n").into_bytes()).collect()
}

fn without_end_marks(text: &str) -> &str {
    text.trim_end_matches(['\0', '\x1a'])
}

struct Line<'a> {
    number: usize,
    text: &'a str,
}

/// The lines that are not blank, without their comments.
fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let all = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    all.map(|(text, number)| Line { number, text: without_comment(text) }).filter(|line| !line.text.trim().is_empty())
}

fn without_comment(line: &str) -> &str {
    let is_comment = |rest: &str| {
        COMMENT_MARKS.iter().any(|mark| rest.starts_with(mark)) && !MISSING.iter().any(|mark| rest.starts_with(mark))
    };
    if is_comment(line.trim_start()) {
        return "";
    }
    // After a number, a percent sign would be a unit.
    let start = line.find('#').filter(|&at| starts_as_number(line) && is_comment(&line[at..]));
    start.map_or(line, |at| line[..at].trim_end())
}

fn starts_as_number(text: &str) -> bool {
    let is_prefix = |character: char| character.is_whitespace() || "\"'+-\u{2212}.,;|$".contains(character);
    text.trim_start_matches(is_prefix).starts_with(char::is_numeric)
}

fn is_integer(number: &Number) -> bool {
    matches!(number, Number::Integer(_))
}

fn is_heading(cell: &str) -> bool {
    !starts_as_number(cell) && !MISSING.iter().any(|mark| mark.eq_ignore_ascii_case(cell)) && number(cell).is_err()
}

fn number(cell: &str) -> Result<Number> {
    let text = if cell.is_ascii() { Cow::from(cell) } else { cell.replace('\u{2212}', "-").into() };
    let integer = match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        // A zero keeps its sign as a float.
        None => text.parse().ok().filter(|&integer| integer != 0 || !text.starts_with('-')),
    };
    if let Some(integer) = integer.or_else(|| text.to_ascii_lowercase().parse::<bool>().ok().map(i128::from)) {
        return Ok(Number::Integer(integer));
    }
    match text.parse::<f64>() {
        Ok(float) if float.is_infinite() && starts_as_number(&text) => bail!("`{cell}` is too large"),
        Ok(float) => Ok(Number::Float(float)),
        Err(_) if cell.is_empty() => bail!("a cell is empty"),
        Err(_) if starts_as_number(cell) && cell.contains([',', ' ']) => {
            bail!("`{cell}` is not a number: write a decimal point, not a decimal comma, and do not group digits")
        }
        Err(_) => bail!("`{}` is not a number", String::from_iter(cell.chars().take(40))),
    }
}

/// The separator that lines of numbers have. A tab at either end of a line is only a blank.
fn find_separator(lines: &[Line]) -> Option<char> {
    let is_data =
        |line: &&Line| starts_as_number(line.text) || lines.last().is_some_and(|last| last.number == line.number);
    SEPARATORS
        .into_iter()
        .find(|&separator| lines.iter().filter(is_data).any(|line| line.text.trim().contains(separator)))
}

/// Rows of equal length.
#[derive(Default)]
struct Table {
    numbers: Vec<Number>,
    columns: usize,
    /// Of each row.
    line_numbers: Vec<usize>,
    separator: Option<char>,
    /// The cells of the last line before the numbers.
    header: Vec<String>,
    /// How many columns lie to the left of the numbers.
    margin: usize,
}

impl Table {
    fn parse(text: &str) -> Result<Self> {
        let lines: Vec<Line> = lines(text).collect();
        let mut table = Self { separator: find_separator(&lines), ..Self::default() };
        if let Some(separator) = table.separator {
            let content = Vec::from_iter(lines.iter().map(|line| line.text)).join("\n");
            let mut reader = ReaderBuilder::new();
            reader.delimiter(separator as u8).has_headers(false).flexible(true).trim(Trim::All);
            for record in reader.from_reader(content.as_bytes()).records() {
                let record = record?;
                let index = record.position().map_or(0, |position| position.line() as usize - 1);
                table.add_line(lines[index].number, &Vec::from_iter(&record))?;
            }
        } else {
            for line in &lines {
                let cells = line.text.split_ascii_whitespace().map(|cell| cell.trim_matches('"').trim());
                table.add_line(line.number, &Vec::from_iter(cells))?;
            }
        }
        ensure!(!table.numbers.is_empty(), "it holds no numbers");
        // A single cell may be a title, and between blanks a name may be several words.
        if table.separator.is_some() && table.header.len() > table.margin + 1 {
            let names = table.header.len() - table.margin;
            ensure!(names == table.columns, "its header names {names} columns, but its rows have {}", table.columns);
        }
        Ok(table)
    }

    fn add_line(&mut self, line: usize, cells: &[&str]) -> Result<()> {
        let Some(last) = cells.iter().rposition(|cell| !cell.is_empty()) else { return Ok(()) };
        let cells = &cells[..=last];
        if self.line_numbers.is_empty() {
            if self.is_header(cells) {
                self.header = cells.iter().map(|&cell| cell.into()).collect();
                return Ok(());
            }
            self.margin = self.header.iter().take_while(|name| name.is_empty()).count();
            if self.header.is_empty() {
                self.margin = cells.iter().take_while(|cell| cell.is_empty()).count();
            }
            self.columns = cells.len().saturating_sub(self.margin);
        }
        self.line_numbers.push(line);
        let first_line = self.line_numbers[0];
        let (margin, cells) = cells.split_at(self.margin.min(cells.len()));
        // Under a header's empty corner, pandas and R put the rows' labels.
        ensure!(
            !self.header.is_empty() || margin.iter().all(|cell| cell.is_empty()),
            "line {first_line}: a cell is empty"
        );
        for cell in cells {
            self.numbers.push(number(cell).with_context(|| format!("line {line}"))?);
        }
        let hint = if self.separator == Some(',') { "; if a comma is a decimal comma, write a point" } else { "" };
        ensure!(
            cells.len() == self.columns,
            "line {line} has {}, but line {first_line} has {}{hint}",
            counted(cells.len() as u64, "number"),
            self.columns
        );
        Ok(())
    }

    /// Whether a line before the numbers is a title or names the columns.
    fn is_header(&self, cells: &[&str]) -> bool {
        match cells {
            // Between blanks, a title may have a few whole numbers among its words, as in `Run 3`.
            [first, rest @ ..] if self.separator.is_none() => {
                let numbers = Vec::from_iter(rest.iter().filter_map(|word| number(word).ok()));
                is_heading(first) && 2 * numbers.len() <= cells.len() && numbers.iter().all(is_integer)
            }
            // pandas numbers the columns that have no names.
            ["", names @ ..] if (0..).zip(names).all(|(column, name)| name.parse() == Ok(column)) => {
                self.header.is_empty()
            }
            _ => cells.iter().all(|cell| is_heading(cell)),
        }
    }

    /// Refuses what two common programs write with different meanings.
    fn check_has_one_reading(&self, element: &Element) -> Result<()> {
        const SETTLE: &str = "give the buffer's `count` if these are all its numbers";
        let line = self.line_numbers[0];
        let may_be_one_column = self.separator == Some(',') && self.columns == 2 && self.header.len() < 2;
        let takes_floats = element.components.len() == 1 && element.components[0].scalar.is_float();
        let is_fraction =
            |pair: &[Number]| matches!(pair[1], Number::Integer(0..)) && pair[0].as_float().fract() == 0.0;
        ensure!(
            !(may_be_one_column && takes_floats && self.numbers.chunks(2).all(is_fraction)),
            "line {line} may be two numbers, or one with a decimal comma; write decimal points, or {SETTLE}"
        );
        let (first, rest) = self.numbers.split_at(self.columns);
        let counts_columns = (0..).zip(first).all(|(column, &number)| number == Number::Integer(column));
        ensure!(
            !(self.header.is_empty() && counts_columns && rest.len() > 3 && !rest.iter().any(is_integer)),
            "line {line} looks like the column numbers that pandas writes; remove it, or {SETTLE}"
        );
        Ok(())
    }
}
