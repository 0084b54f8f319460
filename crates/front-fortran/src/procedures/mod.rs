//! Whole procedures as [`ir`], with gfortran's symbols and layouts, and the edits that the link asks for.
//!
//! `types`, `overlays` and `entities` say where data lies, `value` and `descriptor` what an expression or an array is,
//! and `procedure` and `statement` drive the rest. A statement that any of them refuses becomes an unknown effect, in
//! `unreadable`. `sites` says what can be spelled before a loop, and `edit` spells it. `array_sites` and `slices` make
//! loops of array statements for that, `reduction_sites` of `SUM` and its kin, and `updates` finds what can be put off.
//!
//! Calls follow gfortran, with these exceptions, on which a caller and its callee agree through the interface.
//!
//! | for | the IR passes |
//! |---|---|
//! | an assumed-shape array | its first element's address, then for each dimension its extent and its stride in bytes |
//! | a polymorphic scalar | the address of its data |
//! | an array result | first of all, the address of its dense elements, and of 8 bytes for each of its extents |
//! | an allocatable or pointer result | first of all, the address of its descriptor |

mod allocation;
mod arguments;
mod array_sites;
mod assignment;
mod bindings;
mod calls;
mod constructs;
mod descriptor;
mod designator;
mod edit;
mod entities;
mod includes;
mod inquiry;
mod intrinsics;
mod loops;
mod operators;
mod output;
mod overlays;
mod procedure;
mod purity;
mod reach;
mod reduction_sites;
mod reductions;
mod shifts;
mod sites;
mod slices;
mod statement;
mod storage;
mod types;
mod unreadable;
mod updates;
mod value;

pub use edit::edit;
pub use includes::self_contained;

use crate::scope::{Found, ScopeKind, Scopes};
use crate::source::{Lines, Sentinel, Source};
use crate::syntax::File;
use crate::tree::ScopeId;
use crate::{Error, Options};
use entities::Entity;
use ir::{Class, Expr, Kind, Place, Position, Statement, Storage, Unit, VarId, Variable};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

/// A refusal completes "it has …".
type Lowered<T> = Result<T, String>;

#[derive(Clone, Debug)]
pub struct Procedures {
    pub unit: Unit,
    /// The `.mod` and `.smod` files that the text needs.
    pub modules_read: Vec<PathBuf>,
    /// As their files are named, without the ending: `grid`, or `grid@sweeps` for a submodule.
    pub modules_defined: Vec<String>,
}

/// Reads a text that [`self_contained`] gave. It needs the same stack as [`crate::parse`].
///
/// The result only holds for gfortran's usual names and layouts on a 64-bit machine: not under flags such as
/// `-fno-underscoring`, `-ff2c`, `-fpack-derived` or `-fno-align-commons`.
pub fn procedures(text: &[u8], options: &Options) -> Result<Procedures, Error> {
    let lines = Lines::new(text, false);
    let file = File::parse(&lines, Source::new(&lines, options)?, options)?;
    let defined = file.scopes.modules.iter().filter(|(_, id)| !file.scopes[**id].rows.is_empty());
    Ok(Procedures {
        unit: Lowering::of(&file).unit,
        modules_read: file.scopes.files.clone(),
        modules_defined: defined.map(|(name, _)| name.clone()).collect(),
    })
}

struct Lowering<'a> {
    file: &'a File<'a>,
    scopes: &'a Scopes,
    unit: Unit,
    /// For each row.
    positions: Vec<Position>,
    /// Where names are looked up, and the list that statements are added to.
    scope: ScopeId,
    row: usize,
    out: Vec<Statement>,
    names: HashMap<(ScopeId, String), Lowered<Rc<Found>>>,
    /// By identity. One that is being declared is a refusal.
    entities: HashMap<String, Lowered<Rc<Entity>>>,
    layouts: types::Layouts,
    overlays: overlays::Overlays,
    frame: procedure::Frame,
    anchors: sites::Anchors,
    /// By the last name of each array, as the last `ALLOCATE` so far gave them. They are only hints.
    allocated_shapes: HashMap<String, Vec<value::Axis>>,
    pure_uses: OnceCell<HashSet<String>>,
}

