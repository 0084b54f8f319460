//! Phrases for the comments of generated code, in the user's names.

use plan::ScheduleDim;
use region::{Kernel, VarId};

/// More items than this are left out of a phrase.
const MOST_LISTED: usize = 4;

/// Such as `a, b and c`, without repeats.
pub(crate) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut distinct: Vec<String> = Vec::new();
    for item in items {
        distinct.extend((!distinct.contains(&item)).then_some(item));
    }
    if distinct.len() > MOST_LISTED {
        distinct.splice(MOST_LISTED - 1.., ["others".into()]);
    }
    match distinct.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => distinct.concat(),
    }
}

/// Such as `lines 12 and 16`.
pub(crate) fn lines(kernel: &Kernel, statements: &[usize]) -> String {
    let mut lines = Vec::from_iter(statements.iter().map(|&s| kernel.statements[s].span.line));
    lines.sort();
    lines.dedup();
    format!("line{} {}", if lines.len() > 1 { "s" } else { "" }, listed(lines.iter().map(u32::to_string)))
}

pub(crate) fn variables(kernel: &Kernel, variables: impl IntoIterator<Item = VarId>) -> String {
    listed(variables.into_iter().map(|variable| kernel.variables[variable.0].name.clone()))
}

/// What a dimension of a schedule is for these statements, such as `2*t + i`.
pub(crate) fn dimension(kernel: &Kernel, dim: &ScheduleDim, statements: &[usize]) -> String {
    let parameter = |k: usize| match &kernel.parameters[k].text {
        text if text.contains(' ') => format!("({text})"),
        text => text.clone(),
    };
    let of = |s: &usize| Some(dim.0.get(s)?.spell(&|d| kernel.statements[*s].loops[d].counter.clone(), &parameter));
    listed(statements.iter().filter_map(of))
}
