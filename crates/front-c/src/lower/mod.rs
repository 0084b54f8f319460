//! Turns the statements of one region into a tree of nodes.
//!
//! There are two ways down. [`whole`] keeps to statements that have text of their own, and makes a statement opaque
//! when it cannot be modelled. [`statement`] serves inlined functions and macros, where nothing can be left as
//! written, so one refusal fails the lot. Both append side effects to [`Lowering::emitted`], which keeps expressions
//! pure.

mod bounds;
mod build;
mod bytes;
mod chosen;
mod declaration;
mod expression;
mod expression_kernels;
mod finish;
mod heap;
mod inline;
mod library;
mod loops;
mod path;
mod pointer_variables;
mod pointers;
mod returns;
mod shape;
mod spelling;
mod statement;
mod switch;
mod variable;
mod whole;

pub use library::{callee, is_of_library};

use crate::clang::{Cursor, Key};
use crate::markers::Marked;
use crate::splice_points::SplicePoints;
use crate::text::Text;
use crate::usage::Usage;
use path::Path;
use pointer_variables::PointerVariable;
use region::{Expr, Node, NodeKind, Place, Region, Remark, Span, VarId};
use std::collections::{HashMap, HashSet};
use variable::{Entry, Root};

/// How deeply statements, expressions and calls may nest, all counted together.
const MAX_DEPTH: usize = 1000;
/// How many statements and expressions inlining may visit in one region.
const MAX_INLINED: usize = 100_000;
/// After this many rounds, all declarations that could be given up are.
const MAX_ROUNDS: usize = 8;

/// The lowered form, or why the code must stay as written.
type Lowered<T> = Result<T, Box<Remark>>;

