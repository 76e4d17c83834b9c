//! The commands that ask where a value came from.

use super::{Reply, moved, number, said, split_word};
use crate::Debugger;
use anyhow::{Context, Result};

/// Links and operands are counted from 1.
fn index(text: &str) -> Result<usize> {
    Ok(number::<usize>(text)?.wrapping_sub(1))
}

impl Debugger {
    fn last_link(&self) -> usize {
        self.chain().map_or(0, |chain| chain.links.len() - 1)
    }

    /// Shows the chain from one link on.
    fn answered(&self, first: usize) -> Result<Reply> {
        let text = self.chain().context("ask `why` first")?.describe(first, false);
        Ok(Reply { has_answer: true, ..said(text)? })
    }

    pub(super) fn why(&mut self, text: &str) -> Result<Reply> {
        match self.rerun() {
            Some(_) if text.is_empty() => self.why_variables()?,
            Some(_) if !self.is_row_and_column(text) => self.why_expression(text)?,
            _ => {
                let (spot, scalar) = self.element(text)?;
                self.why_element(text, &spot, scalar)?
            }
        }
        self.answered(0)
    }

    pub(super) fn cause(&mut self, text: &str) -> Result<Reply> {
        let (link, operand) = match split_word(text) {
            (operand, "") => (self.last_link(), index(operand)?),
            (link, operand) => (index(link)?, index(operand)?),
        };
        self.follow_operand(link, operand)?;
        self.answered(link + 1)
    }

    pub(super) fn unroll_link(&mut self, text: &str) -> Result<Reply> {
        let link = if text.is_empty() { self.last_link() } else { index(text)? };
        self.unroll(link)?;
        self.answered(link)
    }

    pub(super) fn go_to_link(&mut self, text: &str) -> Result<Reply> {
        self.visit_link(index(text)?)?;
        moved("")
    }
}
