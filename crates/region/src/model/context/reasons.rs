//! Why a node stays as written, in the user's names.

use super::options::{MOST_LOOPS, MOST_STATEMENTS};
use super::state::State;
use crate::analysis::liveness::written_in;
use crate::analysis::loops::{is_loop, is_short, runs_through};
use crate::integers::constant;
use crate::{Expr, ExprKind, Label, Level, Node, NodeKind, Place, Remark, Span, VarId, Variable};

/// What the user calls `node`.
fn title(node: &Node, variables: &[Variable]) -> String {
    match &node.kind {
        NodeKind::For { counter, .. } => format!("loop `{}`", variables[counter.0].name),
        NodeKind::While { .. } => "this `while` loop".into(),
        _ => "this statement".into(),
    }
}

fn is_element(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Load(place) if !place.subscripts.is_empty())
}

/// A remark on a long loop in `node`, which is part of a statement inside `depth` modelled loops. Inside any,
/// only a loop counts that might be modelled as a kernel of its own.
pub fn hidden_loop(state: &State, node: &Node, depth: usize) -> Option<Remark> {
    let is_hidden = |node: &Node| {
        let hopeful = runs_through(node) && !node.expressions().iter().any(|expr| expr.any(&is_element));
        is_loop(node) && !is_short(node) && (depth == 0 || hopeful)
    };
    if !node.any(&is_hidden) {
        return None;
    }
    let text = |expr: &Expr| expr.text(&state.variables);
    let cause = match &node.kind {
        NodeKind::If { condition, .. } => format!("`{}` depends on data", text(condition)),
        NodeKind::For { counter, body, .. } if written_in(body).contains(counter) => {
            "its body changes its counter".into()
        }
        NodeKind::For { .. } if !runs_through(node) => "it can be left early".into(),
        NodeKind::For { step, .. } if constant(step).is_none() => format!("its step `{}` is no constant", text(step)),
        NodeKind::For { .. } if depth >= MOST_LOOPS => format!("it lies inside more than {MOST_LOOPS} loops"),
        NodeKind::For { start, condition, .. } => format!(
            "its start `{}` or its condition `{}` depends on data, wraps around or is not linear",
            text(start),
            text(condition)
        ),
        _ => "the number of its iterations is not known when it begins".into(),
    };
    Some(Remark::missed(node.span, format!("{} stays as written: {cause}", title(node, &state.variables))))
}

/// Subscript `k` of `place`, in the statement at `span`, is not affine and has no known range.
pub fn unbounded(state: &State, place: &Place, k: usize, span: Span) -> Remark {
    // The subscript may have been rewritten, so the label shows it as the user has it.
    let (name, count) = (state.name(place.variable), place.subscripts.len());
    let number = if state.variables[place.variable.0].is_columnwise() { count - k } else { k + 1 };
    let subscript = if count == 1 { "its subscript".into() } else { format!("its subscript number {number}") };
    let message = format!("it is not known which elements of `{name}` {subscript} can reach");
    Remark {
        labels: vec![Label { span: place.span, text: "depends on data or is not linear".into() }],
        help: Some(format!("declare `{name}` with its length")),
        ..Remark::missed(span, message)
    }
}

pub fn changing_subscript(state: &State, place: &Place, scalar: VarId, span: Span) -> Remark {
    let (array, scalar) = (state.name(place.variable), state.name(scalar));
    Remark::missed(
        span,
        format!("the loops that change `{scalar}` stay as written: it picks the elements of `{array}`"),
    )
}

pub fn unnamed(variable: &Variable, span: Span) -> Remark {
    Remark::missed(span, format!("this stays as written: `{}` cannot be named here", variable.name))
}

pub fn chosen(variable: &Variable, chooser: &Variable, span: Span) -> Remark {
    Remark::missed(
        span,
        format!("this stays as written: `{}` lies elsewhere for each `{}`", variable.name, chooser.name),
    )
}

pub fn overlapping(variable: &Variable, span: Span) -> Remark {
    let name = &variable.name;
    Remark {
        help: Some(format!("declare `{name}` outside the loop")),
        ..Remark::missed(span, format!("this stays as written: its local `{name}` is reached in more than one way"))
    }
}

pub fn too_large(node: &Node, variables: &[Variable]) -> Remark {
    Remark {
        note: Some(format!("the limits are {MOST_STATEMENTS} statements and a fixed number of steps of analysis")),
        ..Remark::missed(node.span, format!("{} is too large to analyse as a whole", title(node, variables)))
    }
}

pub fn fault(node: &Node, variables: &[Variable], error: &str) -> Remark {
    let message = format!("{} stays as written: its analysis failed ({error})", title(node, variables));
    Remark { level: Level::Bug, ..Remark::missed(node.span, message) }
}

/// The loop `node` holds the opaque statement at `cause`.
pub fn holds_opaque(node: &Node, variables: &[Variable], cause: Span) -> Remark {
    let title = title(node, variables);
    Remark {
        labels: vec![Label { span: cause, text: "runs once for each iteration, in order".into() }],
        ..Remark::missed(node.span, format!("{title} stays as written: it holds a statement that is not modelled"))
    }
}

/// `node` declares a variable that is used after it, and also holds a loop.
pub fn declares(node: &Node) -> Remark {
    Remark {
        help: Some("declare the variable first, and assign it in a statement of its own".into()),
        ..Remark::missed(node.span, "the loops in this declaration stay as written")
    }
}

/// The statement at `span` uses `array`, whose pointer has been changed.
pub fn lost_pointer(array: &str, span: Span) -> Remark {
    Remark {
        help: Some("swap the pointers in every iteration of a `for` loop that has no `break`".into()),
        ..Remark::missed(span, format!("the loops that change `{array}` stay as written: where it points is not known"))
    }
}

pub fn moving_scalar(span: Span) -> Remark {
    Remark::missed(span, "this stays as written: it changes both a pointer and a single number behind it")
}

pub fn unclear_time_levels(array: &Variable, span: Span) -> Remark {
    let name = &array.name;
    Remark::missed(span, format!("this stays as written: it is not clear which planes of `{name}` are the same"))
}

pub fn foreign_memory(span: Span) -> Remark {
    Remark::missed(span, "this stays as written: it clears or frees memory that was not allocated just for these loops")
}

pub fn memory_lives_on(span: Span) -> Remark {
    Remark {
        help: Some("allocate, use and free it in one run of statements that are all modelled".into()),
        ..Remark::missed(span, "this memory is allocated whole, because code that stays as written uses it")
    }
}

pub fn measures(span: Span) -> Remark {
    Remark::missed(span, "`sizeof` measures an array of variable length")
}

pub fn conditional_zeros(span: Span) -> Remark {
    Remark::missed(span, "this stays as written: whether it allocates memory depends on data")
}