/// What a name stands for.
#[derive(Clone)]
enum Binding<'t> {
    Object(Path<'t>),
    /// A constant, or a parameter that is replaced by its argument.
    Value(Expr),
    /// A pointer that is replaced by what it points to.
    Pointer(Path<'t>),
}

/// A declaration or a cast. One in an inlined function comes with the offset of the statement that calls it.
type Occurrence = (Key, Option<usize>);

/// Declarations that an earlier round found must stay as written.
#[derive(Default)]
struct GivenUp {
    declarations: HashSet<Occurrence>,
    all: bool,
    /// The local pointers that cannot be replaced, and that become pointer variables instead.
    pointer_variables: HashSet<Key>,
    /// Whether no pointer can be a variable.
    pointers: bool,
    /// The records that a call picks for its kernel.
    chosen: HashSet<chosen::Choice>,
}

struct Lowering<'a, 't> {
    text: &'a Text<'t>,
    usage: &'a Usage,
    marked: &'a Marked<'t>,
    given_up: &'a GivenUp,
    /// Declarations that this round finds must stay as written.
    to_give_up: HashSet<Occurrence>,
    /// Local pointers that this round finds must be variables.
    new_pointer_variables: HashSet<Key>,
    /// Records that this round finds a call must pick.
    to_choose: HashSet<chosen::Choice>,
    pointer_variables: Vec<PointerVariable<'t>>,
    /// The path that first led to each variable. A test for null has that of the pointer's target.
    routes: Vec<(VarId, Path<'t>)>,
    /// See [`region::Memory::walked`].
    walked: Vec<VarId>,
    roots: Vec<Root<'t>>,
    entries: Vec<Entry>,
    bindings: HashMap<Key, Binding<'t>>,
    /// The values of locals that are assigned only once.
    origins: HashMap<VarId, Expr>,
    /// The nodes of the list being built.
    emitted: Vec<Node>,
    /// The mentions of variables that the tree shows.
    modelled: Vec<Key>,
    /// The local pointers that have values, in the order of the open blocks.
    pointers: Vec<Key>,
    /// The local pointers that get their values from assignments.
    late_pointers: HashSet<Key>,
    /// The pointers of the region's own function that the tree does not show.
    replaced: HashSet<Key>,
    /// The doubtful pointers that calls follow; see [`Lowering::note_followed`].
    followed: Vec<String>,
    /// The pointers that the region tests for null, which are therefore null or valid.
    tested: HashSet<String>,
    /// The declarations that have been lowered.
    declared: Vec<Key>,
    /// The functions being inlined, outermost first.
    calls: Vec<Key>,
    effects: inline::Effects,
    exit: Option<returns::Exit<'t>>,
    /// Whether `break` and `continue` refer to a loop that the tree shows.
    in_loop: bool,
    /// The span of the source statement being lowered.
    here: Span,
    depth: usize,
    inlined: usize,
    splice_points: SplicePoints,
}

/// Lowers a region, again if need be: whether a local pointer or an array of variable length can be modelled is known
/// only once all of its scope has been seen.
pub fn region<'t>(text: &Text<'t>, usage: &Usage, marked: &Marked<'t>) -> (Region, SplicePoints) {
    let mut given_up = GivenUp::default();
    let (mut rounds, mut pointer_rounds) = (0, 0);
    loop {
        let mut lowering = Lowering::new(text, usage, marked, &given_up);
        let body = lowering.list(&marked.items);
        if !lowering.new_pointer_variables.is_subset(&given_up.pointer_variables) && !given_up.pointers {
            let more = lowering.new_pointer_variables;
            given_up.pointer_variables.extend(more);
            pointer_rounds += 1;
            given_up.pointers = pointer_rounds >= MAX_ROUNDS;
            continue;
        }
        // A pointer variable might be the chosen record's.
        if !lowering.to_choose.is_empty()
            && given_up.chosen.is_empty()
            && lowering.pointer_variables.iter().all(|pointer_variable| pointer_variable.is_block)
        {
            given_up.chosen = lowering.to_choose;
            continue;
        }
        if !given_up.chosen.is_empty()
            && !given_up.pointers
            && lowering.pointer_variables.iter().any(|pointer_variable| !pointer_variable.is_block)
        {
            given_up.pointers = true;
            continue;
        }
        let Some(pointers) = lowering.pointer_variables_in(&body) else {
            given_up.pointers = true;
            continue;
        };
        lowering.review(&body);
        if lowering.to_give_up.is_subset(&given_up.declarations) || given_up.all {
            return lowering.finish(body, pointers);
        }
        let more = lowering.to_give_up;
        given_up.declarations.extend(more);
        rounds += 1;
        given_up.all = rounds >= MAX_ROUNDS;
    }
}

impl<'a, 't> Lowering<'a, 't> {
    fn new(text: &'a Text<'t>, usage: &'a Usage, marked: &'a Marked<'t>, given_up: &'a GivenUp) -> Self {
        Lowering {
            text,
            usage,
            marked,
            given_up,
            to_give_up: HashSet::new(),
            new_pointer_variables: HashSet::new(),
            to_choose: HashSet::new(),
            pointer_variables: Vec::new(),
            routes: Vec::new(),
            walked: Vec::new(),
            roots: Vec::new(),
            entries: Vec::new(),
            bindings: HashMap::new(),
            origins: HashMap::new(),
            emitted: Vec::new(),
            modelled: Vec::new(),
            pointers: Vec::new(),
            late_pointers: HashSet::new(),
            replaced: HashSet::new(),
            followed: Vec::new(),
            tested: HashSet::new(),
            declared: Vec::new(),
            calls: Vec::new(),
            effects: inline::Effects::default(),
            exit: None,
            in_loop: false,
            here: Span::default(),
            depth: 0,
            inlined: 0,
            splice_points: SplicePoints::default(),
        }
    }

    /// Code from a header is shown at the statement that leads to it.
    fn span(&self, cursor: Cursor) -> Span {
        self.text.reach(cursor).map_or(self.here, |range| self.text.lines.span(range))
    }

    fn refuse<T>(&self, cursor: Cursor, message: impl Into<String>) -> Lowered<T> {
        Err(Box::new(Remark::missed(self.span(cursor), message)))
    }

    fn emit(&mut self, span: Span, kind: NodeKind) {
        self.emitted.push(Node { span, kind });
    }

    fn assign(&mut self, span: Span, target: Place, value: Expr) {
        let value = build::convert(value, self.entries[target.variable.0].variable.ty);
        self.emit(span, NodeKind::Assign { target, value });
    }

    /// Runs `lower` with a list of its own for the nodes that it emits.
    fn apart<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(Vec<Node>, T)> {
        let outer = std::mem::take(&mut self.emitted);
        let result = lower(self);
        let nodes = std::mem::replace(&mut self.emitted, outer);
        Ok((nodes, result?))
    }

    fn nodes(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<Vec<Node>> {
        Ok(self.apart(lower)?.0)
    }

    /// Runs `lower` one level down, within the limits.
    fn deeper<T>(&mut self, cursor: Cursor, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        if self.depth >= MAX_DEPTH {
            return self.refuse(cursor, format!("this code is nested more than {MAX_DEPTH} levels deep"));
        }
        self.inlined += usize::from(!self.calls.is_empty());
        if self.inlined > MAX_INLINED && !self.calls.is_empty() {
            return self.refuse(cursor, format!("the region's calls expand to more than {MAX_INLINED} operations"));
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        result
    }

    fn in_loop<T>(&mut self, modelled: bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.in_loop, modelled);
        let result = lower(self);
        self.in_loop = outer;
        result
    }

    /// The value of an expression that is not evaluated here, such as the bound in an earlier declaration.
    fn peek(&mut self, expression: Cursor<'t>) -> Option<Expr> {
        let (modelled, effects) = (self.modelled.len(), self.effects.clone());
        let lowered = self.apart(|this| this.value(expression));
        self.modelled.truncate(modelled);
        self.effects = effects;
        lowered.ok().filter(|(nodes, _)| nodes.is_empty()).map(|(_, value)| value)
    }

    fn is_given_up(&self, declaration: Cursor) -> bool {
        self.given_up.all || self.given_up.declarations.contains(&self.occurrence(declaration))
    }

    fn occurrence(&self, declaration: Cursor) -> Occurrence {
        (declaration.key(), (!self.calls.is_empty()).then_some(self.here.start))
    }
}
