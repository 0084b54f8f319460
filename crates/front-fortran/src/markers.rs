//! Finds the regions: between markers, in procedures with HPF directives, and on request in all procedures.

use crate::Error;
use crate::scope::ScopeKind;
use crate::source::{Directive, Sentinel};
use crate::syntax::File;
use crate::tree::{Kind, ScopeId, Statement, Term};
use region::{Remark, Span};

pub struct Marked<'f> {
    pub scope: ScopeId,
    pub statements: &'f [Statement],
    pub span: Span,
}

/// A quick test that errs towards yes: whether the file has a marker or an HPF directive.
pub fn has_markers(text: &[u8]) -> bool {
    let holds = |word: &[u8]| text.windows(word.len()).any(|window| window.eq_ignore_ascii_case(word));
    (holds(b"pragma") && holds(b"scop")) || holds(b"hpf$")
}

/// Each opening marker with its closing one.
pub fn pairs(directives: &[Directive]) -> Result<Vec<[Directive; 2]>, Error> {
    let (mut pairs, mut open) = (Vec::new(), None::<&Directive>);
    for marker in directives.iter().filter(|directive| directive.sentinel == Sentinel::Pragma) {
        match (marker.text.split_whitespace().collect::<Vec<_>>().as_slice(), open) {
            (["scop", ..], None) => open = Some(marker),
            (["scop", ..], Some(outer)) => {
                return Err(Error::at(
                    marker.span,
                    &format!("regions cannot nest: the one from line {} is still open", outer.span.line),
                ));
            }
            (["endscop", ..] | ["end", "scop", ..], _) => {
                let open = open
                    .take()
                    .ok_or_else(|| Error::at(marker.span, "this `!$pragma endscop` has no `!$pragma scop`"))?;
                pairs.push([open.clone(), marker.clone()]);
            }
            _ => {}
        }
    }
    open.map_or(Ok(pairs), |open| Err(Error::at(open.span, "this `!$pragma scop` has no `!$pragma endscop`")))
}

/// The statements between two markers, or why they stay as written.
pub fn locate<'f>(file: &'f File, [open, close]: &[Directive; 2]) -> Result<Result<Marked<'f>, Remark>, Error> {
    let (start, end) = (file.row_of(open.before), file.row_of(close.before));
    let span = Span { end: close.span.end, ..open.span };
    let stays = |why: &str| Ok(Err(Remark::missed(open.span, format!("this region stays as written: {why}"))));
    if start == end {
        return stays("it is empty");
    }
    let misplaced = || Error::at(open.span, "the two markers must enclose whole executable statements of one block");
    let holds = |list: &&Vec<Statement>| list.iter().any(|statement| statement.rows.contains(&start));
    let mut scope = file.scopes.ids().find(|id| holds(&&file.scopes[*id].body)).ok_or_else(misplaced)?;
    let mut list = &file.scopes[scope].body;
    loop {
        let first = list.iter().position(|statement| statement.rows.contains(&start)).ok_or_else(misplaced)?;
        if list[first].rows.start == start && !list[first].is_inline {
            // A label after the closing marker, or the end of a loop that shares one, is no statement of the region.
            let last = list.iter().rposition(|statement| statement.rows.start < end).ok_or_else(misplaced)?;
            let shares_end = file.rows.rows[list[last].rows.end - 1].statement + 1 == close.before;
            return if list[last].rows.end == end || (list[last].rows.end < end && shares_end) {
                Ok(Ok(Marked { scope, statements: &list[first..=last], span }))
            } else {
                Err(misplaced())
            };
        }
        match list[first].kind {
            _ if file.is_governed(scope, list[first].rows.start) => {
                return stays("a directive of OpenMP or OpenACC governs it");
            }
            Kind::Where(_) | Kind::Forall(..) | Kind::Action(_) => {
                return stays("it lies within a construct that is not modelled");
            }
            Kind::Do { control: crate::tree::Control::Concurrent(ref header), .. } if header.ty.is_some() => {
                return stays("it lies within a DO CONCURRENT that declares its indices");
            }
            Kind::Scoped(inner, _) => scope = inner,
            _ => {}
        }
        list = list[first].lists().into_iter().find(holds).ok_or_else(misplaced)?;
    }
}

/// A region for each procedure that `is_wanted` and has no marker: from its first statement that may loop to its last.
pub fn whole_procedures<'f>(file: &'f File, marked: &[Span], is_wanted: impl Fn(ScopeId) -> bool) -> Vec<Marked<'f>> {
    let region = |scope: ScopeId| {
        let body = &file.scopes[scope].body;
        let is_marked = |whole: Span| marked.iter().any(|span| whole.start < span.end && span.start < whole.end);
        let may_loop = |statement: &Statement| file.span(&statement.rows).is_some() && may_loop(file, scope, statement);
        let statements = &body[body.iter().position(may_loop)?..=body.iter().rposition(may_loop)?];
        let span = file.span(&(statements[0].rows.start..statements.last()?.rows.end))?;
        let has_marker = body.iter().filter_map(|statement| file.span(&statement.rows)).any(is_marked);
        (!has_marker).then_some(Marked { scope, statements, span })
    };
    let procedures = file.scopes.ids().filter(|id| file.scopes[*id].kind != ScopeKind::Module && is_wanted(*id));
    procedures.filter_map(region).collect()
}

fn may_loop(file: &File, scope: ScopeId, statement: &Statement) -> bool {
    match &statement.kind {
        Kind::Do { .. } | Kind::Where(_) | Kind::Forall(..) => true,
        Kind::Assign(target, value) => may_be_array(file, scope, target) || may_be_array(file, scope, value),
        _ => statement.lists().into_iter().flatten().any(|inner| may_loop(file, scope, inner)),
    }
}

/// Whether a section, a whole array or a component is part of `term`, other than in an inquiry.
fn may_be_array(file: &File, scope: ScopeId, term: &Term) -> bool {
    match term {
        Term::Triplet(_) | Term::Component(..) => true,
        Term::Name(name) => file.scopes.find(scope, name).is_ok_and(|found| !found.symbol.shape.is_empty()),
        Term::Apply(base, ..) if matches!(base.last_name(), Some("size" | "lbound" | "ubound")) => false,
        Term::Apply(_, arguments, _) => arguments.iter().any(|argument| may_be_array(file, scope, &argument.term)),
        _ => term.parts().into_iter().any(|part| may_be_array(file, scope, part)),
    }
}
