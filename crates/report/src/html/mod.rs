//! The report as one page that needs no network and runs no script. `maud` escapes all text that goes into it.

mod charts;
mod hot;
mod pictures;

use crate::format::bytes;
use crate::text::ROWS;
use crate::{Kernel, Program, Ranks, Region, Remark, Report, Sharing, Step};
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::collections::BTreeMap;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

fn page(title: &str, content: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) " in Stayput" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { main { h1 { (title) } (content) } }
        }
    };
    page.into_string()
}

impl Program<'_> {
    /// A page that links to that of each file, given their addresses by number.
    pub fn html(&self, address: impl Fn(usize) -> String) -> String {
        let line = |file: &str, line: u32| {
            Some(format!("{}#line-{line}", address(self.files.iter().position(|report| report.file == file)?)))
        };
        let files = html! { table {
            tr { th { "file" } th { "kernels" } th { "shared loops" } th { "sequential loops" } }
            @for (number, file) in self.files.iter().enumerate() { tr {
                td { a href=(address(number)) { (file.file) } }
                td { (file.regions.iter().map(|region| region.kernels.len()).sum::<usize>()) }
                td { (file.loops.iter().filter(|the_loop| matches!(the_loop.sharing, Sharing::Shared { .. })).count()) }
                td { (file.loops.iter().filter(|the_loop| !the_loop.is_parallel()).count()) }
            } }
        } };
        page("The program", html! { @if let Some(hot) = self.hot { (hot.sections(&line)) } h2 { "The files" } (files) })
    }
}

impl Report {
    /// The page, given the text of the file and the C of its kernels.
    pub fn html(&self, source: &str, generated: &str) -> String {
        let content = html! {
            @if let Some(hot) = &self.hot { (hot.sections(&|file, line| (file == self.file).then(|| format!("#line-{line}")))) }
            @if self.hot.is_none() || !self.advice.is_empty() { (self.opening()) }
            section #source { h2 { "The source" } (self.listing(source)) }
            @if !self.loops.is_empty() { (self.loop_section()) }
            @for region in &self.regions { (region.section()) }
            @if !generated.is_empty() {
                section #generated {
                    h2 { "The generated C" }
                    details { summary { (generated.lines().count()) " lines, without the runtime" } pre { (generated) } }
                }
            }
        };
        page(&self.file, content)
    }

    fn loop_section(&self) -> Markup {
        html! { section #loops {
            h2 { "Shared loops" }
            ul { @for the_loop in self.loops.iter().filter(|the_loop| the_loop.sharing != Sharing::Inside) { li {
                @if the_loop.is_included { (prose(&the_loop.place())) ": " } @else { (link(the_loop.line)) }
                (prose(&the_loop.words()))
                @if let Some(run) = &the_loop.measured { (list(&run.facts_of_loop())) }
            } } }
            ul { @for fetch in self.fetches.iter().filter(|fetch| fetch.file == self.file) { li {
                (link(fetch.line)) (prose(&fetch.words()))
            } } }
        } }
    }

    fn opening(&self) -> Markup {
        html! {
            section.advice #advice {
                h2 { "Most worth changing" }
                @if self.advice.is_empty() { p { "Nothing stands out at these sizes." } }
                ol { @for advice in &self.advice {
                    li { (link(advice.line)) strong { (prose(&advice.change)) } br; (prose(&advice.because)) }
                } }
            }
        }
    }

    /// Lines far from every region and verdict are folded away.
    fn listing(&self, source: &str) -> Markup {
        let mut notes: BTreeMap<u32, Vec<Markup>> = BTreeMap::new();
        let kernels = self.regions.iter().flat_map(|region| &region.kernels);
        for verdict in kernels.flat_map(|kernel| &kernel.loops) {
            let note = html! { span.note.gained[!verdict.uses.is_empty()] { (prose(&verdict.words())) } };
            notes.entry(verdict.line).or_default().push(note);
        }
        for the_loop in self.loops.iter().filter(|the_loop| !the_loop.is_included) {
            let note = html! { span.note.gained[the_loop.is_parallel()].missed[!the_loop.is_parallel()] { (prose(&the_loop.words())) } };
            notes.entry(the_loop.line).or_default().push(note);
        }
        for remark in self.regions.iter().flat_map(|region| &region.remarks).chain(&self.remarks) {
            notes.entry(remark.line).or_default().push(html! { span.note.missed { (prose(&remark.message)) } });
        }
        let in_region = |line: u32| self.regions.iter().any(|region| (region.line..=region.last_line).contains(&line));
        let is_near = |line: u32| in_region(line) || notes.range(line.saturating_sub(5)..=line + 2).next().is_some();
        let lines: Vec<(u32, &str)> = (1..).zip(source.trim_start_matches('\u{feff}').lines()).collect();
        let rows = |run: &[(u32, &str)]| {
            html! { @for (number, text) in run {
                div.line.marked[in_region(*number)] id={ "line-" (number) } {
                    span.number { (number) }
                    span.text { code { (text) } @for note in notes.get(number).into_iter().flatten() { " " (note) } }
                }
            } }
        };
        html! {
            div.listing { @for run in lines.chunk_by(|a, b| is_near(a.0) == is_near(b.0)) {
                @if is_near(run[0].0) || run.len() < 4 {
                    (rows(run))
                } @else {
                    details { summary { "lines " (run[0].0) " to " (run[run.len() - 1].0) } (rows(run)) }
                }
            } }
            @for remark in &self.remarks { (remark.paragraph()) }
        }
    }
}

