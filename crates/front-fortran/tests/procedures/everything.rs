//! Edits that ask for all that a unit offers.

use ir::{Edits, Input, Kind, Private, Scratch, SharedLoop, Site, Storage, Unit, VarId};

pub fn statements(unit: &Unit) -> Vec<&ir::Statement> {
    let mut all = Vec::new();
    unit.procedures.iter().flat_map(|own| &own.body).for_each(|own| own.walk(&mut |inner| all.push(inner)));
    all
}

pub fn shared(site: &Site, inspector: &str) -> SharedLoop {
    SharedLoop { site: site.id, inspector: inspector.into(), ..SharedLoop::default() }
}

/// Its loops have the inspector `decline`.
pub fn everything(unit: &Unit) -> Edits {
    let mut edits = Edits::default();
    for statement in statements(unit) {
        match &statement.kind {
            Kind::Call { site, .. } | Kind::Effect(_, site) => edits.turns.extend(*site),
            Kind::Loop(own) => edits.loops.extend(own.site.iter().map(|site| {
                let values = site.values.iter().map(|id| Input::Value(*id));
                let variables = site.privatisable.iter().map(|id| Private::Variable(*id));
                let private: Vec<_> =
                    variables.chain(site.privatisable_targets.iter().map(|id| Private::Target(*id))).collect();
                SharedLoop {
                    inputs: values.chain(site.addresses.iter().map(|id| Input::Address(*id))).collect(),
                    scratch: private.iter().zip(0..).map(|(&private, number)| Scratch { private, number }).collect(),
                    private,
                    wavefront: site.is_perfect_nest,
                    is_checked: true,
                    ..shared(site, "decline")
                }
            })),
            _ => {}
        }
    }
    for (variable, k) in unit.variables.iter().zip(0..) {
        if let Storage::Static(symbol) = &variable.storage {
            edits.thread_private.extend(symbol.can_be_thread_private.then(|| symbol.name.clone()));
            edits.exports.extend(symbol.can_export.then(|| (format!("address{}", symbol.name), VarId(k))));
        }
    }
    edits
}
