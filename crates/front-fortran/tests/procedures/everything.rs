//! Edits that ask for all that a unit offers.

use ir::{Edits, Entry, Input, Kind, Lane, Loop, Method, Private, Scratch, SharedLoop, Site, Storage, Unit, VarId};

pub fn statements(unit: &Unit) -> Vec<&ir::Statement> {
    let mut all = Vec::new();
    unit.procedures.iter().flat_map(|own| &own.body).for_each(|own| own.walk(&mut |inner| all.push(inner)));
    all
}

pub fn shared(site: &Site, inspector: &str) -> SharedLoop {
    SharedLoop { site: site.id, inspector: inspector.into(), ..SharedLoop::default() }
}

/// Puts off all the updates of a loop, unless it is an array statement.
fn with_lanes(own: &Loop, mut shared: SharedLoop) -> SharedLoop {
    let mut note = |statement: &ir::Statement| {
        let Kind::Update(update, _) = &statement.kind else { return };
        let entries = match update.method {
            Method::Sum { .. } => vec![Entry::Addition],
            Method::Selection { .. } => update.targets.iter().map(|own| Entry::Number(own.class, own.bytes)).collect(),
        };
        let is_scalar = matches!(update.targets[0].address, ir::Expr::Address(_));
        if !own.is_implied || is_scalar {
            shared.deferred.insert(update.site, shared.lanes.len() as u32);
            shared.lanes.extend(entries.into_iter().map(|entry| Lane { entry, is_checked: true, total: None }));
        }
    };
    own.body.iter().for_each(|statement| statement.walk(&mut note));
    shared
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
                let shared = SharedLoop {
                    inputs: values.chain(site.addresses.iter().map(|id| Input::Address(*id))).collect(),
                    scratch: private.iter().zip(0..).map(|(&private, number)| Scratch { private, number }).collect(),
                    private,
                    wavefront: site.ends_in_loop,
                    marks_end: true,
                    ..shared(site, "decline")
                };
                with_lanes(own, shared)
            })),
            Kind::Update(update, _) if update.can_be_called => _ = edits.deferrable.insert(update.site, 0),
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
