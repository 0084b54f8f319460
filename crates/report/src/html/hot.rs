//! The table of a run's hot loops, and what holds them back.

use super::prose;
use crate::hot::{COLUMNS, Hot, Quote};
use maud::{Markup, html};

/// Further rows are folded away.
const OPEN_ROWS: usize = 20;

/// Gives the address of a line of a file, if a page shows it.
pub type Addresses<'a> = &'a dyn Fn(&str, u32) -> Option<String>;

fn linked(place: String, address: Option<String>) -> Markup {
    html! { @if let Some(address) = address { a href=(address) { (place) } } @else { (place) } }
}

fn quote(quoted: &Quote, addresses: Addresses) -> Markup {
    html! { (linked(quoted.place(), addresses(&quoted.file, quoted.line))) " " code { (quoted.text) } }
}

impl Hot {
    pub(super) fn sections(&self, addresses: Addresses) -> Markup {
        let table = |rows: &[crate::hot::Row]| {
            html! { div.wide { table.hot {
                tr { th { "where" } @for column in COLUMNS { th { (column) } } }
                @for row in rows { tr {
                    td { (linked(row.scope.place(), addresses(&row.scope.file, row.scope.line))) br; (prose(&row.words())) }
                    @for cell in row.cells() { td { (cell) } }
                } }
            } } }
        };
        let (open, folded) = self.rows.split_at(self.rows.len().min(OPEN_ROWS));
        html! {
            @if !self.advice.is_empty() { section.advice {
                h2 { "Most worth changing" }
                ol { @for hint in &self.advice { li {
                    strong { (prose(&hint.words(self.run.is_measured))) }
                    ul { @for obstacle in &hint.obstacles { li {
                        (quote(&obstacle.at, addresses)) br; (prose(&obstacle.why))
                        @for call in &obstacle.calls { br; "reached through " (quote(call, addresses)) }
                        @if let Some(remedy) = &obstacle.remedy { br; em { (prose(remedy)) } }
                    } } }
                } } }
            } }
            @if self.run.is_measured { section #time {
                h2 { (self.heading()) }
                @if !open.is_empty() { (table(open)) }
                @if let Some(rest) = self.rest(OPEN_ROWS).filter(|_| !open.is_empty()) {
                    @if folded.is_empty() { p { "And " (rest) } } @else { details { summary { "And " (rest) } (table(folded)) } }
                }
            } }
        }
    }
}
