//! From libclang's tree to procedures.
//!
//! An expression of C becomes statements for its effects, and an [`Expr`] for its value. That value must be used before
//! anything that C sequences after it, or be saved in a temporary.

mod arithmetic;
mod call;
mod choice;
mod counted;
mod declaration;
mod expression;
mod function;
mod initialiser;
mod loops;
mod object;
mod order;
mod statement;
mod symbols;
mod types;
mod updates;

use super::anchors::Anchors;
use super::dialect::Dialect;
use super::outline::Declaration;
use super::pragmas::Pragmas;
use super::tokens::Source;
use crate::Error;
use crate::clang::{Cursor, Key};
use crate::error::refuse;
use function::Frame;
use ir::{Expr, Kind, Place, Position, SiteId, Statement, Storage, Unit, VarId, Variable};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;
use symbols::{Global, Usable};
use types::{Form, Shape};

/// How deeply statements and expressions may nest, together.
const DEEPEST: usize = 4000;

/// Why a whole function is not shown. It completes "it has …".
struct Unreadable(&'static str);

type Lowered<T> = Result<T, Unreadable>;

const NOT_UNDERSTOOD: Unreadable = Unreadable("a construct that Stayput does not know");

struct Lowering<'t> {
    source: &'t Source<'t>,
    dialect: &'t Dialect,
    pragmas: &'t Pragmas,
    strict_aliasing: bool,
    unit: Unit,
    anchors: Anchors,
    /// By the number of a file in the source, that in the unit.
    files: HashMap<usize, u32>,
    globals: HashMap<String, Global<'t>>,
    variables: HashMap<Key, VarId>,
    usable: HashMap<VarId, Usable>,
    /// By the identity of each variable-length array type, its length.
    lengths: HashMap<usize, Expr>,
    /// By the identity of each record type, its members.
    records: HashMap<usize, Rc<[object::Member<'t>]>>,
    /// The calls of library functions that are handed no address.
    quiet_calls: HashSet<SiteId>,
    /// A declaration in a block changes a symbol for the whole unit.
    has_renaming: bool,
    frame: Frame<'t>,
    /// The list that statements are added to.
    out: Vec<Statement>,
    position: Position,
    depth: usize,
}

pub fn unit<'t>(
    source: &'t Source,
    dialect: &'t Dialect,
    pragmas: &'t Pragmas,
    declarations: &'t [Declaration<'t>],
) -> Result<(Unit, Anchors), Error> {
    let mut users = declarations.iter().filter(|declaration| !declaration.is_system);
    let may_alias =
        users.any(|declaration| source.attributes(declaration.tokens.clone()).any(|name| name == "may_alias"));
    let mut lowering = Lowering {
        source,
        dialect,
        pragmas,
        strict_aliasing: dialect.strict_aliasing && !may_alias,
        unit: Unit { files: vec![source.files[0].name()], has_threads: pragmas.has_threads, ..Unit::default() },
        anchors: Anchors::default(),
        files: HashMap::from([(0, 0)]),
        globals: HashMap::new(),
        variables: HashMap::new(),
        usable: HashMap::new(),
        lengths: HashMap::new(),
        records: HashMap::new(),
        quiet_calls: HashSet::new(),
        has_renaming: false,
        frame: Frame::default(),
        out: Vec::new(),
        position: Position::default(),
        depth: 0,
    };
    lowering.file_scope(declarations)?;
    if lowering.has_renaming {
        return refuse("a declaration in a block that changes a symbol");
    }
    Ok((lowering.unit, lowering.anchors))
}

impl<'t> Lowering<'t> {
    fn first_token(&self, cursor: Cursor) -> usize {
        self.source.token_at(cursor.start().offset())
    }

    /// For a declaration, its name.
    fn main_token(&self, cursor: Cursor) -> usize {
        self.source.token_at(cursor.location().offset())
    }

    fn tokens(&self, cursor: Cursor) -> Range<usize> {
        self.first_token(cursor)..self.source.token_at(cursor.end().offset())
    }

    /// Gives the statements that follow the line of `token`.
    fn move_to(&mut self, token: usize) {
        let Some(line) = self.source.tokens.get(token).map(|token| token.line) else { return };
        let file = *self.files.entry(line.file).or_insert_with(|| {
            self.unit.files.push(self.source.files[line.file].name());
            self.unit.files.len() as u32 - 1
        });
        self.position = Position { file, line: line.number };
    }

    fn emit(&mut self, kind: Kind) {
        self.out.push(Statement::new(kind, self.position));
    }

    /// Runs `work`, and gives the statements that it emits.
    fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(Vec<Statement>, T)> {
        let (outer, position) = (std::mem::take(&mut self.out), self.position);
        let result = work(self);
        self.position = position;
        let inner = std::mem::replace(&mut self.out, outer);
        Ok((inner, result?))
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        if self.depth == DEEPEST {
            return Err(Unreadable("code that nests too deeply"));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn automatic(&mut self, name: String, bytes: Option<u64>) -> VarId {
        let id = self.unit.add(Variable { name, bytes, storage: Storage::Automatic, target_bytes: None });
        self.frame.locals.push(id);
        id
    }

    /// A new variable for a value, which nothing else can reach.
    fn temporary(&mut self, shape: Shape) -> Place {
        let shape = if shape.is_address() { Shape::POINTER } else { shape };
        let id = self.automatic(format!("t.{}", self.frame.locals.len()), Some(shape.bytes));
        self.frame.sheltered.insert(id);
        self.emit(Kind::Declare(id, Expr::Integer(shape.bytes as i64)));
        Place::variable(id, shape.class(), shape.bytes)
    }

    /// The value that `value` has now, whatever is stored later.
    fn saved(&mut self, value: Expr, shape: Shape) -> Expr {
        if shape.form == Form::Void {
            self.discard(value);
            return 0.into();
        }
        if matches!(value, Expr::Integer(_) | Expr::Address(_) | Expr::Procedure(_) | Expr::Constant) {
            return value;
        }
        let place = self.temporary(shape);
        self.emit(Kind::Store(place.clone(), value));
        place.load()
    }

    /// Keeps the loads of a value that is not used.
    fn discard(&mut self, value: Expr) {
        let mut loads = false;
        value.walk(&mut |part| loads |= matches!(part, Expr::Load(_)));
        if loads {
            self.emit(Kind::Evaluate(value));
        }
    }
}

/// The `N` operands of an expression.
fn operands<const N: usize>(expression: Cursor) -> Lowered<[Cursor; N]> {
    expression.operands().try_into().map_err(|_| NOT_UNDERSTOOD)
}