fn link(line: u32) -> Markup {
    html! { @if line > 0 { a href={ "#line-" (line) } { "Line " (line) } ": " } }
}

/// Words between backticks are code.
fn prose(text: &str) -> Markup {
    html! { @for (k, part) in text.split('`').enumerate() { @if k % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn list(lines: &[String]) -> Markup {
    html! { ul { @for line in lines { li { (prose(line)) } } } }
}

fn tree(steps: &[Step]) -> Markup {
    html! { @if !steps.is_empty() { ul.tree { @for step in steps { li { (prose(&step.what)) (tree(&step.inside)) } } } } }
}

fn figure(picture: Option<Markup>, caption: &str) -> Markup {
    html! { @if let Some(picture) = picture { figure { (picture) figcaption { (prose(caption)) } } } }
}

impl Remark {
    fn paragraph(&self) -> Markup {
        html! { div.remark { (link(self.line)) (prose(&self.message)) (list(&self.more())) } }
    }
}

impl Region {
    fn section(&self) -> Markup {
        html! { section {
            h2 { "The region in " code { (self.function) } @if self.stays_as_written() { " stays as written" } }
            @for remark in &self.remarks { (remark.paragraph()) }
            @for kernel in &self.kernels { (kernel.article()) }
        } }
    }
}

impl Kernel {
    fn article(&self) -> Markup {
        html! { article {
            h3 { (self.heading()) }
            @if let Some(rows) = self.comparison() {
                h4 { "Measured beside predicted" }
                table.measured {
                    tr { th { "for each call on ranks" } th { "predicted" } th { "measured" } }
                    @for (what, row) in ROWS.iter().zip(rows) { tr { td { (what) } @for cell in row { td { (cell) } } } }
                }
            }
            @if let Some(run) = &self.measured { (list(&run.facts())) }
            h4 { "Main memory, with " (bytes(self.memory.cache_bytes as f64)) " of cache" }
            div.beside {
                (list(&self.memory.facts()))
                (figure(charts::roofline(&self.memory), "The roofline of one core, by the cost model's figures."))
            }
            @if let Some(ranks) = &self.ranks { (ranks.part()) }
            @if let Some(timeline) = &self.timeline {
                h4 { "In time" }
                div.wide { (figure(Some(pictures::timeline(timeline)), &timeline.caption)) }
            }
            @if let Some(svg) = &self.delays {
                h4 { "Delays" }
                @let picture = html! {
                    img.delays src={ "data:image/svg+xml;base64," (BASE64_STANDARD.encode(svg)) } alt="The cone of delays";
                };
                div.wide { (figure(Some(picture), "The constant dependence distances, as `stayput retime` shifts them.")) }
            }
            h4 { "The plan" }
            details { summary { "Tested on each call" } (list(&self.tests)) }
            details { summary { "On threads" } (tree(&self.threads)) }
            @if let Some(ranks) = &self.ranks { details { summary { "On ranks" } (list(&ranks.cells)) (tree(&ranks.plan)) } }
        } }
    }
}

impl Ranks {
    fn part(&self) -> Markup {
        html! { @if let Some(forced) = &self.forced {
            h4 { "The network, on " (self.count) " ranks" }
            (list(&self.network()))
            div.beside {
                (figure(pictures::links(forced), "Who sends what to whom when forced, without entry and exit."))
                (figure(charts::scaling(&self.scaling), "What the busiest rank receives when forced, entry included."))
            }
            @if !self.arrays.is_empty() {
                h4 { "Where the arrays lie when forced" }
                div.arrays { @for array in &self.arrays { (figure(Some(pictures::layout(array)), &array.caption())) } }
            }
        } }
    }
}
