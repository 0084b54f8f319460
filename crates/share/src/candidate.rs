//! A loop that may be shared, with its trace, and the forms that rule a loop out.

use crate::whole::Whole;
use analyse::{Access, AtomId, Cause, LoopId, Obstacle, Place, ProcedureId, Trace, each_statement};
use ir::{Kind, Loop, Site, Statement, Unit};
use std::collections::{BTreeMap, HashSet};

/// A wavefront's inner loop.
pub const INNER: LoopId = LoopId(1);

pub struct Candidate<'c> {
    pub whole: &'c Whole<'c>,
    pub procedure: ProcedureId,
    pub the_loop: &'c Loop,
    pub site: &'c Site,
    pub trace: &'c Trace,
}

/// A jump by which the text of a loop is left, or else entered.
pub fn crossing_jump<'s>(the_loop: &'s Loop, procedure: &'s ir::Procedure) -> Option<&'s Statement> {
    let (mut labels, mut jumps) = (HashSet::new(), Vec::new());
    each_statement(&the_loop.body, &mut |statement| match statement.kind {
        Kind::Label(label) => _ = labels.insert(label),
        Kind::Goto(_) | Kind::Return => jumps.push(statement),
        _ => {}
    });
    let leads_inside = |jump: &Statement| matches!(jump.kind, Kind::Goto(label) if labels.contains(&label));
    let mut found = jumps.iter().copied().find(|jump| !leads_inside(jump));
    if !labels.is_empty() {
        let is_outside = |statement| !jumps.iter().any(|jump| std::ptr::eq(*jump, statement));
        each_statement(&procedure.body, &mut |statement| {
            found = found.or((leads_inside(statement) && is_outside(statement)).then_some(statement))
        });
    }
    found
}

/// That of a loop whose form lets it be copied.
pub fn site_of<'s>(whole: &Whole, id: ProcedureId, the_loop: &'s Loop) -> Result<&'s Site, Obstacle> {
    if the_loop.counted.is_none() {
        return Err(Obstacle::new("it has no counter").of(Cause::Uncounted));
    }
    if let Some(jump) = crossing_jump(the_loop, whole.program.procedure(id)) {
        return Err(Obstacle::at("it may end early", Place { unit: id.unit, position: jump.position }).of(Cause::Exit));
    }
    match &the_loop.site {
        None => Err(Obstacle::new("its text cannot be copied")),
        Some(site) if !site.is_reentrant && whole.has_threads() => {
            Err(Obstacle::new("the program has threads, and all locals of its procedure are static"))
        }
        Some(site) => Ok(site),
    }
}

pub fn depends_on_data(write: &Access) -> Obstacle {
    Obstacle::at(format!("which elements of `{}` it writes depends on data", write.name), write.place)
        .of(Cause::Subscripts)
}

impl Candidate<'_> {
    pub fn unit(&self) -> &Unit {
        self.whole.program.units[self.procedure.unit]
    }

    pub fn by_base(&self) -> BTreeMap<AtomId, Vec<&Access>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        // Only the caller evaluates the loop's first value, before any iteration.
        for access in self.trace.accesses.iter().filter(|access| access.is_write || !access.path.is_empty()) {
            all.entry(access.base).or_default().push(access);
        }
        all
    }
}
