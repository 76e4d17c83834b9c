//! The actions of the screen that shows where a value came from.

use super::{App, moved};
use crate::action::{Screen, WhyAction};
use anyhow::{Context, Result};
use wavegrind_model::Chain;

/// The selected link of the chain, and the selected operand of that.
#[derive(Default)]
pub(crate) struct Why {
    pub link: usize,
    pub operand: usize,
}

impl App {
    pub(super) fn chain(&self) -> Result<&Chain> {
        self.debugger.chain().context("press `y` on a variable or an element, or type `:why EXPRESSION`")
    }

    /// Shows the chain, at its end.
    pub(super) fn show_answer(&mut self) -> Result<()> {
        self.screen = Screen::Why;
        self.select_link(usize::MAX)
    }

    fn select_link(&mut self, index: usize) -> Result<()> {
        let links = &self.chain()?.links;
        let link = index.min(links.len() - 1);
        self.why = Why { link, operand: links[link].followed.unwrap_or(0) };
        Ok(())
    }

    pub(super) fn page_chain(&mut self, links: isize) -> Result<()> {
        self.select_link(self.why.link.saturating_add_signed(links))
    }

    /// Up and down are operands, and left and right are links.
    pub(super) fn move_in_chain(&mut self, columns: isize, rows: isize) -> Result<()> {
        let link = &self.chain()?.links[self.why.link];
        match columns {
            0 => self.why.operand = moved(self.why.operand, rows, link.operands.len()),
            1 if link.followed != Some(self.why.operand) => self.follow()?,
            _ => self.page_chain(columns)?,
        }
        Ok(())
    }

    fn follow(&mut self) -> Result<()> {
        self.debugger.follow_operand(self.why.link, self.why.operand)?;
        self.show_answer()
    }

    pub(super) fn act_on_chain(&mut self, action: WhyAction) -> Result<()> {
        match action {
            WhyAction::AskOfElement => {
                let sheet = self.memory.sheet()?;
                let cursor = self.memory.cursor;
                self.debugger.why_element(&format!("{}[{cursor}]", sheet.name), &sheet.spot(cursor), sheet.scalar)?;
                self.show_answer()
            }
            WhyAction::Visit => {
                self.debugger.visit_link(self.why.link)?;
                self.arrive(Screen::Source)
            }
            WhyAction::Unroll => self.debugger.unroll(self.why.link).and_then(|()| self.select_link(self.why.link)),
            WhyAction::Origin => {
                let links = &self.chain()?.links;
                let origin = super::next(self.why.link, links.len(), |index| links[index].is_origin);
                self.select_link(origin.context("no NaN, undefined bits or difference arises in this chain")?)
            }
            WhyAction::PickLink(link) if link == self.why.link => self.act_on_chain(WhyAction::Visit),
            WhyAction::PickLink(link) => self.select_link(link),
            WhyAction::PickOperand(operand) if operand == self.why.operand => self.move_in_chain(1, 0),
            WhyAction::PickOperand(operand) => {
                self.why.operand = operand;
                Ok(())
            }
        }
    }

    pub(super) fn search_chain(&mut self, wanted: &str) -> Result<bool> {
        let chain = self.chain()?;
        let links = &chain.links;
        let text = |index: usize| format!("{} {} {}", links[index].fact, chain.summary(index), links[index].place());
        let found = super::next(self.why.link, links.len(), |index| text(index).to_lowercase().contains(wanted));
        found.map_or(Ok(false), |index| self.select_link(index).map(|()| true))
    }
}