impl<'a> Lowering<'a> {
    fn of(file: &'a File<'a>) -> Lowering<'a> {
        let (files, positions) = includes::positions(file);
        let has_threads = file.source.directives.iter().any(|directive| directive.sentinel == Sentinel::Parallel);
        let (scope, row, out, names, entities, layouts, overlays, frame, anchors) = Default::default();
        let (scopes, unit) = (
            &file.scopes,
            Unit { extremes_take_last: true, has_descriptors: true, files, has_threads, ..Unit::default() },
        );
        let mut this = Lowering {
            file,
            scopes,
            unit,
            positions,
            scope,
            row,
            out,
            names,
            entities,
            layouts,
            overlays,
            allocated_shapes: HashMap::new(),
            frame,
            anchors,
            pure_uses: OnceCell::new(),
        };
        let written_here =
            || scopes.ids().filter(|id| !scopes[*id].rows.is_empty() && scopes[*id].kind != ScopeKind::Interface);
        written_here().for_each(|id| this.declare_statics(id));
        for id in written_here().filter(|id| procedure::is_outermost(scopes, *id)) {
            this.host(id);
        }
        this.withdraw_guesses();
        this
    }

    fn find(&mut self, name: &str) -> Lowered<Rc<Found>> {
        let (scopes, scope) = (self.scopes, self.scope);
        let found = || scopes.find(scope, name).map(Rc::new).map_err(|_| format!("`{name}`, which is not known"));
        self.names.entry((scope, name.into())).or_insert_with(found).clone()
    }

    fn emit(&mut self, kind: Kind) {
        self.out.push(Statement::new(kind, self.positions.get(self.row).copied().unwrap_or_default()));
    }

    /// What `lower` gives, and the statements that it adds.
    fn capture<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (T, Vec<Statement>) {
        let outer = std::mem::take(&mut self.out);
        (lower(self), std::mem::replace(&mut self.out, outer))
    }

    /// Lowers with the names of another scope.
    fn within<T>(&mut self, scope: ScopeId, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::replace(&mut self.scope, scope), std::mem::take(&mut self.frame.bindings));
        let result = lower(self);
        (self.scope, self.frame.bindings) = outer;
        result
    }

    /// Puts what `lower` adds under a condition. The temporaries of its result are declared in any case.
    fn when<T>(&mut self, condition: Expr, lower: impl FnOnce(&mut Self) -> T) -> T {
        if condition == Expr::Integer(1) {
            return lower(self);
        }
        let (result, list) = self.capture(lower);
        let (declarations, list): (Vec<_>, Vec<_>) =
            list.into_iter().partition(|statement| matches!(statement.kind, Kind::Declare(_, Expr::Integer(_))));
        self.out.extend(declarations);
        match condition {
            _ if list.is_empty() => {}
            Expr::Integer(0) => {}
            Expr::Integer(_) => self.out.extend(list),
            condition => self.emit(Kind::If(condition, list, Vec::new())),
        }
        result
    }

    fn perhaps(&mut self, kind: Kind) {
        self.when(Expr::unknown(), |this| this.emit(kind));
    }

    fn evaluate(&mut self, value: Expr) {
        if !value::is_constant(&value) && value != Expr::unknown() {
            self.emit(Kind::Evaluate(value));
        }
    }

    fn store(&mut self, place: &Place, value: impl Into<Expr>) {
        self.emit(Kind::Store(place.clone(), value.into()));
    }

    fn automatic(&mut self, name: &str, bytes: Option<u64>) -> VarId {
        self.unit.add(Variable { name: name.into(), bytes, storage: Storage::Automatic, target_bytes: None })
    }

    /// The address of new memory that the user's text cannot name.
    fn buffer(&mut self, name: &str, bytes: Expr) -> Expr {
        let id = self.automatic(name, value::size(&bytes));
        self.emit(Kind::Declare(id, bytes));
        Expr::Address(id)
    }

    fn temporary(&mut self, name: &str, class: Class, bytes: u64) -> Place {
        Place::new(self.buffer(name, (bytes as i64).into()), class, bytes)
    }

    /// The value that `expr` has now.
    fn saved(&mut self, name: &str, expr: Expr, class: Class) -> Expr {
        if matches!(expr, Expr::Integer(_) | Expr::Address(_)) {
            return expr;
        }
        let place = self.temporary(name, class, 8);
        self.store(&place, expr);
        place.load()
    }

    fn library_call(&mut self, name: &str, argument: Expr, result: Option<Place>) {
        self.emit(Kind::Call { callee: Expr::Procedure(name.into()), arguments: vec![argument], result, site: None });
    }
}
