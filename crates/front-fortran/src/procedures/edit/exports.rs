//! Functions that give the addresses of a module's private variables.

use super::{Editor, stale};
use crate::Error;
use crate::tree::TypeSpec;
use ir::VarId;

impl Editor<'_> {
    pub(super) fn export(&mut self, label: &str, id: VarId) -> Result<(), Error> {
        let Self { lowering, .. } = *self;
        let found = lowering.anchors.declarations.get(&id).ok_or_else(stale)?;
        let (symbol, module) = (&found.symbol, &lowering.scopes[found.scope]);
        let number = self.edits.exports.keys().position(|exported| exported == label).unwrap_or_default();
        let (name, function) = (&symbol.name, format!("stayput_{:.40}_{number}", module.name));
        let head = format!("function {function}() bind(c, name='{label}')");
        let text = if symbol.is("allocatable pointer") {
            let entity =
                lowering.entities.get(&symbol.identity).and_then(|entity| entity.as_ref().ok()).ok_or_else(stale)?;
            let ty = match (&symbol.ty, &entity.value) {
                (Some(TypeSpec::Derived(local, _)), _) => format!("type({local})"),
                (_, Ok(value)) => value.ty.spelling().replace("character", "character(*)"),
                (_, Err(_)) => return Err(stale()),
            };
            let attribute = if symbol.is("pointer") { "pointer" } else { "allocatable, target" };
            let shape = if symbol.shape.is_empty() {
                String::new()
            } else {
                format!("({})", vec![":"; symbol.shape.len()].join(","))
            };
            // LOC gives the address of the data. That of the descriptor is what a call passes, so the function that
            // takes the address of its argument is called through an interface with such a dummy.
            format!(
                "{head}
                use, intrinsic :: iso_c_binding, only: stayput_address => c_funloc, stayput_cast => c_f_procpointer
                integer(8) :: {function}
                interface
                integer(8) function stayput_model(stayput_dummy)
                import
                {ty}, {attribute} :: stayput_dummy{shape}
                end function
                end interface
                procedure(stayput_model), pointer :: stayput_pointer
                call stayput_cast(stayput_address({function}_of), stayput_pointer)
                {function} = stayput_pointer({name})
                end function
                integer(8) function {function}_of(stayput_dummy)
                integer(8), value :: stayput_dummy
                {function}_of = stayput_dummy
                end function"
            )
        } else {
            format!("{head}\ninteger(8) :: {function}\nintrinsic loc\n{function} = loc({name})\nend function")
        };
        let added = self.additions.turns.entry(module.rows.end - 1).or_default();
        added.extend((module.contains == module.rows.end && added.is_empty()).then(|| "contains".into()));
        added.extend(text.lines().map(|line| line.trim().into()));
        Ok(())
    }
}
