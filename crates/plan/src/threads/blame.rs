//! Says why a kernel stays sequential, in the user's own names.

use crate::affine::{ScheduleDim, Scope};
use crate::analysis::{Edge, Nest};
use isl::{Dim, Map, Result};
use region::{Access, Kernel, Label, Remark};

/// The outermost loop of the deepest statement, a dependence that it carries, and two iterations that show it.
pub fn sequential(kernel: &Kernel) -> Result<Remark> {
    let whole = Nest::whole(Scope::new(kernel, 0))?;
    let deepest = whole.deepest();
    for component in whole.components().iter().filter(|component| component.iter().any(|s| deepest.contains(s))) {
        let nest = whole.part(component);
        let Some(dim) = nest.shared_loops().into_iter().next() else { continue };
        for edge in &nest.edges {
            if let Some(remark) = carried(kernel, edge, &dim)? {
                return Ok(remark);
            }
        }
    }
    Ok(Remark::missed(kernel.span, "no loop here can be shared among threads"))
}

fn carried(kernel: &Kernel, edge: &Edge, dim: &ScheduleDim) -> Result<Option<Remark>> {
    let (source, sink) = (&kernel.statements[edge.from], &kernel.statements[edge.to]);
    let crossing = edge.forward(kernel, dim)?;
    let mut pairs: Vec<(&Access, &Access)> =
        source.accesses.iter().flat_map(|a| sink.accesses.iter().map(move |b| (a, b))).collect();
    pairs.retain(|(a, b)| a.variable == b.variable && (a.write || b.write));
    pairs.sort_by_key(|(a, b)| (!a.write, b.write));
    for (first, second) in pairs {
        let conflicts = crossing.intersect(&first.relation.apply_range(&second.relation.reverse()?)?)?;
        if conflicts.is_empty()? {
            continue;
        }
        let (name, outermost) = (&kernel.variables[first.variable.0].name, &source.loops[0]);
        let verb = |access: &Access| if access.write { "writes" } else { "reads" };
        let mut remark = Remark::missed(outermost.span, format!("loop `{}` stays sequential", outermost.counter));
        remark.labels = vec![
            Label { span: first.span, text: format!("one iteration {} `{name}` here", verb(first)) },
            Label { span: second.span, text: format!("a later one {} the same element here", verb(second)) },
        ];
        remark.note = witness(&conflicts)?
            .filter(|(a, b)| *a >= 0 && *b >= 0)
            .map(|(a, b)| format!("for example, the iterations number {a} and {b} of `{}`", outermost.counter));
        remark.help =
            Some(match (first.must && second.must, kernel.variables[first.variable.0].dimensions.is_empty()) {
                (false, false) => {
                    format!("the subscripts or conditions of `{name}` depend on data, so any two iterations might meet")
                }
                (_, true) => format!("`{name}` carries a value from one iteration to the next, and its order is kept"),
                _ => format!("if the old values are meant, write the new ones to an array other than `{name}`"),
            });
        return Ok(Some(remark));
    }
    Ok(None)
}

/// The outermost coordinates of one pair.
fn witness(pairs: &Map) -> Result<Option<(i64, i64)>> {
    let point = pairs.wrap()?.sample()?.to_set()?;
    Ok(point.dim_min_val(0)?.to_i64().ok().zip(point.dim_min_val(pairs.dim(Dim::In)?)?.to_i64().ok()))
}
