//! Names for one element of a sheet: an index, or a row and a column. Each may be an expression.

use super::Sheet;
use crate::Debugger;
use anyhow::{Context, Result, bail, ensure};
use wavegrind_command::Argument;
use wavegrind_findings::unknown_name;
use wavegrind_ir::{CType, little_endian};

const MAX_NESTING: usize = 64;

/// Splits text at the separators that lie outside all brackets.
fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let parts = text.split(|letter| {
        depth += i32::from(matches!(letter, '(' | '[')) - i32::from(matches!(letter, ')' | ']'));
        letter == separator && depth == 0
    });
    parts.collect()
}

/// The name and the subscripts of `name[a]`, `name[a, b]` or `name[a][b]`.
pub(crate) fn split_subscripts(text: &str) -> Option<(&str, Vec<&str>)> {
    let (name, subscripts) = text.trim().split_at(text.trim().find('[')?);
    let mut brackets = split_outside_brackets(subscripts, ']');
    brackets.pop().filter(|rest| rest.is_empty())?;
    let insides = Option::<Vec<_>>::from_iter(brackets.into_iter().map(|each| each.trim().strip_prefix('[')))?;
    Some((name.trim(), insides.into_iter().flat_map(|inside| split_outside_brackets(inside, ',')).collect()))
}

/// Integer arithmetic, for where no kernel is running whose language could be asked.
struct Arithmetic<'a> {
    rest: &'a str,
    names: &'a [(String, i64)],
    nesting: usize,
}

impl Arithmetic<'_> {
    fn evaluate(text: &str, names: &[(String, i64)]) -> Result<i64> {
        let mut reader = Arithmetic { rest: text, names, nesting: 0 };
        let value = reader.sum()?;
        ensure!(reader.rest.trim().is_empty(), "unexpected `{}`", reader.rest.trim());
        Ok(value)
    }

    fn take(&mut self, signs: &str) -> Option<char> {
        let sign = self.rest.trim_start().chars().next().filter(|&sign| signs.contains(sign))?;
        self.rest = &self.rest.trim_start()[1..];
        Some(sign)
    }

    fn chain(&mut self, signs: &str, operand: fn(&mut Self) -> Result<i64>) -> Result<i64> {
        let mut value = operand(self)?;
        while let Some(sign) = self.take(signs) {
            let operation = match sign {
                '+' => i64::checked_add,
                '-' => i64::checked_sub,
                '*' => i64::checked_mul,
                '/' => i64::checked_div,
                _ => i64::checked_rem,
            };
            value = operation(value, operand(self)?).context("it overflows, or divides by zero")?;
        }
        Ok(value)
    }

    fn sum(&mut self) -> Result<i64> {
        self.chain("+-", |reader| reader.chain("*/%", Self::operand))
    }

    fn operand(&mut self) -> Result<i64> {
        if self.take("(").is_some() {
            self.nesting += 1;
            ensure!(self.nesting <= MAX_NESTING, "it has more than {MAX_NESTING} levels of parentheses");
            let value = self.sum()?;
            self.nesting -= 1;
            return self.take(")").map(|_| value).context("expected `)`");
        }
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        self.rest = rest;
        if word.is_empty() || word.starts_with(|c: char| c.is_ascii_digit()) {
            let number = word.strip_prefix("0x").map_or(word.parse(), |digits| i64::from_str_radix(digits, 16));
            return number.ok().with_context(|| format!("expected a number, not `{text}`"));
        }
        let known = self.names.iter().find(|(name, _)| name == word).map(|&(_, value)| value);
        known.with_context(|| unknown_name("argument", word, self.names.iter().map(|(name, _)| name.as_str())))
    }
}

impl Debugger {
    /// The element that some text names: `1869`, `37 * N + 19`, `37, 19`, or any of those as the sheet's subscript.
    pub fn element_index(&mut self, sheet: &Sheet, text: &str) -> Result<usize> {
        let subscripted = split_subscripts(text).filter(|(name, _)| name.is_empty() || *name == sheet.name);
        let parts = subscripted.map_or_else(|| split_outside_brackets(text, ','), |(_, parts)| parts);
        let numbers = Result::<Vec<_>>::from_iter(parts.into_iter().map(|part| self.subscript(sheet, part)))?;
        let name = &sheet.name;
        let columns = sheet.columns();
        let index = match numbers[..] {
            [index] => index,
            [row, column] => {
                let rows = sheet.len().div_ceil(columns);
                ensure!(row < rows && column < columns, "`{name}` has {rows} rows of {columns}, counted from 0");
                row * columns + column
            }
            _ => bail!("name an element by its index, or by its row and column"),
        };
        ensure!(index < sheet.len(), "`{name}` has only {} elements", sheet.len());
        Ok(index)
    }

    fn subscript(&mut self, sheet: &Sheet, text: &str) -> Result<usize> {
        let number = match self.rerun_mut() {
            Ok(rerun) if Arithmetic::evaluate(text, &[]).is_err() => {
                rerun.prepare_for(text)?;
                let value = rerun.evaluate(text, rerun.lane)?;
                let CType::Scalar(scalar) = value.ty else { bail!("`{text}` is not an integer") };
                ensure!(!scalar.is_float() && !value.is_undefined(), "`{text}` is not a defined integer");
                scalar.to_integer(value.bits()) as i64
            }
            _ => Arithmetic::evaluate(text, &self.integer_arguments(sheet)?)?,
        };
        usize::try_from(number).ok().with_context(|| format!("`{}` is {number}, which is negative", text.trim()))
    }

    /// Those of the launch that gives the sheet its shape.
    fn integer_arguments(&self, sheet: &Sheet) -> Result<Vec<(String, i64)>> {
        let Some(command) = sheet.launch else { return Ok(Vec::new()) };
        let step = self.trace().step(command)?;
        let launch = step.launch().context("the command is not a launch")?;
        let built = self.built(command, launch.program)?;
        let pairs = built.kernel(launch)?.params.iter().zip(&launch.arguments);
        let integers = pairs.filter_map(|(param, argument)| match (&param.ty, argument) {
            (CType::Scalar(scalar), Argument::Bytes(bytes)) if !scalar.is_float() => {
                Some((param.name.clone(), scalar.to_integer(little_endian(bytes)) as i64))
            }
            _ => None,
        });
        Ok(integers.collect())
    }
}
